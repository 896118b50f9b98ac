//go:build linux

package disk

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// The names of liveboot's partitions. One has an unfinished name while it is being made or erased.
// That is what tells an interrupted job, which may be done again, from damage, which needs consent.
const (
	// Persist is also the label of the filesystem.
	Persist           = "persist"
	PersistUnfinished = "persist-unfinished"
	// Volume is one that no cluster needs, and that allow_wipe covers.
	Volume           = "volume"
	VolumeUnfinished = "volume-unfinished"
	// VolumeOf comes before the id of the cluster that uses a volume. That takes abandon_cluster.
	VolumeOf = "volume of "
)

// Entry is one of a partition table's, in sfdisk's words but with its place in bytes.
type Entry struct {
	// Node is the partition's device.
	Node  string `json:"node"`
	Start int64  `json:"start"`
	Size  int64  `json:"size"`
	Type  string `json:"type"`
	UUID  string `json:"uuid,omitempty"`
	Name  string `json:"name,omitempty"`
	Attrs string `json:"attrs,omitempty"`
}

// HasUUID ignores case.
func (e Entry) HasUUID(uuid string) bool { return strings.EqualFold(e.UUID, uuid) }

// Number is the entry's place in its table.
func (e Entry) Number() string { return e.Node[len(strings.TrimRight(e.Node, "0123456789")):] }

// Partition is an entry, and the disk that has it.
type Partition struct {
	Entry
	Disk Device
}

// table is false for a disk that has none, or that cannot be read.
func (d Device) table() (partitions []Partition, found bool, err error) {
	text, err := sys.Run("sfdisk", "--json", d.Path)
	if sys.ExitCode(err) == 1 {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	var output struct {
		PartitionTable struct {
			SectorSize int64
			Partitions []Entry
		}
	}
	// sfdisk prints some remarks on a damaged table in front of it.
	if err := json.Unmarshal([]byte(text[max(0, strings.Index(text, "{")):]), &output); err != nil {
		return nil, false, fmt.Errorf("reading the partition table of %s: %w", d.Path, err)
	}
	sector := cmp.Or(output.PartitionTable.SectorSize, 512)
	for _, e := range output.PartitionTable.Partitions {
		e.Start, e.Size = e.Start*sector, e.Size*sector
		partitions = append(partitions, Partition{e, d})
	}
	return partitions, true, nil
}

// Partitions returns none for a disk without a table.
func (d Device) Partitions() ([]Partition, error) {
	partitions, _, err := d.table()
	return partitions, err
}

// SectorSize is the logical one.
func (d Device) SectorSize() (int64, error) { return d.ask("--getss") }

func (d Device) ask(question string) (int64, error) {
	text, err := sys.Run("blockdev", question, d.Path)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSpace(text), 10, 64)
}

// Probe returns one of blkid's tags, such as PTUUID, or nothing if the disk has none.
func (d Device) Probe(tag string) (string, error) { return probe(tag, d.Path) }

// Probe returns a tag of the partition's signature, such as TYPE or LABEL. It needs no device for the partition.
func (p Partition) Probe(tag string) (string, error) {
	if err := p.Disk.dropCache(); err != nil {
		return "", err
	}
	return probe(tag, "--offset", decimal(p.Start), "--size", decimal(p.Size), p.Disk.Path)
}

func probe(tag string, where ...string) (string, error) {
	const nothingFound, ambivalent = 2, 8
	value, err := sys.Run("blkid", append([]string{"--probe", "--output", "value", "--match-tag", tag}, where...)...)
	if code := sys.ExitCode(err); code == nothingFound || code == ambivalent {
		return "", nil
	}
	return strings.TrimSpace(value), err
}

// dropCache comes before a partition is read through its disk. While anything has the disk open, the
// kernel keeps what was read from it, and does not update that with what is written through a partition.
func (d Device) dropCache() error { return sys.Do("blockdev", "--flushbufs", d.Path) }

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

// EditTable runs sfdisk. It leaves telling the kernel to partx, which works while other partitions are in use.
func EditTable(script string, args ...string) error {
	_, err := sys.Feed(script, "sfdisk", append([]string{"--quiet", "--no-reread", "--no-tell-kernel"}, args...)...)
	return err
}

// Script turns entries into sfdisk's input, for a disk with 512-byte sectors.
func Script(entries []Entry) string {
	var script strings.Builder
	for _, e := range entries {
		fmt.Fprintf(&script, "%s : start=%d, size=%d, type=%s, uuid=%s, name=%s", e.Node, e.Start/512, e.Size/512, e.Type, e.UUID, quoted(e.Name))
		if e.Attrs != "" {
			script.WriteString(", attrs=" + quoted(e.Attrs))
		}
		script.WriteString("\n")
	}
	return script.String()
}

// Rename gives the partition a name in its table, unless it has that already.
func (p *Partition) Rename(name string) error {
	if p.Name == name {
		return nil
	}
	if err := EditTable("", "--part-label", p.Disk.Path, p.Number(), name); err != nil {
		return err
	}
	p.Name = name
	return nil
}

// Delete removes the partition's entry, and nothing of what it holds.
func (p Partition) Delete() error {
	if err := EditTable("", "--delete", p.Disk.Path, p.Number()); err != nil {
		return err
	}
	_ = sys.Do("partx", "--delete", "--nr", p.Number(), p.Disk.Path)
	return nil
}
