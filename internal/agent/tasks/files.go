//go:build linux

package tasks

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// anyExists follows links. It fails if it cannot look, as much is deleted or made anew for want of a file.
func anyExists(paths ...string) (bool, error) {
	for _, path := range paths {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return err == nil, err
		}
	}
	return false, nil
}

// hasContent is true if a path leads to a file that is not empty.
func hasContent(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}

// matching lists what a pattern matches in a directory, which need not exist.
// As in a shell, only a pattern that starts with a dot finds hidden files.
func matching(dir, pattern string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		name := entry.Name()
		if matches, _ := filepath.Match(pattern, name); matches && strings.HasPrefix(name, ".") == strings.HasPrefix(pattern, ".") {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

// remove deletes files and whole directories, if they are there.
func remove(paths ...string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}

// removeIn is remove, for what patterns match in a directory.
func removeIn(dir string, patterns ...string) (err error) {
	for _, pattern := range patterns {
		paths, unread := matching(dir, pattern)
		err = errors.Join(err, unread, remove(paths...))
	}
	return err
}

// syncState writes out what kubeadm, the kubelet and etcd keep. With volumes, that is more than one filesystem.
func syncState() error {
	for _, dir := range []string{etcdDir, kubeletDir} {
		if err := sys.SyncFS(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return sys.SyncFS(etc)
}

// inOrder stops at the first step that fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
