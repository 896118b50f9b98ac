package bootserver

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"time"
)

// DefaultAPIAddress is where a standing server's API listens unless told otherwise.
const DefaultAPIAddress = ":8443"

// stopGrace is how long API calls may run on once the server is told to stop.
const stopGrace = 10 * time.Second

// Serve runs a standing server, with its API on apiAddress, until ctx ends.
func Serve(ctx context.Context, c Config, apiAddress string, log *slog.Logger) error {
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", apiAddress)
	if err != nil {
		return fmt.Errorf("the boot server cannot open its API: %w; choose another API address", err)
	}
	return newLocal(c, log).serve(ctx, socket)
}

// serve closes the socket and the server when it returns.
func (l *local) serve(ctx context.Context, socket net.Listener) (err error) {
	defer socket.Close()
	defer func() { err = errors.Join(err, l.Close()) }()
	// Listening first takes the directory's lock, so only one process can be
	// making the token.
	listener, err := l.listen(ctx)
	if err != nil {
		return err
	}
	if err := l.Check(ctx); err != nil {
		return err
	}
	t, cert, err := loadIdentity(l.directory)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           newAPI(l, t),
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS13},
		Protocols:         new(http.Protocols),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       2 * time.Minute,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    16 << 10,
		ErrorLog:          slog.NewLogLogger(l.log.Handler(), slog.LevelWarn),
	}
	server.Protocols.SetHTTP1(true)
	stopped := make(chan error, 1)
	go func() { stopped <- server.ServeTLS(socket, "", "") }()
	l.log.InfoContext(ctx, "API listening", "address", socket.Addr().String(), "token_file", filepath.Join(l.directory, tokenFile))

	select {
	case <-ctx.Done():
		l.log.InfoContext(ctx, "stopping")
	case err = <-listener.Failed():
	case err = <-stopped:
		err = fmt.Errorf("serving the API: %w", err)
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		err = errors.Join(err, server.Close())
	}
	return err
}
