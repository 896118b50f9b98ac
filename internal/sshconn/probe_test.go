package sshconn

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
	"time"
)

func TestAProbeTellsSilenceFromAnySignOfLife(t *testing.T) {
	behind, _ := behindBastion(t, Config{})
	for name, d := range map[string]*Dialer{"directly": newDialer(t, Config{}), "behind a bastion": behind} {
		t.Run(name, func(t *testing.T) {
			d.port = startServer(t).config.Port
			check(t, d.Probe(t.Context(), "127.0.0.1"))

			d.port = listen(t, new(sync.WaitGroup), func(conn net.Conn) { _ = conn.Close() })
			check(t, d.Probe(t.Context(), "127.0.0.1"))

			d.port = freePort(t)
			wantDeadMachine(t, d.Probe(t.Context(), "127.0.0.1"))

			ctx, cancel := context.WithCancel(t.Context())
			d.port = listen(t, new(sync.WaitGroup), func(conn net.Conn) {
				time.AfterFunc(time.Second, cancel)
				_, _ = io.Copy(io.Discard, conn)
			})
			wantDeadMachine(t, d.Probe(ctx, "127.0.0.1"))
		})
	}
}

func TestAProbeBlamesABastionThatHasStoppedAnswering(t *testing.T) {
	d, p := behindBastion(t, Config{})
	ctx, cancel := context.WithCancel(t.Context())
	d.port = listen(t, new(sync.WaitGroup), func(conn net.Conn) {
		p.stall(t)
		cancel()
		_, _ = io.Copy(io.Discard, conn)
	})
	wantBastionError(t, d.Probe(ctx, "127.0.0.1"), false, "stopped answering")
}

func TestProbesThatWereGivenUpLeaveTheBastionRoomForLogins(t *testing.T) {
	d, asked := slowBastion(t)
	ctx, cancel := context.WithCancel(t.Context())
	var probes sync.WaitGroup
	for range maxProbes {
		probes.Go(func() { _ = d.Probe(ctx, "192.0.2.1") })
		<-asked
	}
	cancel()
	probes.Wait()
	wantBastionError(t, d.Probe(t.Context(), "192.0.2.1"), false, "busy")

	go func() { _, _ = d.Dial(t.Context(), "192.0.2.1", "") }()
	<-asked
}
