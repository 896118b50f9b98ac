package inventory

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// minFreeBytes holds any ordinary entry.
const minFreeBytes = 1 << 20

func checkRoom(dir string) error {
	if err := unix.Faccessat(unix.AT_FDCWD, dir, unix.W_OK, unix.AT_EACCESS); err != nil {
		return fmt.Errorf("%w: %s: %w", FaultReadOnly, dir, err)
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return fmt.Errorf("measuring the free space in %s: %w", dir, err)
	}
	// A file system with no fixed number of blocks or inodes says that it has none.
	if disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < minFreeBytes || disk.Files > 0 && disk.Ffree == 0 {
		return fmt.Errorf("%w: make room in %s", FaultFull, dir)
	}
	return nil
}
