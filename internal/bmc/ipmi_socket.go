package bmc

import (
	"net"
	"sync/atomic"
)

// RMCP+ payload types. In the handshake, each answer's is one above its request's.
const (
	payloadIPMI        = 0x00
	payloadOpenSession = 0x10
	payloadRAKP1       = 0x12
)

// socket lets the library's handshake work with a BMC that answers only after a
// packet has been sent again. The library takes whatever comes next for the
// answer, even the second answer to the step before.
type socket struct {
	net.Conn
	// sent is the payload type of the last packet.
	sent atomic.Uint32
}

// Dial hands the library a socket that is already open.
func (s *socket) Dial(_, _ string) (net.Conn, error) { return s, nil }

// Write sends RAKP 1 only once. A BMC answers each with a new challenge, and
// would take the proof for the first as a wrong password.
func (s *socket) Write(packet []byte) (int, error) {
	kind := payloadType(packet)
	if before := s.sent.Swap(kind); kind == payloadRAKP1 && before == payloadRAKP1 {
		return len(packet), nil
	}
	return s.Conn.Write(packet)
}

func (s *socket) Read(packet []byte) (int, error) {
	for {
		n, err := s.Conn.Read(packet)
		if err != nil {
			return n, err
		}
		sent, got := s.sent.Load(), payloadType(packet[:n])
		if sent < payloadOpenSession && got < payloadOpenSession || got == sent+1 {
			return n, nil
		}
	}
}

// payloadType counts a packet in IPMI 1.5's format as an IPMI message.
func payloadType(packet []byte) uint32 {
	const rmcpPlus = 0x06
	if len(packet) < 6 || packet[4] != rmcpPlus {
		return payloadIPMI
	}
	return uint32(packet[5] & 0x3f)
}
