//go:build linux

package sysext

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// writableOpt has the directories of /opt to which the kubelet's unit and network plugins write.
const writableOpt = "/var/liveboot/opt"

// keepOptWritable turns those directories into links if an extension has files in /opt, which makes all of it read-only.
func keepOptWritable() error {
	if !sys.Exists("/opt/.systemd-sysext") {
		return nil
	}
	dirs := slices.DeleteFunc([]string{"/opt/bin", "/opt/cni"}, isLink)
	if len(dirs) == 0 {
		return nil
	}
	err := beneathOverlay(func() (err error) {
		for _, dir := range dirs {
			err = errors.Join(err, moveOut(dir))
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("keeping /opt/cni and /opt/bin writable: %w", err)
	}
	// An overlay need not show what has changed beneath it.
	return swap()
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

func moveOut(dir string) error {
	if isLink(dir) {
		return nil
	}
	target := writableOpt + "/" + filepath.Base(dir)
	if err := os.MkdirAll(writableOpt, 0o755); err != nil {
		return err
	}
	// A kept path in the directory is a relative link into /run, and will lie two levels deeper.
	if err := sys.Relink("../../run", filepath.Dir(writableOpt)+"/run"); err != nil {
		return err
	}
	// Renamed, it stays the directory that running pods have mounted.
	if sys.Exists(dir) && os.Rename(dir, target) != nil {
		if err := sys.Do("cp", "--archive", "--force", "--no-target-directory", dir, target); err != nil {
			return err
		}
		if err := sys.SyncFS(target); err != nil {
			return err
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	// A relative link also holds in a pod that has the host's root in some directory.
	return sys.Relink(".."+target, dir)
}

// beneathOverlay calls a function on a thread with mounts of its own, among which the overlay on /opt is not.
func beneathOverlay(do func() error) error {
	done := make(chan error)
	go func() {
		// A thread that stays locked ends with its goroutine, but for the process's first.
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			defer runtime.UnlockOSThread()
			done <- beneathOverlay(do)
			return
		}
		err := unix.Unshare(unix.CLONE_NEWNS)
		if err == nil {
			err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
		}
		if err == nil {
			err = unix.Unmount("/opt", unix.MNT_DETACH)
		}
		if err == nil {
			err = do()
		}
		done <- err
	}()
	return <-done
}
