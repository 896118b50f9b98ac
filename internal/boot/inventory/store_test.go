package inventory

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	macA spec.MAC = "52:54:00:00:00:0a"
	macB spec.MAC = "52:54:00:00:00:0b"
)

func sample(mac spec.MAC) Entry {
	return Entry{
		MAC: mac, ClusterID: "c1", Name: "node", Generation: "2",
		Release:    flatcar.Release{Channel: "stable", Version: "4593.2.5", Architecture: "amd64"},
		KernelArgs: []string{"flatcar.first_boot=1", "console=ttyS0,115200n8"},
		Ignition:   []byte(`{"ignition":{"version":"3.4.0"}}`),
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestReadingAndDroppingCreateNothing(t *testing.T) {
	ctx, dir := t.Context(), filepath.Join(t.TempDir(), "inventory")
	s := New(dir)
	_, entryErr := s.Entry(ctx, macA)
	_, pinErr := s.Pin(ctx, "c1", "10.0.0.1")
	if !errors.Is(entryErr, ErrNotFound) || !errors.Is(pinErr, ErrNotFound) {
		t.Errorf("got %v and %v, want ErrNotFound", entryErr, pinErr)
	}
	if err := s.ClaimPermit(ctx, "c1", macA); !errors.Is(err, ErrNoPermit) {
		t.Errorf("got %v, want ErrNoPermit", err)
	}
	must(t, errors.Join(s.Withdraw(ctx, macA, "1"), s.DropPin(ctx, "c1", "a"), s.DropPermit(ctx, "c1")))
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the directory was made: %v", err)
	}
}

func TestAnotherStoreSeesEveryChange(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	writer, reader := New(dir), New(dir)
	for i := range 10 {
		e := sample(macA)
		e.Name = fmt.Sprint("node", i)
		must(t, writer.Put(ctx, e))
		got, err := reader.Entry(ctx, macA)
		must(t, err)
		if diff := cmp.Diff(e, got); diff != "" {
			t.Fatal(diff)
		}
		writer, reader = reader, writer
	}
	must(t, writer.Withdraw(ctx, macA, "2"))
	if _, err := reader.Entry(ctx, macA); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v after the withdrawal", err)
	}
	if ignore, _ := os.ReadFile(filepath.Join(dir, ".gitignore")); string(ignore) != "*\n" {
		t.Errorf(".gitignore holds %q", ignore)
	}
}

func TestAPortBelongsToOneMachine(t *testing.T) {
	ctx, s := t.Context(), New(t.TempDir())
	e := sample(macA)
	e.OtherMACs = []spec.MAC{macB}
	must(t, s.Put(ctx, e))
	wantError(t, s.Put(ctx, sample(macB)), "belongs to")
	must(t, s.Withdraw(ctx, macB, "9"))
	if got, err := s.Entry(ctx, macB); err != nil || got.MAC != macA {
		t.Fatalf("the second port finds %q, %v", got.MAC, err)
	}
	must(t, s.Put(ctx, sample(macA)))
	must(t, s.Put(ctx, sample(macB)))
}

func TestADamagedEntrySparesTheOthers(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	must(t, errors.Join(New(dir).Put(ctx, sample(macA)), New(dir).Put(ctx, sample(macB))))
	must(t, os.WriteFile(filepath.Join(dir, "entries", "52-54-00-00-00-0a.json"), []byte("{"), 0o600))
	s := New(dir)
	_, err := s.Entry(ctx, macA)
	wantError(t, err, "52-54-00-00-00-0a.json is damaged")
	_, err = s.Entry(ctx, macB)
	must(t, err)
	must(t, s.Put(ctx, sample(macA)))
	_, err = s.Entry(ctx, macA)
	must(t, err)
}

func TestANewerFormatIsRefused(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "format"), []byte("2\n"), 0o600))
	s := New(dir)
	_, entryErr := s.Entry(ctx, macA)
	_, pinErr := s.Pin(ctx, "c1", "a")
	for _, err := range []error{entryErr, pinErr, s.Put(ctx, sample(macA)), s.ClaimPermit(ctx, "c1", macA), s.DropPin(ctx, "c1", "a")} {
		wantError(t, err, "upgrade liveboot")
	}
}

