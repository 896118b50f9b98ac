package inventory

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Put adds an entry, or replaces the one with the same MAC.
func (s *Store) Put(ctx context.Context, e Entry) error {
	if err := e.Validate(); err != nil {
		return err
	}
	s.preload()
	return s.create(ctx, func() error {
		idx, err := s.load()
		if err != nil {
			return err
		}
		for _, mac := range e.macs() {
			if other, ok := idx.byMAC[mac]; ok && other.entry.MAC != e.MAC {
				return fmt.Errorf("%s cannot boot from %s, which belongs to %q (%s): correct the address, or destroy that node first", e.Name, mac, other.entry.Name, other.entry.MAC)
			}
		}
		return s.commit(idx, e.MAC, &record{entry: hold(e)})
	})
}

// Withdraw removes the entry with this MAC, unless its generation sorts later
// than the one given: then a newer resource has taken the machine.
func (s *Store) Withdraw(ctx context.Context, mac spec.MAC, generation string) error {
	if _, err := s.repaired(ctx); err != nil {
		return err
	}
	return s.amend(ctx, nil, func() error {
		idx, err := s.load()
		if err != nil {
			return err
		}
		r, ok := idx.byMAC[mac]
		if !ok || r.entry.MAC != mac || r.entry.Generation > generation {
			return nil
		}
		// The file may be sound, and of a later generation.
		if errors.Is(r.err, errUnreadable) {
			return r.err
		}
		return s.commit(idx, mac, nil)
	})
}

// commit stores or, given nil, removes an entry. The revision changes first:
// were it last, a crash between the two would leave other processes with stale
// entries. They reload under the lock, so they never see the gap.
func (s *Store) commit(idx index, mac spec.MAC, r *record) error {
	if err := WriteFile(s.path(revisionFile), []byte(rand.Text()+"\n")); err != nil {
		return err
	}
	name := s.entryPath(mac)
	next := index{byMAC: maps.Clone(idx.byMAC)}
	next.faulty = slices.DeleteFunc(slices.Clone(idx.faulty), func(old *record) bool { return old.entry.MAC == mac })
	maps.DeleteFunc(next.byMAC, func(_ spec.MAC, old *record) bool { return old.entry.MAC == mac })
	var err error
	if r == nil {
		err = removeFile(name)
	} else {
		err = writeJSON(name, entryFile{header{format}, r.entry.whole()})
		r.file, _ = markOf(name) // without one, the file is only read again
		next.add(r)
	}
	if err != nil {
		return err
	}
	if next.stamp, err = s.stamp(); err != nil {
		return err
	}
	s.remember(next)
	return nil
}
