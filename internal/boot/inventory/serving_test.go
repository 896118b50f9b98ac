package inventory

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestANewServerClearsAwayWhatAKilledOneLeft(t *testing.T) {
	s := New(t.TempDir())
	old, recent, other := s.path(entriesDir, ".1.tmp"), s.path(entriesDir, ".2.tmp"), s.path(entriesDir, "notes")
	for _, name := range []string{old, recent, other} {
		must(t, WriteFile(name, nil))
	}
	longAgo := time.Now().Add(-2 * leftoverAge)
	must(t, errors.Join(os.Chtimes(old, longAgo, longAgo), os.Chtimes(other, longAgo, longAgo), s.Announce("http://dead")))

	release, err := s.Acquire()
	must(t, err)
	for name, want := range map[string]bool{old: false, recent: true, other: true} {
		if _, err := os.Stat(name); (err == nil) != want {
			t.Errorf("%s: %v", filepath.Base(name), err)
		}
	}
	if url, err := s.ServedAt(); err == nil {
		t.Errorf("it is still said to be served at %s", url)
	}
	must(t, s.Announce("http://alive"))
	if url, err := s.ServedAt(); url != "http://alive" {
		t.Errorf("got %q, %v", url, err)
	}
	must(t, release())
	if _, err := s.ServedAt(); !errors.Is(err, ErrNotServed) {
		t.Errorf("after its release, got %v", err)
	}
}