func TestKeysStayInsideTheDirectoryAndApart(t *testing.T) {
	ctx, parent := t.Context(), t.TempDir()
	dir := filepath.Join(parent, "a", "inventory")
	s := New(dir)
	keys := []string{"..", "../../x", `..\x`, "a/b", "a_b", "A_B", "fe80::1%eth0", "a\x00", strings.Repeat("x", 300)}
	for _, key := range keys {
		must(t, errors.Join(s.SetPin(ctx, Pin{ClusterID: key, Address: key, HostKey: key}), s.GrantPermit(ctx, key)))
	}
	for _, key := range keys {
		if p, err := s.Pin(ctx, key, key); err != nil || p.HostKey != key {
			t.Errorf("pin %q came back as %q, %v", key, p.HostKey, err)
		}
	}
	for _, sub := range []string{"pins", "permits"} {
		if files, _ := filepath.Glob(filepath.Join(dir, sub, "*.json")); len(files) != len(keys) {
			t.Errorf("%s has %d files, want %d", sub, len(files), len(keys))
		}
	}
	wantError(t, s.Put(ctx, sample("../../x")), "not a MAC address")
}

func TestAnUnchangedPinIsNotWritten(t *testing.T) {
	ctx, s := t.Context(), New(t.TempDir())
	p := Pin{ClusterID: "c1", Address: "10.0.0.1", MAC: macA, HostKey: "ssh-ed25519 AAAA"}
	must(t, s.SetPin(ctx, p))
	before, err := os.Stat(s.pinPath(p.ClusterID, p.Address))
	must(t, errors.Join(err, s.SetPin(ctx, p)))
	after, err := os.Stat(s.pinPath(p.ClusterID, p.Address))
	if must(t, err); !os.SameFile(before, after) {
		t.Error("the file was replaced")
	}
}

func TestOneProcessWinsThePermit(t *testing.T) {
	if dir := os.Getenv("CLAIM_IN"); dir != "" {
		err := New(dir).ClaimPermit(t.Context(), "c1", spec.MAC(os.Getenv("CLAIM_AS")))
		if taken, ok := errors.AsType[*PermitTakenError](err); ok {
			fmt.Println("winner", taken.MAC)
			return
		}
		must(t, err)
		fmt.Println("winner", os.Getenv("CLAIM_AS"))
		return
	}
	dir := t.TempDir()
	must(t, New(dir).GrantPermit(t.Context(), "c1"))
	reports := make([]string, 8)
	var wg sync.WaitGroup
	for i := range reports {
		wg.Go(func() {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), "CLAIM_IN="+dir, fmt.Sprintf("CLAIM_AS=52:54:00:00:00:%02x", i))
			out, _ := cmd.CombinedOutput()
			reports[i], _, _ = strings.Cut(string(out), "\n")
		})
	}
	wg.Wait()
	for _, report := range reports {
		if report != reports[0] || !strings.HasPrefix(report, "winner 52:") {
			t.Fatalf("the processes disagree: %q", reports)
		}
	}
}

func TestOneServerToADirectory(t *testing.T) {
	dir := t.TempDir()
	release, err := New(dir).Acquire()
	must(t, err)
	_, err = New(dir).Acquire()
	wantError(t, err, "already serves")
	must(t, release())
	release, err = New(dir).Acquire()
	must(t, err)
	must(t, release())
}

func TestScriptSyntaxIsRefused(t *testing.T) {
	for _, arg := range []string{
		"", "a\nshell", "a\rb", "a b", "a\tb", "a\x00", "é", "x=${net0/ip}", "||", "&&", ";", "#x", `x\`,
		"initrd=other", "ignition.config.url=http://elsewhere", strings.Repeat("x", MaxKernelArgsBytes+1),
	} {
		e := sample(macA)
		e.KernelArgs = []string{arg}
		wantError(t, e.Validate(), "kernel argument")
	}
	e := sample(macA)
	e.Release.Version, e.Ignition = "1\nshell", nil
	wantError(t, e.Validate(), "not an OS version")
	wantError(t, e.Validate(), "not JSON")
}
