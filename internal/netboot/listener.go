package netboot

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/flatcar"
)

// stopGrace is how long Close lets downloads run on.
const stopGrace = 10 * time.Second

// Ports are a listener's ports. Zero picks a free one, except for DHCP.
type Ports struct{ DHCP, PXE, TFTP, HTTP uint16 }

// StandardPorts are the ports that firmware expects, with one for HTTP.
func StandardPorts(http uint16) Ports { return Ports{DHCP: 67, PXE: 4011, TFTP: 69, HTTP: http} }

// Config says where to listen.
type Config struct {
	// Address is the IPv4 address to listen on and advertise. The zero value
	// means all of them, advertising the one that faces each client.
	Address       netip.Addr
	Ports         Ports
	IPXEDirectory string
	// DisableDHCP leaves the DHCP and PXE ports alone.
	DisableDHCP bool
}

// Listener is a server with open ports.
type Listener struct {
	*Server
	config  Config
	ports   Ports
	loaders map[string][]byte

	lifetime context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
	closers  []func() error
	failed   chan error

	mu      sync.Mutex
	offered map[string]flatcar.File
}

// Listen opens every port or none, and serves until Close, whatever becomes of
// ctx.
func (s *Server) Listen(ctx context.Context, c Config) (*Listener, error) {
	if runtime.GOOS == "windows" && !c.DisableDHCP && !c.Address.IsValid() {
		return nil, errors.New("on Windows the boot server cannot tell which interface a request came in on: set its address")
	}
	loaders, err := readLoaders(c.IPXEDirectory)
	if err != nil {
		return nil, err
	}
	l := &Listener{
		Server: s, config: c, ports: c.Ports, loaders: loaders,
		failed: make(chan error, 1), offered: map[string]flatcar.File{},
	}
	l.lifetime, l.cancel = context.WithCancel(context.WithoutCancel(ctx))
	// In this order, nothing is advertised before it can be fetched.
	starts := []func() error{l.startHTTP, l.startTFTP}
	if !c.DisableDHCP {
		starts = append(starts, l.startPXE, l.startDHCP)
	}
	for _, start := range starts {
		if err := start(); err != nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	s.log.InfoContext(ctx, "boot server listening", "address", l.host(), "http_port", l.ports.HTTP, "proxy_dhcp", !c.DisableDHCP)
	return l, nil
}

// Ports returns the ports in use.
func (l *Listener) Ports() Ports { return l.ports }

// Failed delivers the error if the listener stops serving by itself.
func (l *Listener) Failed() <-chan error { return l.failed }

// Close stops answering, and gives transfers a few seconds to finish.
func (l *Listener) Close() error {
	l.cancel()
	var errs []error
	for _, closer := range slices.Backward(l.closers) {
		errs = append(errs, closer())
	}
	l.closers = nil
	l.running.Wait()
	return errors.Join(errs...)
}

func (l *Listener) startHTTP() error {
	socket, err := net.ListenTCP("tcp", &net.TCPAddr{IP: l.config.Address.AsSlice(), Port: int(l.ports.HTTP)})
	if err != nil {
		return l.portError("TCP", l.ports.HTTP, "HTTP", err)
	}
	l.ports.HTTP = addrPort(socket.Addr()).Port()
	server := &http.Server{
		Handler:           l.routes(),
		ReadHeaderTimeout: 15 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    16 << 10,
		ErrorLog:          slog.NewLogLogger(l.log.Handler(), slog.LevelWarn),
	}
	l.running.Go(func() {
		if err := server.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
			l.log.ErrorContext(l.lifetime, "the HTTP server stopped", "error", err)
			l.failed <- fmt.Errorf("serving HTTP: %w", err)
		}
	})
	l.closers = append(l.closers, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), stopGrace)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			return server.Close()
		}
		return nil
	})
	return nil
}

func (l *Listener) startTFTP() error {
	conn, err := listenUDP(l.config.Address, l.ports.TFTP)
	if err != nil {
		return l.portError("UDP", l.ports.TFTP, "TFTP", err)
	}
	l.ports.TFTP = addrPort(conn.LocalAddr()).Port()
	server := l.newTFTP(l.lifetime)
	l.running.Go(func() {
		// Shutdown closes the socket only if Serve has begun by then.
		defer conn.Close()
		if err := server.Serve(conn); err != nil {
			l.log.ErrorContext(l.lifetime, "the TFTP server stopped", "error", err)
		}
	})
	l.closers = append(l.closers, func() error { server.Shutdown(); return nil })
	return nil
}

func (l *Listener) startPXE() error {
	conn, err := listenUDP(l.config.Address, l.ports.PXE)
	if err != nil {
		return l.portError("UDP", l.ports.PXE, "proxyDHCP", err)
	}
	l.ports.PXE = addrPort(conn.LocalAddr()).Port()
	sock, err := newUDPSocket(conn)
	if err != nil {
		return l.portError("UDP", l.ports.PXE, "proxyDHCP", err)
	}
	l.running.Go(func() { l.serveDHCP(l.lifetime, sock, true) })
	l.closers = append(l.closers, sock.Close)
	return nil
}

func (l *Listener) startDHCP() error {
	sock, err := listenDHCP(l.ports.DHCP)
	if err != nil {
		return l.portError("UDP", l.ports.DHCP, "proxyDHCP", err)
	}
	l.running.Go(func() { l.serveDHCP(l.lifetime, sock, false) })
	l.closers = append(l.closers, sock.Close)
	return nil
}

func (l *Listener) host() string {
	if l.config.Address.IsValid() {
		return l.config.Address.String()
	}
	return "all addresses"
}

func (l *Listener) portError(protocol string, port uint16, use string, err error) error {
	var remedy string
	switch {
	case errors.Is(err, os.ErrPermission):
		remedy = "; run as root, give the program CAP_NET_BIND_SERVICE and CAP_NET_RAW, or use a standing boot server"
	case errors.Is(err, syscall.EADDRINUSE) && use == "HTTP":
		remedy = "; stop the program that has the port, or choose another HTTP port"
	case errors.Is(err, syscall.EADDRINUSE):
		remedy = "; firmware knows no other port, so stop the program that has it or, if that is a standing boot server, give the provider its URL and token"
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		remedy = "; the boot server's address must be one of this host's"
	}
	return fmt.Errorf("the boot server cannot open %s port %d (%s) on %s: %w%s", protocol, port, use, l.host(), err, remedy)
}
