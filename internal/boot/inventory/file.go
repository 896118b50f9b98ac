package inventory

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
)

const temporaryPattern = ".*.tmp"

// WriteFile replaces a file, which only its owner may read, so that a crash
// leaves either the old content or the new.
func WriteFile(name string, data []byte) error {
	switch err := replace(name, data); {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("writing %s: %w; make room on that disk, where cache/ may hold old images, and try again", name, err)
	case err != nil:
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return nil
}

func replace(name string, data []byte) error {
	dir := filepath.Dir(name)
	switch err := os.Mkdir(dir, 0o700); {
	case err == nil:
		if err := syncDir(filepath.Dir(dir)); err != nil {
			return err
		}
	case !errors.Is(err, fs.ErrExist):
		return err
	}
	f, err := os.CreateTemp(dir, temporaryPattern)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), name); err != nil {
		return err
	}
	return syncDir(dir)
}

func removeFile(name string) error {
	err := os.Remove(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return syncDir(filepath.Dir(name))
}

func syncDir(name string) error {
	if runtime.GOOS == "windows" {
		// Windows cannot flush a directory.
		return nil
	}
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9-]`)

// fileName gives any key a name that stays in its directory on every platform.
// The readable part is for people; the hash tells keys apart.
func fileName(key ...string) string {
	readable := unsafeInName.ReplaceAllString(strings.ToLower(strings.Join(key, "_")), "_")
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", key))
	return fmt.Sprintf("%.100s-%x.json", readable, sum[:12])
}
