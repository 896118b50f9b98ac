// Package limit bounds what a client, who may be anyone, can take from a boot
// server: connections, time and lines in its log.
package limit

import (
	"net/netip"
	"sync"
)

// Slots counts what is in use, so that one client cannot take it all.
type Slots struct {
	total, each int

	mu       sync.Mutex
	taken    int
	byClient map[netip.Addr]int
}

// NewSlots returns total slots, of which one address may hold each.
func NewSlots(total, each int) *Slots {
	return &Slots{total: total, each: each, byClient: map[netip.Addr]int{}}
}

// Take never waits. Calling release twice does no harm.
func (s *Slots) Take(client netip.Addr) (release func(), ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken == s.total || s.byClient[client] == s.each {
		return nil, false
	}
	s.taken++
	s.byClient[client]++
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.taken--
		if s.byClient[client]--; s.byClient[client] == 0 {
			delete(s.byClient, client)
		}
	}), true
}
