//go:build linux

package sys

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// IsMountPoint is false for a path that does not exist.
func IsMountPoint(path string) bool {
	mounted, _ := mountinfo.Mounted(path)
	return mounted
}

// HasMounts is true if anything is mounted on a directory or below it, or if that cannot be told.
func HasMounts(dir string) bool {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(dir))
	return err != nil || len(mounts) > 0
}

// Device returns the number of the filesystem that has a directory, or 0 if there is no such path.
func Device(dir string) uint64 {
	info, err := os.Stat(dir)
	if err != nil {
		return 0
	}
	return info.Sys().(*syscall.Stat_t).Dev
}

// IsOnRoot is true for a directory that goes with the OS. Flatcar's /etc is an overlay on the root filesystem.
func IsOnRoot(dir string) bool {
	device := Device(dir)
	return device == Device("/") || device == Device("/etc")
}

// Bind shows a directory, and all that is mounted in it, at another place.
func Bind(from, to string) error {
	return mountError("bind "+from+" on", to, unix.Mount(from, to, "", unix.MS_BIND|unix.MS_REC, ""))
}

// MakePrivate keeps mounts below a mount point from showing elsewhere.
func MakePrivate(path string) error {
	return mountError("make private", path, unix.Mount("", path, "", unix.MS_PRIVATE|unix.MS_REC, ""))
}

// Unmount is lazy, because a pod's network volume may never answer again.
func Unmount(path string) error {
	return mountError("unmount", path, unix.Unmount(path, unix.MNT_DETACH))
}

func mountError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
