// Package inventory keeps boot entries, host key pins and init permits in a
// directory that several processes may use at once.
package inventory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	formatFile    = "format"
	writeLockFile = "write.lock"
	serveLockFile = "serve.lock"
	urlFile       = "serve.url"
	revisionFile  = "revision"
	entriesDir    = "entries"
	pinsDir       = "pins"
	permitsDir    = "permits"

	lockPatience = 30 * time.Second
	lockRetry    = 5 * time.Millisecond
)

// ErrNotFound means that the inventory has no such entry or pin.
var ErrNotFound = errors.New("not in the boot server's inventory")

// Store is an inventory directory. It is safe for concurrent use.
type Store struct {
	directory

	preloaded sync.Once

	mu    sync.Mutex
	index index
}

// directory is the inventory's files, with nothing held in memory.
type directory struct{ dir string }

// New returns the store in dir. It does no I/O, and only a write creates the
// directory.
func New(dir string) *Store { return &Store{directory: directory{dir}} }

// Prepare creates the directory, unless it is there, and checks its format.
func (s directory) Prepare() error {
	if exists, err := s.exists(); exists || err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return fmt.Errorf("creating the inventory: %w", err)
	}
	// A parent that may not be read is not one in which this call made anything.
	if err := syncDir(filepath.Dir(filepath.Clean(s.dir))); err != nil && !errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("creating the inventory: %w", err)
	}
	// The format comes last: it marks the directory as complete.
	if _, err := os.Lstat(s.path(".gitignore")); errors.Is(err, fs.ErrNotExist) {
		if err := WriteFile(s.path(".gitignore"), []byte("*\n")); err != nil {
			return err
		}
	}
	return WriteFile(s.path(formatFile), fmt.Appendf(nil, "%d\n", format))
}

func (s directory) path(names ...string) string {
	return filepath.Join(append([]string{s.dir}, names...)...)
}

// exists reports whether the directory holds an inventory that this version
// can use.
func (s directory) exists() (bool, error) {
	name := s.path(formatFile)
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("reading the inventory: %w", err)
	}
	found, err := strconv.Atoi(strings.TrimSpace(string(data)))
	switch {
	case err != nil || found < 1:
		return false, fmt.Errorf("%s holds no format version, so %s is not a liveboot inventory: choose another directory", name, s.dir)
	case found > format:
		return false, errNewer("the inventory in "+s.dir, found)
	}
	return true, nil
}

// create runs f under the write lock, in a directory that it makes if need be.
func (s directory) create(ctx context.Context, f func() error) error {
	if err := s.Prepare(); err != nil {
		return err
	}
	return s.locked(ctx, f)
}

// amend runs f under the write lock, or returns absent if there is no inventory.
func (s directory) amend(ctx context.Context, absent error, f func() error) error {
	exists, err := s.exists()
	if err != nil {
		return err
	}
	if !exists {
		return absent
	}
	return s.locked(ctx, f)
}

// locked opens the lock file anew for each call, so that it keeps out other
// goroutines as well as other processes.
func (s directory) locked(ctx context.Context, f func() error) error {
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	lock := flock.New(s.path(writeLockFile))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return fmt.Errorf("waiting for the lock %s: %w", lock.Path(), err)
	}
	return errors.Join(f(), lock.Unlock())
}
