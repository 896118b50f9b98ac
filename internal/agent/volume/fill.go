//go:build linux

package volume

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/keep"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// fill moves onto a volume what the partition had at its path. The volume is in use only once the copy is whole, and the original goes after that.
func (p *plan) fill(m nodeapi.Mount) error {
	home, folder, isEtcd := keep.Home(m.Path), folderOf(m), m.Path == spec.EtcdDirectory
	// etcd makes some files even when it refuses to start for want of data, which is its log.
	hasData := hasEntries(home) && (!isEtcd || hasEntries(home+"/member/wal"))
	moves := !p.inUse.has(m) && hasData && (isEtcd || !hasEntries(folder))
	if moves {
		if err := copyOnto(home, m); err != nil {
			return err
		}
	} else if !p.inUse.has(m) && hasData {
		p.warnings = append(p.warnings, fmt.Sprintf("volume %s has data already, so what the partition had for %s stays in %s", m.Name, m.Path, home))
	}
	mode := os.FileMode(0o755)
	if isEtcd {
		mode = 0o700
	}
	if err := os.MkdirAll(folder, mode); err != nil {
		return err
	}
	if !p.inUse.has(m) {
		if err := errors.Join(sys.SyncDir(rootOf(m.Name)), p.inUse.set(m, true)); err != nil {
			return err
		}
	}
	if isEtcd {
		return errors.Join(sys.Shred(home), empty(home))
	} else if moves {
		return empty(home)
	}
	return nil
}

func copyOnto(home string, m nodeapi.Mount) error {
	root, folder := rootOf(m.Name), folderOf(m)
	staged := root + "/" + sys.Staged
	// A copy that was cut short may be of etcd's data.
	if m.Path == spec.EtcdDirectory {
		if err := sys.Shred(staged); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(staged); err != nil {
		return err
	}
	_, free, err := sys.Space(root)
	if err = errors.Join(err, keep.CheckFits([]string{home}, "the volume", free)); err != nil {
		return err
	}
	if err := keep.CopyTree(home, staged); err != nil {
		return err
	}
	// An older copy of etcd's data is kept until the volume is let go of.
	if hasEntries(folder) {
		if err := errors.Join(sys.Shred(folder+".earlier"), os.RemoveAll(folder+".earlier"), os.Rename(folder, folder+".earlier")); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	return sys.Rename(staged, folder)
}

// moveEtcdHome copies into the directory itself, which is mounted. That counts only once the volume is no longer in use.
func moveEtcdHome(m nodeapi.Mount) error {
	home := keep.Home(m.Path)
	if !sys.Exists(folderOf(m)) {
		return nil
	}
	if err := errors.Join(sys.Shred(home), empty(home), os.MkdirAll(home, 0o700)); err != nil {
		return err
	}
	return keep.CopyTree(folderOf(m), home)
}

func eraseEtcd(name string) error {
	folder := folderOf(nodeapi.Mount{Name: name, Path: spec.EtcdDirectory})
	trees := []string{folder, folder + ".earlier", rootOf(name) + "/" + sys.Staged}
	err := errors.Join(sys.Shred(trees...), sys.SyncFS(rootOf(name)))
	for _, tree := range trees {
		err = errors.Join(err, os.RemoveAll(tree))
	}
	return err
}

func hasEntries(dir string) bool {
	entries, err := os.ReadDir(dir)
	// One that cannot be read may have some.
	return len(entries) > 0 || err != nil && !errors.Is(err, os.ErrNotExist)
}

// empty leaves the directory, which may be a mount point.
func empty(dir string) (err error) {
	entries, _ := os.ReadDir(dir) // there may be none
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	return err
}
