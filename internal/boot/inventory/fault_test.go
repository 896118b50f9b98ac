package inventory

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Unlike a file's mode, these keep root from reading too.
var obstacles = map[string]func(name string) error{
	"reading fails": func(name string) error { return os.Mkdir(name, 0o700) },
	"stat fails":    func(name string) error { return os.Symlink(name, name) },
}

func TestAnUnreadableEntrySparesTheOthers(t *testing.T) {
	for name, obstruct := range obstacles {
		t.Run(name, func(t *testing.T) {
			ctx, dir := t.Context(), t.TempDir()
			must(t, errors.Join(New(dir).Put(ctx, sample(macA)), New(dir).Put(ctx, sample(macB))))
			s := New(dir)
			must(t, errors.Join(os.Remove(s.entryPath(macA)), obstruct(s.entryPath(macA))))

			wantName(t, s, macB, "node")
			must(t, s.Put(ctx, sample(macB)))
			_, err := s.Entry(ctx, macA)
			wantError(t, err, "52-54-00-00-00-0a.json cannot be read")
			if list, err := s.List(ctx); len(list) != 2 || err != nil {
				t.Errorf("the list is %v, %v", list, err)
			}
			if err := s.Health(ctx); !errors.Is(err, FaultDamaged) {
				t.Errorf("the health is %v", err)
			}
			// It may be a newer resource's.
			wantError(t, s.Withdraw(ctx, macA, "1"), "cannot be read")
		})
	}
}

func TestARepairInPlaceIsNoticed(t *testing.T) {
	for name, isSound := range map[string]func(*Store) bool{
		"its MAC":         func(s *Store) bool { _, err := s.Entry(t.Context(), macA); return err == nil },
		"its second port": func(s *Store) bool { _, err := s.Entry(t.Context(), macB); return err == nil },
		"the health":      func(s *Store) bool { return s.Health(t.Context()) == nil },
		"the list":        func(s *Store) bool { list, _ := s.List(t.Context()); return len(list) == 1 && !list[0].Damaged },
	} {
		t.Run(name, func(t *testing.T) {
			dir, e := t.TempDir(), sample(macA)
			e.OtherMACs = []spec.MAC{macB}
			must(t, New(dir).Put(t.Context(), e))
			s, old := New(dir), time.Now().Add(-time.Hour)
			sound, err := os.ReadFile(s.entryPath(macA))
			must(t, err)
			// Neither its size nor any time shows a change, as after cp -p.
			for i, content := range [][]byte{make([]byte, len(sound)), sound} {
				must(t, os.WriteFile(s.entryPath(macA), content, 0o600))
				setTime(t, s.entryPath(macA), old)
				if got := isSound(s); got != (i == 1) {
					t.Errorf("after write %d, sound is %t", i, got)
				}
			}
		})
	}
}
