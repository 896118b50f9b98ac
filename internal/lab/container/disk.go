//go:build linux

package container

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

// disk is a loop device, which the kernel frees when the supervisor ends.
type disk struct {
	lab.Disk
	device *os.File
}

func attach(d lab.Disk) (disk, error) {
	backing, err := os.OpenFile(d.File(), os.O_RDWR, 0)
	if err != nil {
		return disk{}, err
	}
	defer backing.Close()
	control, err := os.Open("/dev/loop-control")
	if err != nil {
		return disk{}, err
	}
	defer control.Close()

	config := unix.LoopConfig{Fd: uint32(backing.Fd()), Size: d.SectorSize, Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR | unix.LO_FLAGS_PARTSCAN}}
	for {
		number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
		if err != nil {
			return disk{}, err
		}
		device, err := os.OpenFile(fmt.Sprintf("/dev/loop%d", number), os.O_RDWR, 0)
		if err != nil {
			return disk{}, err
		}
		err = unix.IoctlLoopConfigure(int(device.Fd()), &config)
		if err == nil {
			return disk{Disk: d, device: device}, nil
		}
		_ = device.Close()
		if !errors.Is(err, unix.EBUSY) { // someone else took the free device
			return disk{}, err
		}
	}
}

// syncDisks writes the disks' caches to their backing files, and drops them.
func (m *Machine) syncDisks() error {
	var err error
	for _, d := range m.disks {
		err = errors.Join(err, d.device.Sync(), unix.IoctlSetInt(int(d.device.Fd()), unix.BLKFLSBUF, 0))
	}
	return err
}

// rescanDisks reads the partition tables, as a kernel does when it starts.
func (m *Machine) rescanDisks(ctx context.Context) error {
	for _, d := range m.disks {
		if err := d.awaitRelease(); err != nil {
			return err
		}
		// partx fails when there is nothing to delete, or to add.
		_ = exec.CommandContext(ctx, "partx", "--delete", d.device.Name()).Run()
		_ = exec.CommandContext(ctx, "partx", "--add", d.device.Name()).Run()
	}
	return nil
}

// awaitRelease waits until the kernel has unmounted what the last boot left.
func (d disk) awaitRelease() error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		device, err := os.OpenFile(d.device.Name(), os.O_RDONLY|os.O_EXCL, 0)
		if err == nil {
			return device.Close()
		}
		if time.Now().After(deadline) {
			return err
		}
	}
}

// bootDisk returns the machine's node for the first disk that has boot code.
func (m *Machine) bootDisk() (string, error) {
	m.updateNodes()
	for _, d := range m.shown {
		code := make([]byte, 440)
		if _, err := d.device.ReadAt(code, 0); err != nil {
			return "", err
		}
		if slices.Max(code) != 0 {
			return filepath.Join(m.devDir(), filepath.Base(d.device.Name())), nil
		}
	}
	return "", errors.New("no disk is bootable")
}
