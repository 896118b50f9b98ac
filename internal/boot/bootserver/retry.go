package bootserver

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	// retryWindow covers a restart by a service manager.
	retryWindow = 15 * time.Second
	firstPause  = 50 * time.Millisecond
	longPause   = 2 * time.Second
)

// outage is a run of failures to reach the server. All calls share it, so that
// a plan waits for a dead server once and not once for each node.
type outage struct {
	mu           sync.Mutex
	began, heard time.Time
}

// retry repeats attempt while it loses the server and the outage is young.
func (o *outage) retry(ctx context.Context, attempt func() error) error {
	for pause := firstPause; ; pause = min(2*pause, longPause) {
		err := attempt()
		if err == nil {
			o.end()
			return nil
		}
		if ctx.Err() != nil || !mayPass(err) || o.extend() > retryWindow {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

// extend returns the outage's age. After a long silence it is a new one.
func (o *outage) extend() time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.heard) > 4*retryWindow {
		o.began = time.Now()
	}
	o.heard = time.Now()
	return time.Since(o.began)
}

func (o *outage) end() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.heard = time.Time{}
}

// dialError is a failure to connect, as opposed to a connection that broke.
type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

// mayPass leaves out what a second try cannot mend, above all a bastion's
// refusal to let us in, which it may count against us.
func mayPass(err error) bool {
	if name, ok := errors.AsType[*net.DNSError](err); ok {
		return !name.IsNotFound
	}
	if channel, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
		return channel.Reason == ssh.ConnectionFailed
	}
	if errors.As(err, new(dialError)) {
		return errors.As(err, new(net.Error)) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrClosedPipe)
	}
	return !errors.Is(err, errOtherCertificate) && !errors.As(err, new(tls.RecordHeaderError))
}
