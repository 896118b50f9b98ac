//go:build linux

package disk

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// Whoever calls a function in this file has settled that the disk or partition may be erased.

// Zero overwrites a small part of a device, durably.
func Zero(device string, start, size int64) error {
	return sys.Do("dd", "if=/dev/zero", "of="+device, "bs="+decimal(size), "count=1", "seek="+decimal(start),
		"oflag=seek_bytes", "conv=notrunc,fsync", "status=none")
}

// RAID and ZFS keep metadata at the far end too, and would come back from it.
func zeroEnds(device string, start, size int64) error {
	length := min(size, MiB)
	if err := Zero(device, start+size-length, length); err != nil {
		return err
	}
	return Zero(device, start, length)
}

// ZeroEnds goes through the disk, and so works on a partition that is busy or has no device.
func (p Partition) ZeroEnds() error { return zeroEnds(p.Disk.Path, p.Start, p.Size) }

// holders returns the volumes and arrays that rest on the disk, from the top down.
func (d Device) holders() []Device {
	var holders []Device
	depths := map[string]int{}
	var climb func(Device, int)
	climb = func(below Device, depth int) {
		for _, h := range below.Children {
			if h.Type != "part" && h.Type != "md" || strings.HasPrefix(h.KernelName, "dm-") {
				if depths[h.KernelName] == 0 {
					holders = append(holders, h)
				}
				depths[h.KernelName] = max(depths[h.KernelName], depth)
			}
			climb(h, depth+1)
		}
	}
	climb(d, 1)
	slices.SortStableFunc(holders, func(a, b Device) int { return cmp.Compare(depths[b.KernelName], depths[a.KernelName]) })
	return holders
}

// StopHolders stops the old volumes and arrays that the OS has activated by itself on the disk,
// in ways that write to no other disk. If the disk is an array, that goes on running.
func (d Device) StopHolders() error {
	// More may have been activated since the disk was listed.
	l, err := List()
	if err != nil {
		return err
	}
	all := l.all()
	now := slices.IndexFunc(all, func(other Device) bool { return other.Path == d.Path && other.Is(d) })
	if now < 0 {
		return fmt.Errorf("%s is no longer there", d.Path)
	}
	for _, h := range all[now].holders() {
		if strings.HasPrefix(h.KernelName, "dm-") {
			err = sys.Do("dmsetup", "remove", "--retry", h.Name)
		} else if strings.HasPrefix(h.KernelName, "md") {
			err = sys.Do("mdadm", "--stop", "/dev/"+h.KernelName)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Wipe leaves an empty table and no other signature. The table comes first and is never taken away:
// without one, what is left of the old data would need consent of its own after an interruption.
func (d Device) Wipe() error {
	Settle()
	// This fails if the kernel knows the disk to be in use, which catches users that lsblk cannot see.
	exclusive, err := os.OpenFile(d.Path, os.O_RDONLY|os.O_EXCL, 0)
	if err != nil {
		return fmt.Errorf("%s could not be wiped; if something still uses it, reboot the machine and try again: %w", d.Path, err)
	}
	_ = exclusive.Close()
	sector, err := d.SectorSize()
	if err != nil {
		return err
	}
	size, err := d.ask("--getsize64")
	if err != nil {
		return err
	}
	others, err := d.signatures(true)
	if err != nil {
		return err
	}
	// To wipe, sfdisk erases the old table a moment before it writes the new one.
	wipe := "never"
	if len(others) > 0 {
		wipe = "always"
	}
	if err := EditTable("label: gpt\n", "--wipe", wipe, d.Path); err != nil {
		return err
	}
	// These are the first and the last MiB, but for the table, its copy and the MBR's entries.
	table := sector + 128*128
	for _, gap := range [][2]int64{{size - MiB, size - table}, {sector + table, MiB}, {0, BootCodeBytes}} {
		if err := Zero(d.Path, gap[0], gap[1]-gap[0]); err != nil {
			return err
		}
	}
	_ = sys.Do("partx", "--delete", d.Path)
	return nil
}

// BootCodeBytes is the part of an MBR that a BIOS runs.
const BootCodeBytes = 440

// End is where a partition must end at the latest. Installing an OS zeroes what lies behind.
func (d Device) End() int64 { return d.Size/MiB*MiB - MiB }

// Replace gives up all that is on the disk for one partition, from start to end. To fill the disk, those are MiB and d.End().
func (d Device) Replace(uuid, name string, start, end int64) (Partition, error) {
	const linuxData = "0FC63DAF-8483-4772-8E79-3D69D8477DE4"
	sector, err := d.SectorSize()
	if err != nil {
		return Partition{}, err
	}
	if err := d.StopHolders(); err != nil {
		return Partition{}, err
	}
	if err := d.Wipe(); err != nil {
		return Partition{}, err
	}
	entry := fmt.Sprintf("start=%d, size=%d, type=%s, uuid=%s, name=%s\n", start/sector, (end-start)/sector, linuxData, uuid, quoted(name))
	if err := EditTable(entry, "--append", "--wipe", "never", d.Path); err != nil {
		return Partition{}, err
	}
	// Until udev has looked again, the disk may still pass for an array's member.
	Settle()
	found, err := Find(uuid)
	if err != nil {
		return Partition{}, err
	} else if len(found) != 1 {
		return Partition{}, fmt.Errorf("the new partition was found on %d disks rather than one", len(found))
	}
	return found[0], nil
}

// Prepare gives the partition its unfinished name, and leaves p.Node with no signature, ready for mkfs.
func (p *Partition) Prepare(unfinished string) error {
	if err := p.Rename(unfinished); err != nil {
		return err
	}
	if err := p.Expose(); err != nil {
		return err
	}
	// Without --force, wipefs leaves alone a partition that is in use.
	if err := sys.Do("wipefs", "--all", "--quiet", p.Node); err != nil {
		return fmt.Errorf("%s could not be wiped; reboot the machine and try again: %w", p.Node, err)
	}
	return zeroEnds(p.Node, 0, p.Size)
}
