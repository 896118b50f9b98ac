package sshconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

func TestHTTP2WorksThroughATunnel(t *testing.T) {
	conn := startServer(t).connect(t)
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	web.EnableHTTP2 = true
	web.StartTLS()
	defer web.Close()
	web.Client().Transport.(*http.Transport).DialContext = conn.DialContext

	sent := strings.Repeat("0123456789", 500_000)
	response, err := web.Client().Post(web.URL, "text/plain", strings.NewReader(sent))
	check(t, err)
	defer response.Body.Close()
	if got := must(io.ReadAll(response.Body))(t); response.ProtoMajor != 2 || string(got) != sent {
		t.Errorf("got %d of %d bytes over %s", len(got), len(sent), response.Proto)
	}
}

func TestGRPCWorksThroughATunnel(t *testing.T) {
	conn := startServer(t).connect(t)
	service := grpc.NewServer()
	healthpb.RegisterHealthServer(service, health.NewServer())
	web := httptest.NewUnstartedServer(service)
	web.EnableHTTP2 = true
	web.StartTLS()
	defer web.Close()

	client := must(grpc.NewClient("passthrough:///"+web.Listener.Addr().String(),
		grpc.WithTransportCredentials(credentials.NewTLS(web.Client().Transport.(*http.Transport).TLSClientConfig)),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			return conn.DialContext(ctx, "tcp", address)
		})))(t)
	defer client.Close()
	answer := must(healthpb.NewHealthClient(client).Check(t.Context(), &healthpb.HealthCheckRequest{}))(t)
	if answer.Status != healthpb.HealthCheckResponse_SERVING {
		t.Errorf("got %v", answer)
	}
}

func TestATunnelHasDeadlinesAndDeliversLastWords(t *testing.T) {
	conn := startServer(t).connect(t)
	port := listen(t, new(sync.WaitGroup), func(c net.Conn) { _, _ = io.CopyN(c, c, 3) })
	tunnel := must(conn.DialContext(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", port)))(t)
	defer tunnel.Close()

	check(t, tunnel.SetDeadline(time.Now().Add(time.Millisecond)))
	if _, err := tunnel.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	check(t, tunnel.SetDeadline(time.Time{}))
	must(io.WriteString(tunnel, "bye"))(t)
	if got := must(io.ReadAll(tunnel))(t); string(got) != "bye" {
		t.Errorf("got %q", got)
	}
}

// cable drops everything once it is cut, as when a machine loses power.
type cable struct {
	io.Writer
	cut *atomic.Bool
}

func (c cable) Write(p []byte) (int, error) {
	if c.cut.Load() {
		return len(p), nil
	}
	return c.Writer.Write(p)
}

func TestKeepalivesTellAQuietPeerFromADeadOne(t *testing.T) {
	s := startServer(t)
	var cut atomic.Bool
	config := s.config
	config.Port = listen(t, new(sync.WaitGroup), func(client net.Conn) {
		server, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", s.config.Port))
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(cable{client, &cut}, server) }()
		_, _ = io.Copy(cable{server, &cut}, client)
	})
	d := must(NewDialer(config))(t)
	d.silence = 3 * time.Second
	conn := must(dial(t, d, s.host.public))(t)

	must(conn.Run(t.Context(), nil, "sleep", "4"))(t)
	cut.Store(true)
	_, err := conn.Run(t.Context(), nil, "true")
	if _, exited := errors.AsType[*ExitError](err); err == nil || exited {
		t.Errorf("got %v", err)
	}
}
