//go:build linux

package keep

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Expose shows the partition's directory at its path, over whatever is there.
func Expose(dir string) error {
	if sys.SameFile(dir, Home(dir)) {
		return nil
	}
	if err := (survey{}).expose(dir); err != nil || dir != spec.EtcdDirectory {
		return err
	}
	return os.Chmod(dir, 0o700)
}

func (s survey) expose(dir string) error {
	if err := makeHomeFrom("", dir); err != nil {
		return err
	}
	// Under /opt, others' mounts already do the harm that a link avoids.
	if len(s.carried) == 0 {
		return Show(Home(dir), dir)
	}
	// The mounts are put together aside, so that all of them appear at once.
	const stage = self.Run + "/stage"
	_ = sys.Unmount(stage) // a run that was killed may have left it
	if err := errors.Join(os.MkdirAll(stage, 0o700), sys.Bind(Home(dir), stage), sys.MakePrivate(stage)); err != nil {
		return err
	}
	defer func() { _ = sys.Unmount(stage) }()
	for _, path := range s.carried {
		if err := carry(path, stage+strings.TrimPrefix(path, dir)); err != nil {
			return err
		}
	}
	if err := sys.MakePrivate(stage); err != nil {
		return err
	}
	return sys.Bind(stage, dir)
}

// carry shows the OS's own version of a path, which is made if the OS has none yet.
func carry(path, to string) error {
	if target, err := os.Readlink(path); err == nil {
		return errors.Join(removeIfEmpty(to), sys.Relink(target, to))
	}
	if _, err := os.Readlink(to); err == nil {
		_ = os.Remove(to) // another release of the OS had a link here
	}
	var err error
	if sys.Exists(path) && !isDirectory(path) {
		if !sys.Exists(to) {
			err = sys.WriteFile(to, "", 0o600)
		}
	} else {
		err = errors.Join(os.MkdirAll(path, 0o755), os.MkdirAll(to, 0o755))
	}
	if err != nil {
		return err
	}
	return sys.Bind(path, to)
}

func removeIfEmpty(dir string) error {
	if isEmpty(dir) {
		return os.Remove(dir)
	}
	return nil
}

// isLinked is true under /opt, where a mount would stop Flatcar from merging system extensions.
func isLinked(dir string) bool { return spec.IsWithin(dir, "/opt") }

// linked is where the directories that links lead to are mounted. Unlike the partition's own mount,
// one here is shared, as a pod's hostPath with mount propagation needs.
const linked = self.Run + "/kept"

// Show makes a path lead to a directory, by a mount or a link. A link takes the place of what was there.
func Show(source, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	parent, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return err
	}
	_, notLink := os.Readlink(path)
	if !isLinked(path) || notLink != nil && (!isLinked(parent) || sys.HasMounts(path)) {
		return errors.Join(os.MkdirAll(path, 0o755), sys.Bind(source, path))
	}
	if err := errors.Join(os.MkdirAll(linked+path, 0o755), sys.Bind(source, linked+path)); err != nil {
		return err
	}
	if isDirectory(path) {
		if err := sys.Discard(path); err != nil {
			return err
		}
	}
	// A relative link also holds in a pod that has the host's root mounted elsewhere.
	target, err := filepath.Rel(parent, linked+path)
	if err != nil {
		return err
	}
	return sys.Relink(target, path)
}

// makeHomeFrom gives a new directory, and each above it, the owner and mode of the one that it stands for.
func makeHomeFrom(root, dir string) error {
	home := Home(dir)
	if sys.Exists(home) {
		return nil
	}
	if parent := filepath.Dir(dir); parent != "/" && Home(parent) == filepath.Dir(home) {
		if err := makeHomeFrom(root, parent); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(home, 0o755); err != nil {
		return err
	}
	info, err := os.Stat(root + dir)
	if err != nil {
		return nil //nolint:nilerr // there is none to take after
	}
	owner := info.Sys().(*syscall.Stat_t)
	return errors.Join(os.Chown(home, int(owner.Uid), int(owner.Gid)), os.Chmod(home, info.Mode()))
}
