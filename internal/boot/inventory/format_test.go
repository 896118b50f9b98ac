package inventory

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// What testdata/format1 holds. Those files stand for users' directories: never
// change them, but add a directory for a new format.
var (
	keptEntry = Entry{
		MAC: macA, OtherMACs: []spec.MAC{macB}, ClusterID: "c1", Name: "node", Generation: "2", BootDigest: "0123abcd",
		Release: flatcar.Release{
			Channel: "stable", Version: "4593.2.5", Architecture: "amd64",
			Mirror: "https://mirror.example/flatcar", SigningKey: "a key\n", CABundle: "a bundle\n",
		},
		KernelArgs:       []string{"flatcar.first_boot=1", "console=ttyS0,115200n8"},
		Ignition:         []byte(`{"ignition":{"version":"3.4.0"},"passwd":{}}`),
		IgnitionInInitrd: true,
	}
	keptPins = []Pin{
		{ClusterID: "c1", Address: "192.0.2.10", MAC: macA, HostKey: "ssh-ed25519 AAAA"},
		{ClusterID: "c1", Address: "old.example", HostKey: "ssh-ed25519 BBBB", Foreign: true},
	}
)

const format1 = "testdata/format1"

func openFormat1(t *testing.T) *Store {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(format1)))
	return New(dir)
}

func TestFormat1IsRead(t *testing.T) {
	ctx, s := t.Context(), openFormat1(t)
	for _, mac := range []spec.MAC{macA, macB} {
		got, err := s.Entry(ctx, mac)
		must(t, err)
		if diff := cmp.Diff(keptEntry, got); diff != "" {
			t.Error(diff)
		}
	}
	for _, want := range keptPins {
		if got, err := s.Pin(ctx, want.ClusterID, want.Address); got != want {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	if taken, ok := errors.AsType[*PermitTakenError](s.ClaimPermit(ctx, "c1", macB)); !ok || taken.MAC != macA {
		t.Errorf("the claimed permit gave %v", taken)
	}
	must(t, s.ClaimPermit(ctx, "c2", macB))
}

func TestFormat1IsWritten(t *testing.T) {
	ctx, s := t.Context(), New(t.TempDir())
	must(t, errors.Join(
		s.Put(ctx, keptEntry), s.SetPin(ctx, keptPins[0]), s.SetPin(ctx, keptPins[1]),
		s.GrantPermit(ctx, "c1"), s.ClaimPermit(ctx, "c1", macA), s.GrantPermit(ctx, "c2"),
	))
	lasting := func(dir string) map[string]string {
		files, found := os.DirFS(dir), map[string]string{}
		names, err := fs.Glob(files, "*/*")
		must(t, err)
		for _, name := range append(names, formatFile) {
			data, err := fs.ReadFile(files, name)
			must(t, err)
			found[name] = string(data)
		}
		return found
	}
	if diff := cmp.Diff(lasting(format1), lasting(s.dir)); diff != "" {
		t.Error(diff)
	}
}

func TestANewerFileIsRefused(t *testing.T) {
	ctx, s := t.Context(), openFormat1(t)
	pin := keptPins[0]
	for name, read := range map[string]func() error{
		s.entryPath(macA):                     func() error { _, err := New(s.dir).Entry(ctx, macA); return err },
		s.pinPath(pin.ClusterID, pin.Address): func() error { _, err := s.Pin(ctx, pin.ClusterID, pin.Address); return err },
		s.permitPath("c1"):                    func() error { return s.ClaimPermit(ctx, "c1", macA) },
	} {
		must(t, WriteFile(name, []byte(`{"cluster_id": ["of another type"], "format": 2}`)))
		wantError(t, read(), filepath.Base(name)+" has format 2, and this version of liveboot knows only format 1: upgrade liveboot")
	}
}
