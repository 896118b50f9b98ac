//go:build linux

package files

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/reload"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Sync copies the stored files into place, and notes those whose readers must be told. One bad path does not hold up the others.
func Sync(n self.Node) error {
	declared, err := load(n, plainSet, secretSet)
	if err != nil {
		return err
	}
	entries, err := ledgerEntries(n)
	if err != nil {
		return err
	}
	var problems []error
	// Pruning comes first, as a dropped file may stand where a new one needs a directory.
	for _, e := range entries {
		if _, kept := declared[e.path]; !kept {
			if err := errors.Join(reload.Note(e.path), e.withdraw()); err != nil {
				problems = append(problems, fmt.Errorf("could not remove %s, which is no longer declared: %w", e.path, err))
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(declared)) {
		if err := install(n, declared[path]); err != nil {
			problems = append(problems, fmt.Errorf("could not install %s: %w", path, err))
		}
	}
	return errors.Join(append(problems, linkPrograms(declared))...)
}

// Changed lists the declared or secret files that differ or are missing.
func Changed(n self.Node) ([]string, error) {
	declared, err := load(n, plainSet, secretSet)
	maps.DeleteFunc(declared, func(_ string, f spec.File) bool { return isInstalled(f) })
	return slices.Sorted(maps.Keys(declared)), err
}

func isInstalled(f spec.File) bool {
	info, err := os.Lstat(f.Path)
	if err != nil || info.Mode() != f.Mode || info.Size() != int64(len(f.Content)) {
		return false
	}
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 0 || owner.Gid != 0 {
		return false
	}
	content, err := os.ReadFile(f.Path)
	return err == nil && string(content) == f.Content
}

func install(n self.Node, f spec.File) error {
	if isInstalled(f) {
		return enter(n, f)
	}
	// An empty directory may be left from files that were declared below it.
	if isDirectory(f.Path) {
		if err := os.Remove(f.Path); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o755); err != nil {
		return err
	}
	if err := errors.Join(enter(n, f), reload.Note(f.Path)); err != nil {
		return err
	}
	if err := sys.WriteFile(f.Path, f.Content, f.Mode); err != nil {
		return err
	}
	// A directory can pass its own group on.
	return os.Chown(f.Path, 0, 0)
}

func isDirectory(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// linkPrograms gives each declared program its link in /etc, and unlinks those that have gone.
func linkPrograms(declared map[string]spec.File) error {
	var problems []error
	links, _ := filepath.Glob(spec.LinkDirectory + "/*")
	for _, link := range links {
		if _, err := os.Stat(link); errors.Is(err, os.ErrNotExist) {
			problems = append(problems, os.Remove(link))
		}
	}
	for path := range declared {
		if filepath.Dir(path) == spec.ProgramDirectory {
			problems = append(problems, sys.Relink(path, filepath.Join(spec.LinkDirectory, filepath.Base(path))))
		}
	}
	return errors.Join(problems...)
}
