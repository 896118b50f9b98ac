package flatcar

import (
	"context"
	"errors"
	"os"
	"time"
)

// useGrain spares the disk a write for each request.
const useGrain = time.Minute

var releaseFiles = []string{KernelFile, InitrdFile, DiskImageFile}

// noteUse dates a file beside the slot's, which holds the authorities that its
// origin needs. It may fail: machines must boot from a full or read-only disk.
func (s slot) noteUse(caBundle string) {
	if info, err := os.Stat(s.usePath()); err == nil && time.Since(info.ModTime()) < useGrain && info.Size() == int64(len(caBundle)) {
		return
	}
	if _, err := os.Stat(s.path()); err == nil {
		_ = os.WriteFile(s.usePath(), []byte(caBundle), 0o600)
	}
}

func (s slot) lastUse() (time.Time, error) {
	info, err := os.Stat(s.usePath())
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// slotsOf returns nothing for a release whose names could leave the cache.
func (c *Cache) slotsOf(r Release) (slots []slot) {
	if r.check() == nil {
		for _, name := range releaseFiles {
			slots = append(slots, c.slotOf(r.URL(name), name))
		}
	}
	return slots
}

// NoteUse counts a release's files as used now.
func (c *Cache) NoteUse(r Release) {
	for _, s := range c.slotsOf(r) {
		s.noteUse(r.CABundle)
	}
}

// Scrub checks those files of a release that are cached, and fetches the damaged ones again.
func (c *Cache) Scrub(ctx context.Context, r Release) error {
	var problems []error
	for i, s := range c.slotsOf(r) {
		if _, err := os.Stat(s.path()); err == nil {
			_, err = c.OSFile(ctx, r, releaseFiles[i])
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}
