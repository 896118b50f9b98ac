//go:build linux

// Package volume makes, mounts and lets go of a node's data disks. It never writes to a disk that no volume has chosen.
package volume

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/disk"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	mounts = self.Run + "/volumes"
	// inUsePath lists the volumes that have been made and filled. Only those are mounted by a boot, and missed.
	inUsePath   = self.Mount + "/volumes.json"
	inUseFormat = 1
)

func uuidOf(n self.Node, name string) string { return n.UUID("volume " + name) }

func rootOf(name string) string { return mounts + "/" + name }

// folderOf is what shows at the path. etcd objects to lost+found, and must never be shown a workload's data if the path changes.
func folderOf(m nodeapi.Mount) string {
	switch m.Path {
	case spec.EtcdDirectory:
		return rootOf(m.Name) + "/etcd"
	case spec.ContainerdDirectory:
		return rootOf(m.Name) + "/containerd"
	}
	return rootOf(m.Name) + "/data"
}

func mountOf(v spec.Volume) nodeapi.Mount { return nodeapi.Mount{Name: v.Name, Path: v.Path} }

type inUse struct {
	Format  int             `json:"format"`
	Volumes []nodeapi.Mount `json:"volumes"`
	// Unerased names those that etcd's data has left, and whose copy of it has yet to be overwritten.
	Unerased []string `json:"unerased,omitempty"`
}

func loadInUse() (inUse, error) {
	u := inUse{Format: inUseFormat}
	text, err := os.ReadFile(inUsePath)
	if errors.Is(err, os.ErrNotExist) {
		return u, nil
	} else if err == nil {
		err = json.Unmarshal(text, &u)
	}
	if err == nil && u.Format != inUseFormat {
		err = fmt.Errorf("it has format %d, which needs a newer provider", u.Format)
	}
	if err != nil {
		return u, fmt.Errorf("reading %s: %w", inUsePath, err)
	}
	return u, nil
}

func (u inUse) has(m nodeapi.Mount) bool { return slices.Contains(u.Volumes, m) }

func (u inUse) hasName(name string) bool {
	return slices.ContainsFunc(u.Volumes, func(m nodeapi.Mount) bool { return m.Name == name })
}

// dropped lists those that are no longer declared, or have another path.
func (u inUse) dropped(declared []nodeapi.Mount) []nodeapi.Mount {
	return slices.DeleteFunc(slices.Clone(u.Volumes), func(m nodeapi.Mount) bool { return slices.Contains(declared, m) })
}

func (u *inUse) set(m nodeapi.Mount, used bool) error {
	if u.Volumes = slices.DeleteFunc(u.Volumes, func(other nodeapi.Mount) bool { return other == m }); used {
		u.Volumes = append(u.Volumes, m)
	} else if m.Path == spec.EtcdDirectory {
		u.Unerased = append(u.Unerased, m.Name)
	}
	return u.save()
}

func (u inUse) save() error {
	text, err := json.Marshal(u)
	if err != nil {
		return err
	}
	return sys.WriteFile(inUsePath, string(text), 0o644)
}

var errMissing = errors.New("its disk is missing")

// find fails with errMissing if no disk has the volume, whether finished or not.
func find(n self.Node, l disk.Listing, name string) (disk.Partition, error) {
	found, err := l.Find(uuidOf(n, name))
	switch {
	case err != nil:
		return disk.Partition{}, err
	case len(found) == 0:
		return disk.Partition{}, errMissing
	case len(found) > 1:
		return disk.Partition{}, fmt.Errorf("it is on more than one disk: %s. Remove or wipe the copy that is out of date", disk.DisksOf(found))
	}
	return found[0], nil
}
