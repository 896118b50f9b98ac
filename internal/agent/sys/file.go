//go:build linux

package sys

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// Staged is the name under which a file is made, beside its place. The kubelet
// would run a half-written manifest, but it skips dot files.
const Staged = ".liveboot.new"

// WriteFile replaces a file in one step, durably, and makes its directory.
func WriteFile(path, content string, mode fs.FileMode) error {
	return WriteFrom(path, strings.NewReader(content), mode)
}

// WriteFrom is WriteFile, for content that is read.
func WriteFrom(path string, content io.Reader, mode fs.FileMode) (err error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	staged := filepath.Join(dir, Staged)
	if err := os.RemoveAll(staged); err != nil {
		return err
	}
	f, err := os.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = os.Remove(staged)
		}
	}()
	_, err = io.Copy(f, content)
	if err = errors.Join(err, f.Chmod(mode), f.Sync(), f.Close()); err != nil {
		return err
	}
	return Rename(staged, path)
}

// CopyFile is WriteFile, with the content of another file.
func CopyFile(from, to string, mode fs.FileMode) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	return WriteFrom(to, f, mode)
}

// Rename is durable once it returns.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(to))
}

// SyncDir makes the names in a directory durable.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Trash is the name under which a tree is removed, beside its place.
const Trash = ".liveboot.old"

// Discard removes a tree, if it is there, and never leaves half of it under its name.
func Discard(path string) error {
	trash := filepath.Join(filepath.Dir(path), Trash)
	if HasMounts(path) || HasMounts(trash) {
		return errors.New(path + " is not removed, as something is mounted in it")
	}
	if err := os.RemoveAll(trash); err != nil || !Exists(path) {
		return err
	}
	if err := Rename(path, trash); err != nil {
		return err
	}
	return os.RemoveAll(trash)
}

// Relink makes or replaces a symbolic link in one step, unless it is right already.
func Relink(target, link string) error {
	if present, _ := os.Readlink(link); present == target {
		return nil
	}
	staged := filepath.Join(filepath.Dir(link), Staged)
	if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.RemoveAll(staged), os.Symlink(target, staged)); err != nil {
		return err
	}
	return Rename(staged, link)
}

// SyncFS writes out the whole filesystem that has a path.
func SyncFS(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(f.Fd())), f.Close())
}

// Exists is also true for a link that leads nowhere.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// SameFile is true if both paths lead to one file or directory.
func SameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// Digest returns a file's SHA-256.
func Digest(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// Space returns how many bytes the filesystem of a path has, and how many of them are free.
func Space(path string) (size, free int64, err error) {
	var s unix.Statfs_t
	if err := unix.Statfs(path, &s); err != nil {
		return 0, 0, &fs.PathError{Op: "statfs", Path: path, Err: err}
	}
	return int64(s.Blocks) * s.Bsize, int64(s.Bavail) * s.Bsize, nil
}

// Lock waits for a lock that flock(1) also honours. No program that the holder starts inherits it.
func Lock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}
