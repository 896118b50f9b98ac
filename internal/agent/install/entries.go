//go:build linux

package install

import (
	"fmt"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/disk"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
)

// Flatcar's own partitions are numbered below this.
const firstOwnNumber = 10

// beyondOS returns the entries that lie beyond the OS's room, and so outlast an install.
func beyondOS(table []disk.Partition) []disk.Entry {
	entries := []disk.Entry{}
	for _, p := range table {
		if p.Start >= disk.OSBytes {
			entries = append(entries, p.Entry)
		}
	}
	return entries
}

func partitionNamed(d disk.Device, name string) (disk.Partition, error) {
	table, err := d.Partitions()
	if err != nil {
		return disk.Partition{}, err
	}
	i := slices.IndexFunc(table, func(p disk.Partition) bool { return p.Name == name })
	if i < 0 {
		return disk.Partition{}, fmt.Errorf("%s has no partition named %s", d.Path, name)
	}
	return table[i], nil
}

// restoreEntries adds those that the table lacks.
func restoreEntries(d disk.Device, entries []disk.Entry) error {
	kind, err := d.Probe("PTTYPE")
	if err == nil && kind != "gpt" {
		err = disk.EditTable("label: gpt\n", "--wipe", "always", "--wipe-partitions", "never", d.Path)
	}
	if err != nil {
		return err
	}
	present, err := d.Partitions()
	if err != nil {
		return err
	}
	var missing []disk.Entry
	for i, e := range entries {
		if !slices.ContainsFunc(present, func(p disk.Partition) bool { return p.HasUUID(e.UUID) }) {
			e.Node = fmt.Sprint("p", firstOwnNumber+i)
			missing = append(missing, e)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return disk.EditTable(disk.Script(missing), "--append", "--wipe", "never", "--wipe-partitions", "never", d.Path)
}

// Mend gives this node's partition back the entry that a power cut during an install has cost it.
// It is for when no table has the partition, and is false if there was nothing to mend.
func Mend(n self.Node, l disk.Listing) (bool, error) {
	for _, d := range l.Searchable() {
		pending, _, err := d.Pending()
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(pending.Entries, func(e disk.Entry) bool { return e.HasUUID(n.UUID("persist")) }) {
			return true, restoreEntries(d, pending.Entries)
		}
	}
	return false, nil
}
