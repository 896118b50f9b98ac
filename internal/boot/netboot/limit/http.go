package limit

import (
	"context"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"
)

// StopGrace is how long requests may run on once a server is told to stop.
const StopGrace = 10 * time.Second

const (
	// requestTimeout is for a TLS handshake, for a request, and for each read
	// of a body that ReadBody takes.
	requestTimeout = 10 * time.Second
	// stallTimeout is how long a client may take no byte of an answer.
	stallTimeout   = 20 * time.Second
	idleTimeout    = time.Minute
	maxHeaderBytes = 16 << 10

	maxConnections = 2048
	// maxClientConnections allows for a bastion, or a rack behind NAT.
	maxClientConnections = 256
)

// HTTP returns a server, and the socket for it to serve. Between them they
// bound everything but the time of an answer that is moving. The log should
// come from Log, and refused is called for each connection that is turned away.
func HTTP(socket *net.TCPListener, handler http.Handler, logger *slog.Logger, refused func()) (*http.Server, net.Listener) {
	server := &http.Server{
		Handler:        handler,
		Protocols:      new(http.Protocols),
		ReadTimeout:    requestTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       log.New(errorLog{logger}, "", 0),
	}
	// With HTTP/2, one connection could carry any number of requests.
	server.Protocols.SetHTTP1(true)
	return server, listener{socket, NewSlots(maxConnections, maxClientConnections), stallTimeout, func(client netip.Addr) {
		logger.Warn("refused a connection: too many are open", "client", client, "address", socket.Addr().String())
		refused()
	}}
}

// Stop lets requests finish, and cuts off those that outlast StopGrace.
func Stop(server *http.Server) error {
	ctx, cancel := context.WithTimeout(context.Background(), StopGrace)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		return server.Close()
	}
	return nil
}

// ReadBody reads a trusted client's body for as long as it keeps coming. One
// that is too large gives an *http.MaxBytesError.
func ReadBody(w http.ResponseWriter, r *http.Request, maxBytes int64) ([]byte, error) {
	if r.ContentLength > maxBytes {
		return nil, &http.MaxBytesError{Limit: maxBytes}
	}
	return io.ReadAll(movingBody{http.MaxBytesReader(w, r.Body, maxBytes), http.NewResponseController(w)})
}

// movingBody leaves no deadline behind: net/http lifts it at the body's end.
type movingBody struct {
	body    io.Reader
	control *http.ResponseController
}

func (b movingBody) Read(p []byte) (int, error) {
	if err := b.control.SetReadDeadline(time.Now().Add(requestTimeout)); err != nil {
		return 0, err
	}
	return b.body.Read(p)
}

// errorLog gives net/http's complaints one message, by which Log counts them.
type errorLog struct{ log *slog.Logger }

func (e errorLog) Write(line []byte) (int, error) {
	e.log.Warn("an HTTP connection failed", "error", strings.TrimSpace(string(line)))
	return len(line), nil
}
