//go:build linux

package keep

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// Release leaves the partition mounted only on self.Mount, with no file of it open. What it cannot do shows when that is made read-only.
func Release() {
	_ = sys.Do("timeout", "60", "journalctl", "--relinquish-var")
	mounts, _ := mountinfo.GetMounts(mountinfo.PrefixFilter("/run/containerd"))
	for _, m := range slices.Backward(mounts) {
		_ = sys.Unmount(m.Mountpoint)
	}
	if sys.IsMountPoint(self.Mount) {
		ReleaseDevice(self.Mount)
	}
}

// ReleaseDevice unmounts a filesystem from all other places than this, and has its files closed.
func ReleaseDevice(root string) {
	device := sys.Device(root)
	mounts, _ := mountinfo.GetMounts(nil)
	for _, m := range slices.Backward(mounts) {
		if unix.Mkdev(uint32(m.Major), uint32(m.Minor)) == device && m.Mountpoint != root {
			_ = sys.Unmount(m.Mountpoint)
		}
	}
	killUsers(device)
}

// killUsers ends each service that has a file of the device open, such as an extension's with its state
// in /var/lib. If systemd starts it again, it finds the root filesystem there.
func killUsers(device uint64) {
	files, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, file := range files {
		pid, _ := strconv.Atoi(strings.Split(file, "/")[2])
		// This asks no server, should the file be on one that is dead.
		var found unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, file, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE, &found) != nil || pid == 1 || pid == os.Getpid() {
			continue
		}
		if unix.Mkdev(found.Dev_major, found.Dev_minor) == device && found.Mode&unix.S_IFMT == unix.S_IFREG {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}
