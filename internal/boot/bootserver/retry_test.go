package bootserver

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ssh"
)

var errRefused = &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}

// tunnel connects through a pipe, as a bastion does, and drops the connection
// after this many bytes from the server.
func tunnel(address string, bytes int64) (net.Conn, error) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	go func() { _, _ = io.Copy(server, far); server.Close() }()
	go func() { _, _ = io.CopyN(far, server, bytes); far.Close() }()
	return near, nil
}

func TestCallsGoThroughADialerThatDropsConnections(t *testing.T) {
	s, e := stand(t, t.TempDir(), "127.0.0.1:0"), newOrigin(t).entry()
	e.Ignition = []byte(`"` + strings.Repeat("x", 100<<10) + `"`)
	must(t, s.Publish(t.Context(), e))
	var dials atomic.Int32
	client, err := Remote("boot.invalid:8443", s.token, func(_ context.Context, _, address string) (net.Conn, error) {
		if address != "boot.invalid:8443" {
			t.Errorf("it dialled %s", address)
		}
		// In the handshake, in the answer, and never.
		return tunnel(strings.TrimPrefix(s.url, "https://"), []int64{100, 50 << 10, 1 << 30}[min(dials.Add(1)-1, 2)])
	})
	must(t, err)
	defer client.Close()
	got, err := client.Entry(t.Context(), macA)
	if must(t, err); len(got.Ignition) != len(e.Ignition) || dials.Load() != 3 {
		t.Errorf("got %d bytes after %d dials", len(got.Ignition), dials.Load())
	}
	checkTrust(t, client)
}

func TestACallWaitsForARestartingServer(t *testing.T) {
	directory := t.TempDir()
	first := stand(t, directory, "127.0.0.1:0")
	first.stop()
	refused, done := make(chan struct{}), make(chan error, 1)
	tell := sync.OnceFunc(func() { close(refused) })
	client, err := Remote(first.url, first.token, func(ctx context.Context, network, address string) (net.Conn, error) {
		defer tell()
		return new(net.Dialer).DialContext(ctx, network, address)
	})
	must(t, err)
	defer client.Close()
	go func() { done <- client.GrantPermit(t.Context(), "c1") }()
	<-refused
	second := stand(t, directory, strings.TrimPrefix(first.url, "https://"))
	must(t, <-done)
	must(t, second.ClaimPermit(t.Context(), "c1", macA))
}

func TestADeadServerIsWaitedForOnceAndARefusalNever(t *testing.T) {
	for _, c := range []struct {
		err   error
		waits bool
	}{
		{errRefused, true},
		{io.EOF, true},
		{&ssh.OpenChannelError{Reason: ssh.ConnectionFailed}, true},
		{&ssh.OpenChannelError{Reason: ssh.Prohibited}, false},
		{&net.DNSError{IsNotFound: true}, false},
		{errors.New("the bastion refused the key"), false},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, err := Remote("boot.invalid", token{strings.Repeat("S", 26), sum("")}.encode(),
				func(context.Context, string, string) (net.Conn, error) { return nil, c.err })
			must(t, err)
			wantWait := func(want bool) {
				t.Helper()
				began := time.Now()
				wantIs(t, client.DropPermit(t.Context(), "c1"), c.err)
				if waited := time.Since(began); (waited > 0) != want || waited > retryWindow+longPause {
					t.Errorf("%v: it waited %s", c.err, waited)
				}
			}
			wantWait(c.waits)
			wantWait(false)
			time.Sleep(time.Hour)
			wantWait(c.waits)
		})
	}
}
