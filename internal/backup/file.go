package backup

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"filippo.io/age"
)

// Save writes a backup whole or not at all. It replaces an earlier one, and no
// other file. One that might be either is moved, and kept is then its new name.
// The identities, of which there may be none, only help to tell.
func Save(path string, recipients Recipients, identities Identities, c Contents) (kept string, err error) {
	if err := c.checkKeys(); err != nil {
		return "", fmt.Errorf("no backup was written: %w. Look at %s on the controllers", err, keysParent+keysPrefix)
	}
	inDoubt, err := checkReplaceable(path, identities)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return "", err
	}
	if err = errors.Join(write(file, recipients, c), file.Sync(), file.Close()); err == nil && inDoubt {
		kept, err = setAside(path)
	}
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return kept, errors.Join(fmt.Errorf("writing the backup %s: %w", path, err), os.Remove(file.Name()))
	}
	return kept, nil
}

// Verify reads a backup to its end, and refuses one that no cluster could start from.
func Verify(path string, identities Identities) (m Manifest, err error) {
	err = Open(path, identities, func(c Contents) error {
		m = c.Manifest
		if err := c.checkKeys(); err != nil {
			return fmt.Errorf("the backup %s cannot be restored: %w; use another backup", path, err)
		}
		return nil
	})
	return m, err
}

// Open streams a backup to use. Damage may show only after use has begun, so
// Verify it first.
func Open(path string, identities Identities, use func(Contents) error) error {
	if len(identities) == 0 {
		return fmt.Errorf("there is no key to open the backup %s; set the provider's backup_identity, or LIVEBOOT_BACKUP_IDENTITY", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	damaged := func(err error) error {
		if errors.As(err, new(newerFormat)) {
			return fmt.Errorf("the backup %s: %w", path, err)
		}
		return fmt.Errorf("%s is damaged, or is not a backup: %w; use another copy", path, err)
	}

	decrypted, err := age.Decrypt(file, identities...)
	if errors.As(err, new(*age.NoIdentityMatchError)) {
		return fmt.Errorf("the backup %s was encrypted to another key than the provider's backup_identity", path)
	}
	if err != nil {
		// The library's text would quote the file, whatever that holds.
		return damaged(errors.New("it has no sound header of age"))
	}
	contents, rest, err := read(decrypted)
	if err != nil {
		return damaged(err)
	}
	if err := use(contents); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, io.MultiReader(contents.Snapshot, rest)); err != nil {
		return damaged(err)
	}
	return nil
}
