//go:build linux

package disk

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// Settle gives udev time to finish with the devices that have changed.
func Settle() { _ = sys.Do("udevadm", "settle", "--timeout=30") }

// isCurrent is true if the partition's device covers just what the table says.
// One left over from an earlier table has the same name and other bounds.
func (p Partition) isCurrent() bool {
	var s unix.Stat_t
	if unix.Stat(p.Node, &s) != nil || s.Mode&unix.S_IFMT != unix.S_IFBLK {
		return false
	}
	has := func(attribute string, bytes int64) bool {
		text, _ := os.ReadFile(fmt.Sprintf("/sys/dev/block/%d:%d/%s", unix.Major(s.Rdev), unix.Minor(s.Rdev), attribute))
		return strings.TrimSpace(string(text)) == decimal(bytes/512)
	}
	return has("start", p.Start) && has("size", p.Size)
}

// IsMountedOn is true if the directory is of the partition's filesystem.
func (p Partition) IsMountedOn(dir string) bool {
	var device, mounted unix.Stat_t
	return unix.Stat(p.Node, &device) == nil && unix.Stat(dir, &mounted) == nil && device.Rdev == mounted.Dev
}

// Expose makes the kernel present p.Node. udev rereads a table that was written
// to, so the device may come and go, and partx may find its work already done.
func (p Partition) Expose() error {
	Settle()
	for try := 0; !p.isCurrent(); try++ {
		switch {
		case try == 20:
			return fmt.Errorf("the kernel does not present %s; reboot the machine and try again", p.Node)
		case try%5 == 0:
			_ = sys.Do("partx", "--delete", "--nr", p.Number(), p.Disk.Path)
			_ = sys.Do("partx", "--add", "--nr", p.Number(), p.Disk.Path)
		default:
			time.Sleep(500 * time.Millisecond)
		}
		Settle()
	}
	return nil
}

// ExposeAll makes the kernel present each of the disk's partitions.
func (d Device) ExposeAll() {
	_ = sys.Do("partx", "--add", d.Path)
	Settle()
}
