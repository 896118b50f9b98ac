//go:build linux

// Package disk reads and writes block devices, through the system's tools.
//
// Tables and signatures come from the disks themselves, as udev's idea of them
// may be stale or missing. Offsets and sizes are in bytes.
package disk

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// Sizes.
const (
	MiB int64 = 1 << 20
	GiB int64 = 1 << 30
	// OSBytes is what is kept free for an OS in front of the partition.
	OSBytes = 16 * GiB
)

// Device is a block device, as it was when it was listed.
type Device struct {
	Path, Name, KernelName string
	// Type is lsblk's, such as disk, part, lvm or raid1.
	Type                          string
	Size                          int64
	Model, Serial, WWN, Transport string
	Rotational                    bool
	Mounts                        []string
	Children                      []Device

	// signature is udev's idea of what the device holds.
	signature string
	// listed is lsblk's own text, for the selector.
	listed json.RawMessage
}

// Old versions of lsblk print numbers and flags as strings, and any column may be null.
type flag bool

func (f *flag) UnmarshalJSON(text []byte) error {
	*f = flag(slices.Contains([]string{`true`, `1`, `"1"`}, string(text)))
	return nil
}

// UnmarshalJSON reads one of lsblk's devices, as the selector does.
func (d *Device) UnmarshalJSON(text []byte) error {
	var columns struct {
		Name, Kname, Path, Type, Model, Serial, WWN, Tran, Fstype, Mountpoint string

		Size        json.Number
		Rota        flag
		Mountpoints []string
		Children    []Device
	}
	if err := json.Unmarshal(text, &columns); err != nil {
		return err
	}
	size, err := cmp.Or(columns.Size, "0").Int64()
	if err != nil {
		return err
	}
	kernelName := strings.TrimPrefix(tidy(cmp.Or(columns.Kname, columns.Name)), "/dev/")
	mounts := slices.DeleteFunc(append(columns.Mountpoints, columns.Mountpoint), func(m string) bool { return m == "" })
	*d = Device{
		Path: cmp.Or(columns.Path, "/dev/"+kernelName), Name: tidy(columns.Name), KernelName: kernelName,
		Type: tidy(columns.Type), Size: size, Rotational: bool(columns.Rota),
		Model: tidy(columns.Model), Serial: tidy(columns.Serial), WWN: tidy(columns.WWN), Transport: tidy(columns.Tran),
		Mounts: sortedSet(mounts), Children: columns.Children,
		signature: tidy(columns.Fstype), listed: slices.Clone(text),
	}
	for i, child := range d.Children {
		// Some versions give an array's partitions the type of a container.
		if child.Type == "md" && strings.HasPrefix(child.KernelName, kernelName+"p") {
			d.Children[i].Type = "part"
		}
	}
	return nil
}

func tidy(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' }), " ")
}

func sortedSet(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

// tree returns the device, and then all that rests on it.
func (d Device) tree() []Device {
	all := []Device{d}
	for _, child := range d.Children {
		all = append(all, child.tree()...)
	}
	return all
}

// Is is true if both are paths to one disk. A serial number is not enough:
// namespaces and the bays of an enclosure share theirs.
func (d Device) Is(other Device) bool {
	if d.WWN == "" {
		return d.Path == other.Path
	}
	return d.WWN == other.WWN && d.Serial == other.Serial && d.Size == other.Size
}

// Carries is true if the other is this disk, or rests on it as an array does.
func (d Device) Carries(other Device) bool { return slices.ContainsFunc(d.tree(), other.Is) }

// IsArray is true for a running RAID array, whether the firmware made it or mdadm.
func (d Device) IsArray() bool { return strings.HasPrefix(d.Type, "raid") && d.Size > 0 }

// isMember is also true while the array does not run.
func (d Device) isMember() bool {
	return strings.HasSuffix(d.signature, "_raid_member") || slices.ContainsFunc(d.Children, Device.IsArray)
}

// StableName returns a name that will still be right after a reboot.
func (d Device) StableName() string {
	links, _ := filepath.Glob("/dev/disk/by-id/*")
	for _, link := range links {
		// These two kinds name what is on a disk rather than the disk. An array has no other name.
		name := filepath.Base(link)
		ofContent := strings.HasPrefix(name, "lvm-pv-") || strings.HasPrefix(name, "md-")
		if (!ofContent || d.IsArray() && strings.HasPrefix(name, "md-uuid-")) && sys.SameFile(link, d.Path) {
			return link
		}
	}
	return d.Path
}

// HardwareID tells a disk from others, whatever its name. One with neither WWN nor serial
// number can be told only for as long as this boot. Partitions store this text.
func (d Device) HardwareID() string {
	id := fmt.Sprintf("%s,%s,%d", quoted(d.WWN), quoted(d.Serial), d.Size)
	if d.WWN+d.Serial == "" {
		boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
		id += "," + quoted(d.Path) + "," + quoted(strings.TrimSpace(string(boot)))
	}
	return "[" + id + "]"
}

// quoted gives a string as JSON, with no more escapes than that needs.
func quoted(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Any string can be encoded.
	return strings.TrimSuffix(out.String(), "\n")
}
