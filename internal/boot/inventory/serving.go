package inventory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	// acquirePatience outlasts a look at the lock by ServedAt.
	acquirePatience = 500 * time.Millisecond
	// leftoverAge is more than any write takes.
	leftoverAge = time.Hour
)

// ErrNotServed means that no process serves the directory.
var ErrNotServed = errors.New("no boot server is running")

// Acquire makes this process the one that serves the directory, until it calls
// release or ends.
func (s *Store) Acquire() (release func() error, err error) {
	if err := s.Prepare(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), acquirePatience)
	defer cancel()
	lock := flock.New(s.path(serveLockFile))
	switch _, err := lock.TryLockContext(ctx, lockRetry); {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("another process already serves %s: wait for it to end or, if it is a standing boot server, give the provider its URL and token", s.dir)
	case err != nil:
		return nil, fmt.Errorf("locking the inventory: %w", err)
	}
	s.sweep()
	return lock.Unlock, nil
}

// sweep removes what an earlier process left. It may fail: all of that is
// harmless, and the machines must boot.
func (s *Store) sweep() {
	_ = os.Remove(s.path(urlFile))
	for _, dir := range []string{".", entriesDir, pinsDir, permitsDir} {
		files, _ := os.ReadDir(s.path(dir))
		for _, f := range files {
			if temporary, _ := filepath.Match(temporaryPattern, f.Name()); !temporary {
				continue
			}
			if info, err := f.Info(); err == nil && time.Since(info.ModTime()) > leftoverAge {
				_ = os.Remove(s.path(dir, f.Name()))
			}
		}
	}
}

// Announce records the URL of the process that has acquired the directory.
func (s *Store) Announce(url string) error { return WriteFile(s.path(urlFile), []byte(url+"\n")) }

// ServedAt returns the announced URL, or ErrNotServed. The lock decides, since
// the file outlives a server, whose port another may have by now.
func (s *Store) ServedAt() (string, error) {
	lock := flock.New(s.path(serveLockFile), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if free || errors.Is(err, fs.ErrNotExist) {
		return "", errors.Join(ErrNotServed, lock.Unlock())
	}
	if err != nil {
		return "", err
	}
	url, err := os.ReadFile(s.path(urlFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the boot server of %s has not recorded its URL: it is starting, or its disk was full when it did", s.dir)
	}
	return strings.TrimSpace(string(url)), err
}
