package flatcar

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"
)

const (
	receiptFormat = 1
	receiptSuffix = ".json"
	partSuffix    = ".part"
)

// receipt records that a file was verified, so that its digest can stand in for its origin.
type receipt struct {
	Format   int       `json:"format"`
	URL      string    `json:"url"`
	SHA256   string    `json:"sha256"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
	// Trust lists the authorities that this content was checked against.
	Trust []string `json:"trust"`
	// crc is known only to whoever has read the file.
	crc uint32
}

func (r receipt) vouchedBy(trust string) bool { return slices.Contains(r.Trust, trust) }

// slot is the path of a cached file. Its receipt, lock, unfinished download and
// time of last use lie beside it.
type slot string

func (s slot) path() string        { return string(s) }
func (s slot) partPath() string    { return string(s) + partSuffix }
func (s slot) lockPath() string    { return string(s) + ".lock" }
func (s slot) receiptPath() string { return string(s) + receiptSuffix }
func (s slot) usePath() string     { return string(s) + ".used" }

func (s slot) file(r receipt) File { return File{Path: s.path(), SHA256: r.SHA256, Size: r.Size} }

// receipt returns the zero value if the receipt is missing or damaged, or if the
// file is gone: all of these are mended by verifying again. It does not read the file.
func (s slot) receipt() (receipt, error) {
	data, err := os.ReadFile(s.receiptPath())
	if errors.Is(err, fs.ErrNotExist) {
		return receipt{}, nil
	}
	if err != nil {
		return receipt{}, fmt.Errorf("reading the download cache: %w", err)
	}
	var r receipt
	sound := json.Unmarshal(data, &r) == nil
	if r.Format > receiptFormat {
		return receipt{}, fmt.Errorf("%s has format %d, and this version of liveboot reads format %d: upgrade liveboot, or delete that file",
			s.receiptPath(), r.Format, receiptFormat)
	}
	if _, err := os.Stat(s.path()); err != nil || !sound {
		return receipt{}, nil
	}
	return r, nil
}

// writeReceipt needs the lock, which makes a fixed temporary name safe. It does
// not sync, since losing a receipt costs only a second verification.
func (s slot) writeReceipt(r receipt) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	temporary := s.receiptPath() + ".new"
	if err := os.WriteFile(temporary, append(data, '\n'), 0o600); err != nil {
		return fmt.Errorf("writing to the download cache: %w", err)
	}
	return os.Rename(temporary, s.receiptPath())
}

// promote makes the finished download the slot's file. The old receipt goes
// first, so that it can never vouch for the new content.
func (s slot) promote() error {
	if err := os.Remove(s.receiptPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(s.partPath(), s.path())
}
