//go:build linux

package sysext

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
)

// loopChangeFD is LOOP_CHANGE_FD, which gives a read-only loop device another file of the same size.
const loopChangeFD = 0x4C06

// releaseDeleted moves into RAM the partition's images that are deleted but still open, as release 0.1.0
// leaves them after an upgrade. While it has such a file, a filesystem cannot become read-only.
func releaseDeleted() error {
	var partition unix.Stat_t
	err := unix.Stat(self.Mount, &partition)
	loops, _ := filepath.Glob("/sys/block/loop*")
	for _, loop := range loops {
		device := "/dev/" + filepath.Base(loop)
		if file, _ := os.ReadFile(loop + "/loop/backing_file"); strings.HasSuffix(string(file), ".raw (deleted)\n") {
			if failure := moveToRAM(device, partition.Dev); failure != nil {
				err = errors.Join(err, fmt.Errorf("releasing the deleted image on %s: %w", device, failure))
			}
		}
	}
	return err
}

// moveToRAM leaves a device alone unless it is read-only, and its file is on the given filesystem.
func moveToRAM(device string, filesystem uint64) error {
	loop, err := os.Open(device)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer loop.Close()
	status, err := unix.IoctlLoopGetStatus64(int(loop.Fd()))
	if err != nil || status.Device != filesystem || status.Flags&unix.LO_FLAGS_READ_ONLY == 0 {
		return err
	}
	fd, err := unix.MemfdCreate("extension", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	ram := os.NewFile(uintptr(fd), "extension")
	defer ram.Close()
	if _, err := io.Copy(io.NewOffsetWriter(ram, int64(status.Offset)), loop); err != nil {
		return err
	}
	return unix.IoctlSetInt(int(loop.Fd()), loopChangeFD, fd)
}
