// Package host does typed operations on a running machine, over SSH.
package host

import (
	"context"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

//go:embed scripts
var scripts embed.FS

// Host is a connection to a machine, on which commands run as root.
type Host struct {
	*sshconn.Conn
	*persist.Client
	// elevate goes before each command.
	elevate []string
}

// Connect makes one attempt to log in. An empty pin takes any host key.
func Connect(ctx context.Context, dialer *sshconn.Dialer, address, pin string) (*Host, error) {
	conn, err := dialer.Dial(ctx, address, pin)
	if err != nil {
		return nil, err
	}
	h := &Host{Conn: conn}
	if conn.User() != "root" {
		h.elevate = []string{"sudo", "-n", "--"}
	}
	h.Client = persist.NewClient(h)
	return h, nil
}

// Run runs a program as root.
func (h *Host) Run(ctx context.Context, stdin io.Reader, argv ...string) ([]byte, error) {
	return h.Conn.Run(ctx, stdin, slices.Concat(h.elevate, argv)...)
}

func script(name string) string {
	text, err := scripts.ReadFile("scripts/" + name)
	if err != nil {
		panic(err) // the names are constants
	}
	return string(text)
}

func (h *Host) runScript(ctx context.Context, name string, stdin io.Reader, args ...string) ([]byte, error) {
	return h.Run(ctx, stdin, append([]string{"bash", "-c", script(name), name}, args...)...)
}

// ReadFile returns a file's content.
func (h *Host) ReadFile(ctx context.Context, path string) ([]byte, error) {
	return h.Run(ctx, nil, "cat", "--", path)
}

// WriteFile replaces a file atomically. The content is never on a command line.
func (h *Host) WriteFile(ctx context.Context, f spec.File) error {
	return h.WriteStream(ctx, f.Path, f.Mode, strings.NewReader(f.Content), int64(len(f.Content)))
}

// WriteStream is WriteFile, for content that need not fit in memory.
func (h *Host) WriteStream(ctx context.Context, path string, mode fs.FileMode, content io.Reader, size int64) error {
	_, err := h.runScript(ctx, "write-file.sh", content, path, fmt.Sprintf("%o", mode.Perm()), strconv.FormatInt(size, 10))
	return err
}

// Checksums returns the SHA-256 of each file, by path.
func (h *Host) Checksums(ctx context.Context, paths []string) (map[string]string, error) {
	output, err := h.Run(ctx, nil, append([]string{"sha256sum", "--"}, paths...)...)
	sums := map[string]string{}
	for line := range strings.Lines(string(output)) {
		sum, path, _ := strings.Cut(strings.TrimSpace(line), "  ")
		sums[path] = sum
	}
	return sums, err
}

// Sync writes out what a hard reset would lose.
func (h *Host) Sync(ctx context.Context) error {
	_, err := h.Run(ctx, nil, "sync")
	return err
}

// Reboot restarts the machine a moment after it has returned.
func (h *Host) Reboot(ctx context.Context) error { return h.soon(ctx, "reboot") }

// PowerOff stops the machine a moment after it has returned.
func (h *Host) PowerOff(ctx context.Context) error { return h.soon(ctx, "poweroff") }

func (h *Host) soon(ctx context.Context, verb string) error {
	_, err := h.Run(ctx, nil, "systemd-run", "--quiet", "--on-active=1", "--timer-property=AccuracySec=100ms", "systemctl", verb)
	return err
}

// Systemctl gives an order, such as restart, to a unit.
func (h *Host) Systemctl(ctx context.Context, verb, unit string) error {
	_, err := h.Run(ctx, nil, "systemctl", verb, unit)
	return err
}

// StoppedUnit describes containerd or the kubelet, if one of them does not stay up.
func (h *Host) StoppedUnit(ctx context.Context) (string, error) {
	output, err := h.runScript(ctx, "stopped-unit.sh", nil)
	return strings.TrimSpace(string(output)), err
}
