package sshconn

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// proxy stands before a server, and fails as a network does.
type proxy struct {
	accepted atomic.Int32
	// resets is how many of the next connections are reset.
	resets  atomic.Int32
	stalled sync.RWMutex

	mu    sync.Mutex
	conns []net.Conn
}

// startProxy takes the server's port, and leaves its own in its place.
func startProxy(t *testing.T, port *int) *proxy {
	p, target := &proxy{}, local(*port)
	*port = listen(t, new(sync.WaitGroup), func(client net.Conn) {
		if p.accepted.Add(1); p.resets.Add(-1) >= 0 {
			_ = client.(*net.TCPConn).SetLinger(0)
			return
		}
		server, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		p.mu.Lock()
		p.conns = append(p.conns, client, server)
		p.mu.Unlock()
		go p.carry(client, server)
		p.carry(server, client)
	})
	t.Cleanup(p.drop)
	return p
}

func (p *proxy) carry(to, from net.Conn) {
	defer to.Close()
	_, _ = io.Copy(gate{to, &p.stalled}, from)
}

type gate struct {
	io.Writer
	shut *sync.RWMutex
}

func (g gate) Write(p []byte) (int, error) {
	g.shut.RLock()
	defer g.shut.RUnlock()
	return g.Writer.Write(p)
}

func (p *proxy) drop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.conns = nil
}

// stall lets nothing pass and closes nothing, as when a machine loses power.
func (p *proxy) stall(t *testing.T) (resume func()) {
	p.stalled.Lock()
	resume = sync.OnceFunc(p.stalled.Unlock)
	t.Cleanup(resume)
	return resume
}
