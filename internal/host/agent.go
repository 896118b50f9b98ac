package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/packed"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

// agent keeps a session with the node's agent, and puts this provider's there when it must.
type agent struct {
	root
	// turn guards the rest, and can be waited for with a context.
	turn    chan struct{}
	session *session
	// isOurs is true once the session's program is known to be this provider's.
	isOurs bool
	// isAbsent spares each further look an attempt to start one.
	isAbsent bool
}

func newAgent(r root) *agent { return &agent{root: r, turn: make(chan struct{}, 1)} }

func (a *agent) inTurn(ctx context.Context, work func() error) (*session, error) {
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if a.session != nil && a.session.hasEnded() {
		a.session, a.isOurs = nil, false
	}
	err := work()
	return a.session, err
}

// present writes nothing. It returns nil if the node has no agent of this revision.
func (a *agent) present(ctx context.Context) (*session, error) {
	return a.inTurn(ctx, func() error {
		if a.session != nil || a.isAbsent {
			return nil
		}
		_, err := a.start(ctx)
		a.isAbsent = a.session == nil && err == nil
		return err
	})
}

// start returns the revision of the node's agent, or 0 if it has none that runs.
func (a *agent) start(ctx context.Context) (revision int, err error) {
	s, hello, err := startSession(ctx, a.root)
	switch {
	case errors.As(err, new(*sshconn.ExitError)):
		return 0, nil
	case err != nil:
		return 0, err
	case hello.Revision == nodeapi.Revision:
		a.session = s
	default:
		s.close()
	}
	return hello.Revision, nil
}

// ours replaces any other agent but a newer one.
func (a *agent) ours(ctx context.Context) (*session, error) {
	return a.inTurn(ctx, func() error {
		if a.isOurs {
			return nil
		}
		if a.session == nil {
			if revision, err := a.start(ctx); err != nil {
				return err
			} else if revision > nodeapi.Revision {
				return fmt.Errorf("the node's agent has revision %d, and this provider knows only revision %d; upgrade the provider", revision, nodeapi.Revision)
			}
		}
		if a.session != nil {
			digest, err := call[string](ctx, a.session, nodeapi.DigestQuery{})
			if a.isOurs = err == nil && packed.Has(digest); a.isOurs || err != nil {
				return err
			}
			a.session.close()
			a.session = nil
		}
		if err := a.push(ctx); err != nil {
			return fmt.Errorf("giving the node its agent, at %s: %w", nodeapi.AgentPath, err)
		}
		return nil
	})
}

func (a *agent) push(ctx context.Context) error {
	machine, err := a.shell.Run(ctx, nil, "uname", "-m")
	if err != nil {
		return err
	}
	program, err := packed.For(strings.TrimSpace(string(machine)))
	if err != nil {
		return err
	}
	if _, err := a.runScript(ctx, "push-agent.sh", bytes.NewReader(program.Gzip), nodeapi.AgentPath, program.SHA256); err != nil {
		return err
	}
	a.session, _, err = startSession(ctx, a.root)
	a.isOurs, a.isAbsent = err == nil, false
	return err
}

// ask is for what may change the node.
func ask[Answer, Message any](ctx context.Context, a *agent, message Message) (answer Answer, err error) {
	s, err := a.ours(ctx)
	if err != nil {
		return answer, err
	}
	return call[Answer](ctx, s, message)
}
