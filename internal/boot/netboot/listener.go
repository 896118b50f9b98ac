package netboot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"sync"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot/limit"
)

// Ports are a listener's ports. Zero picks a free one, except for DHCP.
type Ports struct{ DHCP, PXE, TFTP, HTTP uint16 }

// StandardPorts are the ports that firmware expects, with one for HTTP.
func StandardPorts(http uint16) Ports { return Ports{DHCP: 67, PXE: 4011, TFTP: 69, HTTP: http} }

// Config says where to listen.
type Config struct {
	// Address is the IPv4 address to listen on and advertise. The zero value
	// means all of them, advertising the one that faces each client.
	Address netip.Addr
	Ports   Ports
	// IPXEDirectories are searched in order, for each loader that is not in Loaders.
	IPXEDirectories []string
	Loaders         map[Firmware][]byte
	// DisableDHCP leaves the DHCP and PXE ports alone.
	DisableDHCP bool
	DisableTFTP bool
}

// Listener is a server with open ports.
type Listener struct {
	*Server
	config  Config
	ports   Ports
	loaders map[string][]byte

	// lifetime ends when Close begins, and transfers when its grace is over.
	lifetime, transfers context.Context
	cancel, cutOff      context.CancelFunc

	running sync.WaitGroup
	closers []func() error
	failed  chan error

	mu      sync.Mutex
	offered map[string]Source
}

// Listen opens every port or none, and serves until Close, whatever becomes of
// ctx.
func (s *Server) Listen(ctx context.Context, c Config) (*Listener, error) {
	if runtime.GOOS == "windows" && !c.DisableDHCP && !c.Address.IsValid() {
		return nil, errors.New("on Windows the boot server cannot tell which interface a request came in on: set its address")
	}
	loaders, err := readLoaders(c)
	// A site that has its own TFTP server has its own loaders.
	if err != nil && !c.DisableTFTP {
		return nil, err
	}
	l := &Listener{
		Server: s, config: c, ports: c.Ports, loaders: loaders,
		failed: make(chan error, 1), offered: map[string]Source{},
	}
	l.lifetime, l.cancel = context.WithCancel(context.WithoutCancel(ctx))
	l.transfers, l.cutOff = context.WithCancel(context.WithoutCancel(ctx))
	// In this order, nothing is advertised before it can be fetched.
	starts := []func() error{l.startHTTP}
	if !c.DisableTFTP {
		starts = append(starts, l.startTFTP)
	}
	if !c.DisableDHCP {
		starts = append(starts, l.startPXE, l.startDHCP)
	}
	for _, start := range starts {
		if err := start(); err != nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	s.log.InfoContext(ctx, "boot server listening", "address", l.host(), "http_port", l.ports.HTTP, "proxy_dhcp", !c.DisableDHCP, "status", l.URL()+StatusPath)
	return l, nil
}

// Ports returns the ports in use.
func (l *Listener) Ports() Ports { return l.ports }

// URL is where this host reaches the HTTP port.
func (l *Listener) URL() string {
	return baseURL(netip.AddrPortFrom(cmp.Or(l.config.Address, netip.AddrFrom4([4]byte{127, 0, 0, 1})), l.ports.HTTP))
}

// Failed delivers the error if the listener stops serving by itself.
func (l *Listener) Failed() <-chan error { return l.failed }

func (l *Listener) fail(use string, err error) {
	l.log.ErrorContext(l.lifetime, "a port stopped serving", "use", use, "error", err)
	select {
	case l.failed <- fmt.Errorf("serving %s: %w", use, err):
	default:
	}
}

// Close stops answering on all ports at once, and gives transfers a few seconds
// to finish.
func (l *Listener) Close() error {
	l.cancel()
	defer l.cutOff()
	defer time.AfterFunc(limit.StopGrace, l.cutOff).Stop()
	errs := make([]error, len(l.closers))
	for i, closer := range l.closers {
		l.running.Go(func() { errs[i] = closer() })
	}
	l.closers = nil
	l.running.Wait()
	return errors.Join(errs...)
}
