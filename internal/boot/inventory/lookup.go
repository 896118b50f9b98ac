package inventory

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Entry returns the entry of the machine that has this address on any port.
func (s *Store) Entry(ctx context.Context, mac spec.MAC) (Entry, error) {
	held, err := s.Lookup(ctx, mac)
	return held.whole(), err
}

// Lookup is Entry without the copying.
func (s *Store) Lookup(ctx context.Context, mac spec.MAC) (Held, error) {
	return s.Snapshot(ctx).Lookup(ctx, mac)
}

// Summary is an entry without its bulk. A damaged one has only its MAC.
type Summary struct {
	MAC             spec.MAC
	Name, OSVersion string
	Architecture    string
	Damaged         bool
}

// List returns every entry, in no order.
func (s *Store) List(ctx context.Context) ([]Summary, error) {
	idx, err := s.repaired(ctx)
	var list []Summary
	for mac, r := range idx.byMAC {
		if e := r.entry; mac == e.MAC {
			list = append(list, Summary{e.MAC, e.Name, e.Release.Version, e.Release.Architecture, r.err != nil})
		}
	}
	return list, err
}

// Releases returns each release that a sound entry boots. The error says why there may be others.
func (s *Store) Releases(ctx context.Context) ([]flatcar.Release, error) {
	idx, err := s.whole(ctx)
	releases := map[flatcar.Release]bool{}
	for _, r := range idx.byMAC {
		if r.err == nil {
			releases[r.entry.Release] = true
		}
	}
	return slices.Collect(maps.Keys(releases)), err
}

// Snapshot is the entries as they were at one moment.
type Snapshot struct {
	store *Store
	index index
	err   error
}

// Snapshot looks at the disk once, for any number of look-ups. If it fails, they do.
func (s *Store) Snapshot(ctx context.Context) Snapshot {
	idx, err := s.current(ctx)
	return Snapshot{s, idx, err}
}

// Lookup returns the entry of the machine that has this address on any port.
func (s Snapshot) Lookup(ctx context.Context, mac spec.MAC) (Held, error) {
	idx, err := s.index, s.err
	// An unknown address may be a further port of a faulty entry's machine.
	if r := idx.byMAC[mac]; len(idx.faulty) > 0 && (r == nil || r.err != nil) {
		idx, err = s.store.repaired(ctx)
	}
	if err != nil {
		return Held{}, err
	}
	r, ok := idx.byMAC[mac]
	if !ok {
		return Held{}, fmt.Errorf("the boot entry of %s is %w", mac, ErrNotFound)
	}
	return r.entry, r.err
}
