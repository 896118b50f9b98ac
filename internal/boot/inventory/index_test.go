package inventory

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func wantName(t *testing.T, s *Store, mac spec.MAC, want string) {
	t.Helper()
	if e, err := s.Entry(t.Context(), mac); err != nil || e.Name != want {
		t.Errorf("%s is named %q, %v; want %q", mac, e.Name, err, want)
	}
}

func setTime(t *testing.T, name string, at time.Time) {
	t.Helper()
	must(t, os.Chtimes(name, at, at))
}

func TestAnotherStoresWriteHasOnlyItsFileRead(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	writer, reader := New(dir), New(dir)
	must(t, errors.Join(writer.Put(ctx, sample(macA)), writer.Put(ctx, sample(macB))))
	for _, mac := range []spec.MAC{macA, macB} {
		setTime(t, writer.entryPath(mac), time.Now().Add(-time.Hour))
	}
	wantName(t, reader, macA, "node")
	before := reader.index.byMAC[macA]

	e := sample(macB)
	e.Name = "edon"
	must(t, writer.Put(ctx, e))
	wantName(t, reader, macB, "edon")
	if reader.index.byMAC[macA] != before {
		t.Error("an entry that had not changed was read again")
	}
}

func TestTwoWritesInOneTickOfTheClockAreToldApart(t *testing.T) {
	ctx, dir, tick := t.Context(), t.TempDir(), time.Now().Truncate(time.Second)
	writer, reader := New(dir), New(dir)
	for _, name := range []string{"one", "two"} {
		e := sample(macA)
		e.Name = name
		must(t, writer.Put(ctx, e))
		setTime(t, writer.entryPath(macA), tick)
		setTime(t, writer.path(entriesDir), tick)
		wantName(t, reader, macA, name)
	}
}

func TestTheFirstReadingTakesNoLockAndIsNotTrusted(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	writer, reader := New(dir), New(dir)
	must(t, writer.Put(ctx, sample(macA)))
	must(t, writer.locked(ctx, func() error {
		impatient, cancel := context.WithCancel(ctx)
		cancel()
		_, err := reader.Entry(impatient, macA)
		wantError(t, err, "waiting for the lock")
		if reader.index.byMAC[macA] == nil {
			t.Error("nothing was read while another store had the lock")
		}
		return nil
	}))
	wantName(t, reader, macA, "node")
}
