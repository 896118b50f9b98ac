package inventory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// index is the entries as they were at one stamp. It is never changed, only
// replaced, so a lookup holds no lock while it reads.
type index struct {
	stamp stamp
	// draft marks an index that may have missed a write, as one that was read
	// without the lock has. It only spares the next load its reading.
	draft bool
	// byMAC has each entry under all of its addresses.
	byMAC map[spec.MAC]*record
	// faulty has the entries whose files are of no use.
	faulty []*record
}

// stamp changes whenever the entries do. The directory's time alone is too
// coarse for that, but it catches a file deleted by hand.
type stamp struct {
	revision string
	modified int64
}

// current returns the entries from memory, unless they have changed on disk.
func (s *Store) current(ctx context.Context) (index, error) {
	idx, fresh, err := s.remembered()
	if fresh || err != nil {
		return idx, err
	}
	s.preload()
	idx = index{}
	err = s.amend(ctx, nil, func() (err error) {
		idx, err = s.load()
		return err
	})
	return idx, err
}

// preload does the long first reading of the files without the lock, for which
// others would give up waiting. Any failure is left for load to report.
func (s *Store) preload() {
	s.preloaded.Do(func() {
		if exists, _ := s.exists(); !exists {
			return
		}
		if idx, err := s.scan(index{}); err == nil {
			idx.draft = true
			s.remember(idx)
		}
	})
}

// load is current for a caller that holds the write lock.
func (s *Store) load() (index, error) {
	idx, fresh, err := s.remembered()
	if fresh || err != nil {
		return idx, err
	}
	if idx, err = s.scan(idx); err != nil {
		return index{}, fmt.Errorf("reading the boot entries: %w", err)
	}
	s.remember(idx)
	return idx, nil
}

// scan lists the entries, and reads those that have changed since old.
func (s directory) scan(old index) (idx index, err error) {
	idx.byMAC = make(map[spec.MAC]*record, len(old.byMAC))
	if idx.stamp, err = s.stamp(); err != nil {
		return index{}, err
	}
	files, err := os.ReadDir(s.path(entriesDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return index{}, err
	}
	for _, f := range files {
		mac, ok := macOfFile(f.Name())
		if !ok {
			continue
		}
		name := s.path(entriesDir, f.Name())
		file, err := markOf(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		r := old.byMAC[mac]
		if err != nil || !old.stillHolds(mac, file) {
			r = readRecord(name, mac, file)
		}
		idx.add(r)
	}
	return idx, nil
}

// stillHolds reports whether the index has what an entry's file holds now. A file
// as young as the index may have been replaced within one tick of the disk's
// clock, which its mark would not show.
func (idx index) stillHolds(mac spec.MAC, file mark) bool {
	r, ok := idx.byMAC[mac]
	return ok && r.err == nil && r.entry.MAC == mac && r.file == file && file.modified < idx.stamp.modified
}

func (idx *index) add(r *record) {
	if r.err != nil {
		idx.faulty = append(idx.faulty, r)
	}
	for _, mac := range r.entry.macs() {
		idx.byMAC[mac] = r
	}
}

func (s *Store) remember(idx index) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index = idx
}

func (s *Store) remembered() (idx index, fresh bool, err error) {
	now, err := s.stamp()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.index, s.index.byMAC != nil && !s.index.draft && s.index.stamp == now, err
}

func (s directory) stamp() (stamp, error) {
	revision, err := os.ReadFile(s.path(revisionFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return stamp{}, fmt.Errorf("reading the inventory: %w", err)
	}
	now := stamp{revision: string(revision)}
	if info, err := os.Stat(s.path(entriesDir)); err == nil {
		now.modified = info.ModTime().UnixNano()
	}
	return now, nil
}
