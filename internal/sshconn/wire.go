package sshconn

import (
	"net"
	"sync"
	"time"
)

// wire is what an SSH connection runs over. It closes itself when the peer has
// sent nothing for too long, which also frees a write that is stuck behind a
// full buffer. It keeps what broke it, since the library's errors do not tell a
// broken connection from a refusal.
type wire struct {
	net.Conn
	silence time.Duration

	mu     sync.Mutex
	closed bool
	broken error
}

func (w *wire) Read(p []byte) (n int, err error) {
	if err = w.SetReadDeadline(time.Now().Add(w.silence)); err == nil {
		n, err = w.Conn.Read(p)
	}
	if err != nil {
		_ = w.end(err)
	}
	return n, err
}

func (w *wire) Write(p []byte) (int, error) {
	n, err := w.Conn.Write(p)
	if err != nil {
		_ = w.end(err)
	}
	return n, err
}

func (w *wire) Close() error { return w.end(nil) }

func (w *wire) end(cause error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil
	}
	w.closed, w.broken = true, cause
	return w.Conn.Close()
}

// failure is nil while the wire works, and if we were the first to close it.
func (w *wire) failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.broken
}

func (w *wire) ended() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.closed
}
