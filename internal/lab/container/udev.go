//go:build linux

package container

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// identity is what the machine's lsblk shows in place of a loop device's own.
type identity struct {
	Type      string `json:"type"`
	Model     string `json:"model"`
	Serial    string `json:"serial"`
	Transport string `json:"tran"`
}

// startUdev makes the machine's /dev, and keeps its partitions' nodes current.
func (m *Machine) startUdev(ctx context.Context) error {
	if err := os.MkdirAll(m.devDir(), 0o755); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", m.devDir(), "tmpfs", 0, "mode=755"); err != nil {
		return err
	}
	go m.followPartitions(ctx)
	return nil
}

// showDisks gives a new boot the nodes and names of the disks that are in the machine.
func (m *Machine) showDisks() error {
	m.udev.Lock()
	defer m.udev.Unlock()
	m.shown = slices.DeleteFunc(slices.Clone(m.disks), func(d disk) bool { return d.IsOut(m.diskAction) })
	earlier, _ := filepath.Glob(filepath.Join(m.devDir(), "loop*"))
	byID := filepath.Join(m.devDir(), "disk/by-id")
	for _, path := range append(earlier, byID) {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(byID, 0o755); err != nil {
		return err
	}

	identities := map[string]identity{}
	for _, d := range m.shown {
		identities[d.device.Name()] = identity{Type: "disk", Model: "LAB", Serial: d.Serial, Transport: cmp.Or(d.Transport, "sata")}
		name := filepath.Base(d.device.Name())
		err := errors.Join(m.makeNode("/sys/block/"+name), os.Symlink("../../"+name, filepath.Join(m.Dir(), d.ByID())))
		if err != nil {
			return err
		}
	}
	encoded, err := json.Marshal(identities)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(m.devDir(), "lab-disks.json"), encoded, 0o644)
}

func (m *Machine) followPartitions(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		m.updateNodes()
	}
}

func (m *Machine) updateNodes() {
	m.udev.Lock()
	defer m.udev.Unlock()
	for _, d := range m.shown {
		name := filepath.Base(d.device.Name())
		nodes, _ := filepath.Glob(filepath.Join(m.devDir(), name+"p*"))
		for _, node := range nodes {
			if _, err := os.Stat(filepath.Join("/sys/block", name, filepath.Base(node))); err != nil {
				_ = os.Remove(node)
			}
		}
		partitions, _ := filepath.Glob(filepath.Join("/sys/block", name, name+"p*"))
		for _, partition := range partitions {
			_ = m.makeNode(partition) // it may be gone again already
		}
	}
}

func (m *Machine) makeNode(sysfs string) error {
	text, err := os.ReadFile(filepath.Join(sysfs, "dev"))
	if err != nil {
		return err
	}
	var major, minor uint32
	if _, err := fmt.Sscanf(string(text), "%d:%d", &major, &minor); err != nil {
		return err
	}
	node, number := filepath.Join(m.devDir(), filepath.Base(sysfs)), unix.Mkdev(major, minor)
	var stat unix.Stat_t
	if unix.Stat(node, &stat) == nil && stat.Rdev == number {
		return nil
	}
	_ = os.Remove(node)
	return unix.Mknod(node, unix.S_IFBLK|0o660, int(number))
}
