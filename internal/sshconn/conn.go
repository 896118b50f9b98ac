package sshconn

import (
	"context"
	"fmt"
	"io"
	"net"
	"time"

	"golang.org/x/crypto/ssh"
)

// sshd allows ten sessions on a connection by default.
const maxSessions = 8

// Conn is a connection to one machine. It is safe for concurrent use.
type Conn struct {
	client   *ssh.Client
	hostKey  string
	sessions chan struct{}
}

func newConn(client *ssh.Client, hostKey string, silence time.Duration) *Conn {
	closed := make(chan struct{})
	go func() {
		_ = client.Wait()
		close(closed)
	}()
	go keepAlive(client, silence/6, closed)
	return &Conn{client: client, hostKey: hostKey, sessions: make(chan struct{}, maxSessions)}
}

// HostKey returns the key that the server proved, in authorized_keys form.
func (c *Conn) HostKey() string { return c.hostKey }

// Close ends the connection, with its commands and tunnels.
func (c *Conn) Close() error { return c.client.Close() }

// DialContext connects to an address as the machine sees it.
func (c *Conn) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	channel, err := c.client.DialContext(ctx, network, address)
	if err != nil {
		return nil, fmt.Errorf("connecting to %s through SSH at %s: %w", address, c.client.RemoteAddr(), err)
	}
	// An SSH channel has no deadlines, and closing it interrupts a read only once
	// the peer agrees. TLS, HTTP/2 and gRPC count on both, and a pipe has both.
	near, far := net.Pipe()
	go relay(channel, far)
	go relay(far, channel)
	return near, nil
}

func relay(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	_ = from.Close()
	_ = to.Close()
}

// keepAlive makes a living peer speak, so that impatientConn can take silence
// for death.
func keepAlive(client *ssh.Client, interval time.Duration, closed <-chan struct{}) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-closed:
			return
		case <-ticker.C:
			if _, _, err := client.SendRequest("keepalive@openssh.com", true, nil); err != nil {
				return
			}
		}
	}
}

// impatientConn closes itself when the peer has sent nothing for too long,
// which also frees a write that is stuck behind a full buffer.
type impatientConn struct {
	net.Conn
	limit time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.limit)); err != nil {
		return 0, err
	}
	n, err := c.Conn.Read(p)
	if err != nil {
		_ = c.Close()
	}
	return n, err
}
