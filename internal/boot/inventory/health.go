package inventory

import (
	"cmp"
	"context"
	"fmt"
)

// Fault is a kind of ill health. It names no path, so anyone may read it.
type Fault string

// The faults.
const (
	FaultGone     Fault = "the inventory is gone"
	FaultDamaged  Fault = "a boot entry is damaged"
	FaultFull     Fault = "the disk is full"
	FaultReadOnly Fault = "the inventory cannot be written"
)

func (f Fault) Error() string { return string(f) }

// Health reports whether every entry can be read and another could be stored.
// It stores nothing to find out.
func (s *Store) Health(ctx context.Context) error {
	if _, err := s.whole(ctx); err != nil {
		return err
	}
	return checkRoom(s.dir)
}

// whole returns the entries, and an error if any may be missing among them.
func (s *Store) whole(ctx context.Context) (index, error) {
	if exists, err := s.exists(); !exists {
		return index{}, cmp.Or(err, fmt.Errorf("%w from %s: restore it, or apply again, and restart the server", FaultGone, s.dir))
	}
	idx, err := s.repaired(ctx)
	if len(idx.faulty) > 0 {
		err = fmt.Errorf("%w: %w", FaultDamaged, idx.faulty[0].err)
	}
	return idx, err
}
