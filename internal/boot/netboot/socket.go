package netboot

import (
	"context"
	"errors"
	"iter"
	"net"
	"net/netip"
	"runtime"
	"time"

	"golang.org/x/net/ipv4"
)

// datagramBytes is more than any request takes.
const datagramBytes = 4096

// burstBytes is room for a few thousand requests to wait. After a blackout all
// machines ask at once, and one whose request is dropped loses seconds.
const burstBytes = 4 << 20

// datagram is a UDP payload with both of its ends. A zero local address or
// interface is unknown when reading and the kernel's choice when writing.
type datagram struct {
	data    []byte
	peer    netip.AddrPort
	local   netip.Addr
	ifIndex int
}

type socket interface {
	// read waits for a datagram, and may return more. Their data is good until
	// the next call.
	read() ([]datagram, error)
	write(datagram) error
	Close() error
}

// batches yields what arrives until the socket is closed.
func (l *Listener) batches(ctx context.Context, sock socket, use string) iter.Seq[[]datagram] {
	return func(yield func([]datagram) bool) {
		for {
			batch, err := sock.read()
			switch {
			case errors.Is(err, net.ErrClosed) || ctx.Err() != nil:
				return
			case err != nil:
				l.noisy.WarnContext(ctx, "cannot read a packet", "use", use, "error", err)
				time.Sleep(100 * time.Millisecond)
			case !yield(batch):
				return
			}
		}
	}
}

// udpSocket is an ordinary socket, which owns its port.
type udpSocket struct {
	*ipv4.PacketConn
	buffer []byte
}

func listenUDP(address netip.Addr, port uint16) (*net.UDPConn, error) {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: address.AsSlice(), Port: int(port)})
	if err == nil {
		makeRoom(conn)
	}
	return conn, err
}

func newUDPSocket(conn *net.UDPConn) (socket, error) {
	s := udpSocket{ipv4.NewPacketConn(conn), make([]byte, datagramBytes)}
	if runtime.GOOS == "windows" {
		// There are no control messages; Listen insists on an address instead.
		return s, nil
	}
	if err := s.SetControlMessage(ipv4.FlagDst|ipv4.FlagInterface, true); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return s, nil
}

func (s udpSocket) read() ([]datagram, error) {
	n, control, from, err := s.ReadFrom(s.buffer)
	if err != nil {
		return nil, err
	}
	return []datagram{received(s.buffer[:n], addrPort(from), control)}, nil
}

func (s udpSocket) write(d datagram) error {
	_, err := s.WriteTo(d.data, d.control(), net.UDPAddrFromAddrPort(d.peer))
	return err
}

func received(data []byte, peer netip.AddrPort, control *ipv4.ControlMessage) datagram {
	d := datagram{data: data, peer: peer}
	if control != nil {
		d.local, _ = netip.AddrFromSlice(control.Dst.To4())
		d.ifIndex = control.IfIndex
	}
	return d
}

func (d datagram) control() *ipv4.ControlMessage {
	return &ipv4.ControlMessage{Src: d.local.AsSlice(), IfIndex: d.ifIndex}
}
