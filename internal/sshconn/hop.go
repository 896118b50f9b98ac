package sshconn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
)

// SSH cannot take back a request for a channel, so the bastion holds a socket for
// a dead host until its kernel gives up, some two minutes later. Out of sockets,
// usually at 1024, sshd would report every host as unreachable.
const maxOpening = 512

// hop is a TCP connection that the bastion has made for us.
type hop struct {
	net.Conn
	bastion *bastion
	link    *Conn
	// The caller has waited since began, and the bastion was asked at asked.
	began, asked time.Time
	closed       atomic.Bool
}

func (b *bastion) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if !strings.HasPrefix(network, "tcp") {
		return nil, b.permanent(fmt.Errorf("it carries only TCP, and %s needs %s", address, network))
	}
	began := time.Now()
	for again := true; ; again = false {
		link, err := b.connect(ctx)
		if err != nil {
			return nil, err
		}
		h := &hop{bastion: b, link: link, began: began}
		if err = h.open(ctx, address); err == nil {
			return h, nil
		}
		// A connection that died while it was idle shows it only now.
		if !again || !link.Lost() || ctx.Err() != nil {
			return nil, err
		}
	}
}

func (h *hop) open(ctx context.Context, address string) error {
	b := h.bastion
	select {
	case b.opening <- struct{}{}:
	case <-ctx.Done():
		return b.passing(fmt.Errorf("it is still busy with other connections: %w", ctx.Err()))
	}
	h.asked = time.Now()
	type result struct {
		channel net.Conn
		err     error
	}
	done := make(chan result)
	go func() {
		channel, err := h.link.client.Dial("tcp", address)
		<-b.opening
		select {
		case done <- result{channel, err}:
		case <-ctx.Done():
			if err == nil {
				_ = channel.Close()
			}
		}
	}()
	var r result
	select {
	case r = <-done:
	case <-ctx.Done():
		r.err = ctx.Err()
	}
	if r.err == nil {
		h.Conn = piped(r.channel)
		return nil
	}

	refusal, refused := errors.AsType[*ssh.OpenChannelError](r.err)
	switch {
	case !refused:
		if fault := h.fault(ctx); fault != nil {
			return fault
		}
		return fmt.Errorf("dial %s from the bastion: %w", address, r.err)
	case refusal.Reason == ssh.ConnectionFailed && strings.Contains(refusal.Message, "reset by peer"):
		// A busy server can hang up before the bastion has seen the connection made.
		return fmt.Errorf("dial %s from the bastion: %w", address, syscall.ECONNRESET)
	case refusal.Reason == ssh.ConnectionFailed && strings.Contains(refusal.Message, "refused"):
		return fmt.Errorf("dial %s from the bastion: %q: %w", address, refusal.Message, syscall.ECONNREFUSED)
	case refusal.Reason == ssh.ConnectionFailed:
		return fmt.Errorf("dial %s from the bastion: %q", address, refusal.Message)
	case refusal.Reason == ssh.ResourceShortage:
		return b.passing(r.err)
	}
	return b.permanent(fmt.Errorf("it does not forward to %s; check AllowTcpForwarding and PermitOpen in its sshd_config, and the options of our key there: %w", address, r.err))
}

// fault returns a *BastionError unless the bastion is clear of a failure to reach
// the target. It must still answer, and where time ran out, it must have left
// the target at least half of it.
func (h *hop) fault(ctx context.Context) error {
	allowed := time.Since(h.began)
	if err := h.bastion.vouch(h.link); err != nil {
		return errors.Join(err, ctx.Err())
	}
	if used := max(h.asked.Sub(h.began), h.link.pulse.steadySince().Sub(h.began)); ctx.Err() != nil && used > allowed/2 {
		return h.bastion.passing(fmt.Errorf("it was too slow to tell whether anything answers behind it: %w", ctx.Err()))
	}
	return nil
}

// vouch returns a *BastionError unless the bastion answers now. It takes no
// context, because a caller's time is up just when the answer matters: a silent
// bastion and a silent machine look the same until then.
func (b *bastion) vouch(link *Conn) error {
	ctx, cancel := context.WithTimeout(context.Background(), promptAnswer)
	defer cancel()
	switch {
	case link.pulse.check(ctx):
		return nil
	case link.Lost():
		return b.passing(errors.New("the connection to it dropped"))
	}
	return b.passing(errors.New("it has stopped answering"))
}

func (h *hop) Read(p []byte) (int, error) {
	n, err := h.Conn.Read(p)
	return n, h.explain(err)
}

func (h *hop) Write(p []byte) (int, error) {
	n, err := h.Conn.Write(p)
	return n, h.explain(err)
}

func (h *hop) Close() error {
	h.closed.Store(true)
	return h.Conn.Close()
}

// explain keeps the bastion's end from passing for the target's hanging up.
func (h *hop) explain(err error) error {
	if err == nil || h.closed.Load() || errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	if fault := h.bastion.vouch(h.link); fault != nil {
		return fault
	}
	return err
}
