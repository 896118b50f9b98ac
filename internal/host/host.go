// Package host serves nodeapi by running scripts over SSH.
package host

import (
	"context"
	"embed"
	"io"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

//go:embed scripts
var scripts embed.FS

var _ nodeapi.Node = (*Host)(nil)

// Host is a machine on which commands run as root.
type Host struct {
	shell
	partition *persist.Client
}

// New does no I/O. The caller closes the connection.
func New(conn *sshconn.Conn) *Host {
	return &Host{shell: shell{conn}, partition: persist.NewClient(shell{conn})}
}

type shell struct{ conn *sshconn.Conn }

// Run runs a command as root.
func (s shell) Run(ctx context.Context, stdin io.Reader, argv ...string) ([]byte, error) {
	if s.conn.User() != "root" {
		argv = slices.Concat([]string{"sudo", "-n", "--"}, argv)
	}
	return s.conn.Run(ctx, stdin, argv...)
}

func (s shell) runScript(ctx context.Context, name string, stdin io.Reader, args ...string) ([]byte, error) {
	return s.Run(ctx, stdin, append([]string{"bash", "-c", script(name), name}, args...)...)
}

func script(name string) string {
	text, err := scripts.ReadFile("scripts/" + name)
	if err != nil {
		panic(err) // the names are constants
	}
	return string(text)
}

// Run implements nodeapi.Actor.
func (h *Host) Run(ctx context.Context, program string, args ...string) ([]byte, error) {
	return h.shell.Run(ctx, nil, append([]string{program}, args...)...)
}

// Claim implements nodeapi.Actor.
func (h *Host) Claim(ctx context.Context, r nodeapi.Record, consent spec.Consent) (nodeapi.Claimed, error) {
	return h.partition.Claim(ctx, r, consent)
}

// Status implements nodeapi.Reader.
func (h *Host) Status(ctx context.Context) (nodeapi.Status, error) { return h.partition.Status(ctx) }

// Record implements nodeapi.Reader.
func (h *Host) Record(ctx context.Context) (*nodeapi.Record, error) { return h.partition.Record(ctx) }

// ReadFile implements nodeapi.Reader.
func (h *Host) ReadFile(ctx context.Context, path string) ([]byte, error) {
	return h.Run(ctx, "cat", "--", path)
}

// Checksums implements nodeapi.Reader.
func (h *Host) Checksums(ctx context.Context, paths []string) (map[string]string, error) {
	output, err := h.Run(ctx, "sha256sum", append([]string{"--"}, paths...)...)
	sums := map[string]string{}
	for line := range strings.Lines(string(output)) {
		sum, path, _ := strings.Cut(strings.TrimSpace(line), "  ")
		sums[path] = sum
	}
	return sums, err
}

// StoppedUnit implements nodeapi.Reader.
func (h *Host) StoppedUnit(ctx context.Context) (string, error) {
	output, err := h.runScript(ctx, "stopped-unit.sh", nil)
	return strings.TrimSpace(string(output)), err
}
