// Package host serves nodeapi over SSH. What changes a node goes to its agent. What only looks
// must work on any Linux and write nothing there, so it has small scripts of its own.
package host

import (
	"context"
	"embed"
	"io"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

//go:embed scripts
var scripts embed.FS

var _ nodeapi.Node = (*Host)(nil)

// Shell runs programs on a machine, as sshconn.Conn does.
type Shell interface {
	User() string
	Run(ctx context.Context, stdin io.Reader, argv ...string) ([]byte, error)
	Stream(ctx context.Context, stdin io.Reader, stdout io.Writer, argv ...string) error
}

// Host is a machine on which commands run as root.
type Host struct {
	root
	agent *agent
}

// New does no I/O. The agent's session ends with the connection, which the caller closes.
func New(shell Shell) *Host { return &Host{root: root{shell}, agent: newAgent(root{shell})} }

type root struct{ shell Shell }

func (r root) command(argv ...string) []string {
	if r.shell.User() == "root" {
		return argv
	}
	return slices.Concat([]string{"sudo", "-n", "--"}, argv)
}

// Run implements nodeapi.Actor.
func (h *Host) Run(ctx context.Context, program string, args ...string) ([]byte, error) {
	if program == nodeapi.AgentPath {
		if _, err := h.agent.ours(ctx); err != nil {
			return nil, err
		}
	}
	return h.run(ctx, program, args...)
}

func (r root) run(ctx context.Context, program string, args ...string) ([]byte, error) {
	return r.shell.Run(ctx, nil, append(r.command(program), args...)...)
}

func (r root) runScript(ctx context.Context, name string, stdin io.Reader, args ...string) ([]byte, error) {
	return r.shell.Run(ctx, stdin, append(r.command("bash", "-c", script(name), name), args...)...)
}

func script(name string) string {
	text, err := scripts.ReadFile("scripts/" + name)
	if err != nil {
		panic(err) // the names are constants
	}
	return string(text)
}
