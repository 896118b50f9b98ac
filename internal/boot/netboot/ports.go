package netboot

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"syscall"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot/limit"
)

func (l *Listener) startHTTP() error {
	// Each of these adds to the cost of a connection. No firmware speaks multipath
	// TCP, and package limit drops a dead client before keep-alive would.
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	address := net.TCPAddr{IP: l.config.Address.AsSlice(), Port: int(l.ports.HTTP)}
	socket, err := config.Listen(l.lifetime, "tcp", address.String())
	if err != nil {
		return l.portError("TCP", l.ports.HTTP, "HTTP", err)
	}
	l.ports.HTTP = addrPort(socket.Addr()).Port()
	server, bounded := limit.HTTP(socket.(*net.TCPListener), handlers{l}.routes(), l.noisy, l.metrics.Refusals(viaHTTP))
	l.running.Go(func() {
		if err := server.Serve(bounded); !errors.Is(err, http.ErrServerClosed) {
			l.fail("HTTP", err)
		}
	})
	l.closers = append(l.closers, func() error { return limit.Stop(server) })
	return nil
}

func (l *Listener) startTFTP() error {
	return l.startUDP(&l.ports.TFTP, "TFTP", func(sock socket) { l.serveTFTP(l.lifetime, sock) })
}

func (l *Listener) startPXE() error {
	return l.startUDP(&l.ports.PXE, "proxyDHCP", func(sock socket) { l.serveDHCP(l.lifetime, sock, true) })
}

// startUDP sets port to the one that it got.
func (l *Listener) startUDP(port *uint16, use string, serve func(socket)) error {
	conn, err := listenUDP(l.config.Address, *port)
	if err != nil {
		return l.portError("UDP", *port, use, err)
	}
	*port = addrPort(conn.LocalAddr()).Port()
	sock, err := newUDPSocket(conn)
	if err != nil {
		return l.portError("UDP", *port, use, err)
	}
	l.running.Go(func() { serve(sock) })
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
