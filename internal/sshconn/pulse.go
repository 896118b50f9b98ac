package sshconn

import (
	"context"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// promptAnswer is how long a peer in good health may take over a keepalive.
const promptAnswer = 3 * time.Second

// pulse makes a living peer speak, so that the wire can take silence for death.
// It also asks on demand, with one keepalive for all who are waiting.
type pulse struct {
	asked, stopped chan struct{}

	mu sync.Mutex
	// answered is closed by the answer to a keepalive that is yet to be sent.
	answered chan struct{}
	steady   time.Time
}

func startPulse(client *ssh.Client, interval time.Duration) *pulse {
	p := &pulse{asked: make(chan struct{}, 1), stopped: make(chan struct{}), answered: make(chan struct{}), steady: time.Now()}
	go func() {
		_ = client.Wait()
		_ = client.Close()
		close(p.stopped)
	}()
	go p.beat(client, interval)
	return p
}

func (p *pulse) beat(client *ssh.Client, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-p.stopped:
			return
		case <-ticker.C:
		case <-p.asked:
		}
		p.mu.Lock()
		answered, sent := p.answered, time.Now()
		p.answered = make(chan struct{})
		p.mu.Unlock()
		if _, _, err := client.SendRequest("keepalive@openssh.com", true, nil); err != nil {
			_ = client.Close()
			return
		}
		if time.Since(sent) > promptAnswer {
			p.mu.Lock()
			p.steady = time.Now()
			p.mu.Unlock()
		}
		close(answered)
	}
}

// check reports whether the peer answers before the connection or ctx ends.
func (p *pulse) check(ctx context.Context) bool {
	p.mu.Lock()
	answered := p.answered
	p.mu.Unlock()
	select {
	case p.asked <- struct{}{}:
	default:
	}
	select {
	case <-answered:
		return true
	case <-p.stopped:
	case <-ctx.Done():
	}
	return false
}

// steadySince returns when the peer logged us in, or last came out of a stall.
func (p *pulse) steadySince() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.steady
}
