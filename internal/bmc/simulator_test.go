package bmc

import (
	"errors"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

var admin = Credentials{Username: "admin", Password: "sixteen-bytes-pw"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
	for _, noise := range []string{"\n", "provider:", "err:"} {
		if strings.Contains(err.Error(), noise) {
			t.Errorf("error %q has a library's %q in it", err, noise)
		}
	}
}

// logOf collects the warnings of c.
func logOf(c *Controller) *strings.Builder {
	var log strings.Builder
	c.log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	return &log
}

// wantWarning wants none if part is empty.
func wantWarning(t *testing.T, log *strings.Builder, part string) {
	t.Helper()
	if !strings.Contains(log.String(), part) || part == "" && log.Len() > 0 {
		t.Errorf("the warnings are %q, want %q", log, part)
	}
}

// wantBootWarning wants none if part is empty.
func wantBootWarning(t *testing.T, c *Controller, part string) {
	t.Helper()
	if got := c.BootWarning(); !strings.Contains(got, part) || part == "" && got != "" {
		t.Errorf("the boot warning is %q, want %q", got, part)
	}
}

func controllerAt(t *testing.T, address, bootMode string, login Credentials) *Controller {
	t.Helper()
	c, err := New(spec.BMC{URL: "ipmi://" + address, BootMode: bootMode}, login, nil)
	must(t, err)
	c.timing.poll, c.timing.backOff = time.Millisecond, time.Millisecond
	return c
}

// simulator is an ipmi_sim whose chassis is testdata/chassis.
type simulator struct{ dir, address string }

func startSimulator(t *testing.T, power string, faults ...string) simulator {
	t.Helper()
	program := testenv.Tool(t, "ipmi_sim")
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	s := simulator{dir: t.TempDir(), address: socket.LocalAddr().String()}
	_, port, _ := net.SplitHostPort(s.address)

	must(t, os.CopyFS(s.dir, os.DirFS("testdata")))
	files := map[string]string{
		"lan.conf": strings.ReplaceAll(s.read(t, "lan.conf"), "$PORT", port),
		"power":    power, "boot": "default", "calls": "",
	}
	for _, fault := range faults {
		files[fault] = ""
	}
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(s.dir, name), []byte(content+"\n"), 0o600))
	}

	cmd := exec.Command(program, "-c", "lan.conf", "-f", "bmc.emu", "-s", ".", "-n")
	cmd.Dir = s.dir
	must(t, socket.Close())
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	probe := controllerAt(t, s.address, "uefi", admin)
	for range 500 {
		if err = probe.inSession(t.Context(), func(session) error { return nil }); !errors.Is(err, ErrUnreachable) {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	must(t, err)
	return s
}

func (s simulator) read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	must(t, err)
	return strings.TrimSpace(string(data))
}

// want checks the power and every change that the BMC was asked to make.
func (s simulator) want(t *testing.T, power string, calls ...string) {
	t.Helper()
	got := strings.FieldsFunc(s.read(t, "calls"), func(r rune) bool { return r == '\n' })
	if !slices.Equal(got, calls) {
		t.Errorf("the BMC was told %q, want %q", got, calls)
	}
	if got := s.read(t, "power"); got != power {
		t.Errorf("power is %s, want %s", got, power)
	}
}
