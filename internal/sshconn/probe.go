package sshconn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"
	"time"
)

const (
	// maxProbes leaves half of the bastion's sockets to logins, which somebody waits for.
	maxProbes = maxOpening / 2
	// probeLinger outlasts the bastion's own attempt to reach a dead host.
	probeLinger = 150 * time.Second
)

// Probe waits for any sign of life from a machine's SSH port, and sends nothing.
// It uses no key, so many can run at once without a queue at the agent.
// The error is that which Dial would give. A *BastionError says nothing about the machine.
func (d *Dialer) Probe(ctx context.Context, address string) (err error) {
	if b := d.bastion; b != nil {
		if b.probes.Add(1) > maxProbes {
			b.probes.Add(-1)
			return b.passing(errors.New("it is still busy with other connections"))
		}
		defer func() {
			var linger time.Duration
			if ctx.Err() != nil {
				linger = probeLinger
			}
			time.AfterFunc(linger, func() { b.probes.Add(-1) })
		}()
	}

	target := net.JoinHostPort(address, strconv.Itoa(d.port))
	tcp, err := d.DialContext(ctx, "tcp", target)
	switch {
	case IsBastionError(err):
		return err
	case errors.Is(err, syscall.ECONNRESET):
		return nil
	case err != nil:
		return fmt.Errorf("connecting to SSH: %w", err)
	}
	defer tcp.Close()

	// A server speaks first, unless it is hung. One that hangs up is alive too.
	stop := context.AfterFunc(ctx, func() { _ = tcp.Close() })
	if _, _ = tcp.Read(make([]byte, 1)); stop() {
		return nil
	}
	if h, ok := tcp.(*hop); ok {
		if fault := h.fault(ctx); fault != nil {
			return fault
		}
	}
	return fmt.Errorf("SSH handshake with %s: %w", target, ctx.Err())
}
