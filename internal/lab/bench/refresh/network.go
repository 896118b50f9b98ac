//go:build linux

package refresh

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab/bench"
)

// network is a namespace with no way out, in which an address is either local
// or swallows its packets.
type network struct {
	*bench.Host
	loopback int
}

func newNetwork() (*network, error) {
	host, err := bench.NewHost()
	if err != nil {
		return nil, err
	}
	n := &network{Host: host}
	if err := n.Do(n.wire); err != nil {
		n.Close()
		return nil, fmt.Errorf("wiring the network: %w", err)
	}
	return n, nil
}

// wire routes all that is not local to a gateway that does not exist. Its MAC is
// known, so that not even a failure of ARP tells the sender.
func (n *network) wire() error {
	uplink := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "uplink"}, PeerName: "void"}
	if err := netlink.LinkAdd(uplink); err != nil {
		return err
	}
	links, err := netlink.LinkList()
	for _, link := range links {
		if err = errors.Join(err, netlink.LinkSetUp(link)); link.Attrs().Flags&net.FlagLoopback != 0 {
			n.loopback = link.Attrs().Index
		}
	}
	own, gateway := net.IPv4(192, 0, 2, 2), net.IPv4(192, 0, 2, 1)
	return errors.Join(err,
		netlink.AddrAdd(uplink, &netlink.Addr{IPNet: &net.IPNet{IP: own, Mask: net.CIDRMask(24, 32)}}),
		netlink.NeighAdd(&netlink.Neigh{LinkIndex: uplink.Index, IP: gateway, HardwareAddr: net.HardwareAddr{2, 0, 0, 0, 0, 1}, State: netlink.NUD_PERMANENT}),
		netlink.RouteAdd(&netlink.Route{LinkIndex: uplink.Index, Gw: gateway}),
	)
}

// plug makes an address local, or silent.
func (n *network) plug(address netip.Addr, in bool) error {
	route := &netlink.Route{
		Dst:       &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(32, 32)},
		LinkIndex: n.loopback, Table: unix.RT_TABLE_LOCAL, Type: unix.RTN_LOCAL, Scope: netlink.SCOPE_HOST,
	}
	return n.Do(func() error {
		if in {
			return netlink.RouteReplace(route)
		}
		return netlink.RouteDel(route)
	})
}

// listen takes a port at every local address.
func (n *network) listen(port int) (listener net.Listener, err error) {
	err = n.Do(func() (err error) {
		listener, err = net.ListenTCP("tcp4", &net.TCPAddr{Port: port})
		return err
	})
	return listener, err
}

func (n *network) dial(address netip.AddrPort) (conn net.Conn, err error) {
	err = n.Do(func() (err error) {
		conn, err = net.DialTCP("tcp4", nil, net.TCPAddrFromAddrPort(address))
		return err
	})
	return conn, err
}

func addressOf(local net.Addr) netip.Addr { return local.(*net.TCPAddr).AddrPort().Addr().Unmap() }
