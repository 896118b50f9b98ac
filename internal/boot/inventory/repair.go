package inventory

import (
	"context"
	"errors"
)

// repaired is current, for a caller to whom the faulty entries matter. A repair
// in place, or of a file's mode, changes no stamp. Only reading shows it, which
// a failing disk makes slow, so a sound machine's boot never comes here.
func (s *Store) repaired(ctx context.Context) (index, error) {
	idx, err := s.current(ctx)
	for _, r := range idx.faulty {
		mac := r.entry.MAC
		if fault := readRecord(s.entryPath(mac), mac, mark{}).err; fault == nil || errors.Is(fault, ErrNotFound) {
			s.mu.Lock()
			s.index.draft = true
			s.mu.Unlock()
			return s.current(ctx)
		}
	}
	return idx, err
}
