package bootserver

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot/limit"
)

// DefaultAPIAddress is where a standing server's API listens unless told otherwise.
const DefaultAPIAddress = ":8443"

// Serve runs a standing server, with its API on apiAddress, until ctx ends.
func Serve(ctx context.Context, c Config, apiAddress string, log *slog.Logger) error {
	l := newLocal(c, log)
	l.scrubs = true
	// The directory comes first: to a second server, a port in use is only a symptom.
	if err := l.Listen(ctx); err != nil {
		return err
	}
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", apiAddress)
	if err != nil {
		return errors.Join(fmt.Errorf("the boot server cannot open its API: %w; choose another API address", err), l.Close())
	}
	return l.serve(ctx, socket.(*net.TCPListener))
}

// serve closes the socket and the server when it returns.
func (l *local) serve(ctx context.Context, socket *net.TCPListener) (err error) {
	defer socket.Close()
	defer func() { err = errors.Join(err, l.Close()) }()
	// Listening first takes the directory's lock, so only one process can be
	// making the token.
	listener, err := l.listen(ctx)
	if err != nil {
		return err
	}
	if _, err := l.List(ctx); err != nil {
		return err
	}
	if err := l.Health(ctx); err != nil {
		l.log.WarnContext(ctx, "starting in spite of a fault", "error", err)
	}
	t, cert, err := loadIdentity(l.directory)
	if err != nil {
		return err
	}
	noisy := limit.Log(l.log)
	server, bounded := limit.HTTP(socket, newAPI(l, t, noisy), noisy, l.server.Metrics().Refusals(netboot.ViaAPI))
	server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS13}
	stopped := make(chan error, 1)
	go func() { stopped <- server.ServeTLS(bounded, "", "") }()
	l.log.InfoContext(ctx, "API listening", "address", socket.Addr().String(), "token_file", filepath.Join(l.directory, tokenFile))

	select {
	case <-ctx.Done():
		l.log.InfoContext(ctx, "stopping")
	case err = <-listener.Failed():
	case err = <-stopped:
		err = fmt.Errorf("serving the API: %w", err)
	}
	return errors.Join(err, limit.Stop(server))
}
