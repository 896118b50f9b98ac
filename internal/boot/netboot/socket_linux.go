package netboot

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"syscall"

	"golang.org/x/net/bpf"
	"golang.org/x/net/ipv4"
)

const (
	udpHeaderLen = 8
	batchLen     = 64
)

// rawSocket gets a copy of what arrives for a UDP port, without binding it.
// Sharing the port through SO_REUSEADDR would not do: the kernel hands a
// unicast packet to one socket only, so a DHCP server on this host would lose
// its renewals and relayed requests.
type rawSocket struct {
	*ipv4.PacketConn
	port     uint16
	messages []ipv4.Message
}

func listenDHCP(port uint16) (socket, error) {
	filter, err := bpf.Assemble([]bpf.Instruction{
		bpf.LoadMemShift{Off: 0},          // the IP header's length
		bpf.LoadIndirect{Off: 2, Size: 2}, // the UDP destination port
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(port), SkipFalse: 1},
		bpf.RetConstant{Val: 1 << 16},
		bpf.RetConstant{Val: 0},
	})
	if err != nil {
		return nil, err
	}
	conn, err := net.ListenIP("ip4:17", &net.IPAddr{IP: net.IPv4zero})
	if err != nil {
		return nil, err
	}
	makeRoom(conn)
	const flags = ipv4.FlagDst | ipv4.FlagInterface
	s := rawSocket{ipv4.NewPacketConn(conn), port, make([]ipv4.Message, batchLen)}
	for i := range s.messages {
		s.messages[i] = ipv4.Message{Buffers: [][]byte{make([]byte, datagramBytes)}, OOB: ipv4.NewControlMessage(flags)}
	}
	if err := errors.Join(s.SetBPF(filter), s.SetControlMessage(flags, true)); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return s, nil
}

// makeRoom takes what it can get. Without CAP_NET_ADMIN, that is no more than
// net.core.rmem_max.
func makeRoom(conn syscall.Conn) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		if syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUFFORCE, burstBytes) != nil {
			_ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, burstBytes)
		}
	})
}

func (s rawSocket) read() ([]datagram, error) {
	n, err := s.ReadBatch(s.messages, 0)
	if err != nil {
		return nil, err
	}
	batch := make([]datagram, 0, n)
	for _, m := range s.messages[:n] {
		// Each begins with its IP header, which the kernel has checked.
		packet := m.Buffers[0][:m.N]
		source, udp := netip.AddrFrom4([4]byte(packet[12:])), packet[packet[0]&0xf*4:]
		var control ipv4.ControlMessage
		// Packets for any port may have queued before the filter was set.
		if len(udp) >= udpHeaderLen && binary.BigEndian.Uint16(udp[2:]) == s.port && control.Parse(m.OOB[:m.NN]) == nil {
			batch = append(batch, received(udp[udpHeaderLen:], netip.AddrPortFrom(source, binary.BigEndian.Uint16(udp)), &control))
		}
	}
	return batch, nil
}

func (s rawSocket) write(d datagram) error {
	// The checksum stays zero, which over IPv4 means that there is none.
	packet := make([]byte, udpHeaderLen, udpHeaderLen+len(d.data))
	binary.BigEndian.PutUint16(packet[0:], s.port)
	binary.BigEndian.PutUint16(packet[2:], d.peer.Port())
	binary.BigEndian.PutUint16(packet[4:], uint16(udpHeaderLen+len(d.data)))
	_, err := s.WriteTo(append(packet, d.data...), d.control(), &net.IPAddr{IP: d.peer.Addr().AsSlice()})
	return err
}
