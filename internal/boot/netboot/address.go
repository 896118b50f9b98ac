package netboot

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"
)

// networksOf returns an interface's IPv4 addresses, the primary first. Index 0
// stands for a platform that does not say where a packet came in.
func networksOf(ifIndex int) ([]netip.Prefix, error) {
	list := net.InterfaceAddrs
	if ifIndex != 0 {
		iface, err := net.InterfaceByIndex(ifIndex)
		if err != nil {
			return nil, err
		}
		list = iface.Addrs
	}
	addrs, err := list()
	if err != nil {
		return nil, err
	}
	var networks []netip.Prefix
	for _, addr := range addrs {
		if p, err := netip.ParsePrefix(addr.String()); err == nil && p.Addr().Is4() {
			networks = append(networks, p)
		}
	}
	return networks, nil
}

// networksLife spans many packets of a burst, and is over long before firmware
// asks again.
const networksLife = 100 * time.Millisecond

// recentNetworks spares a burst networksOf, which lists every interface and
// address of the host. It is for one goroutine.
type recentNetworks struct {
	since   time.Time
	byIndex map[int][]netip.Prefix
}

func (r *recentNetworks) of(ifIndex int) (networks []netip.Prefix, err error) {
	if time.Since(r.since) >= networksLife {
		r.since, r.byIndex = time.Now(), map[int][]netip.Prefix{}
	}
	if r.byIndex[ifIndex] == nil {
		r.byIndex[ifIndex], err = networksOf(ifIndex)
	}
	return r.byIndex[ifIndex], err
}

// advertised picks the address that a client should boot from, given where its
// request was sent and the networks of the interface that received it.
func advertised(configured, sentTo netip.Addr, networks []netip.Prefix) (netip.Addr, error) {
	has := func(a netip.Addr) bool {
		return slices.ContainsFunc(networks, func(p netip.Prefix) bool { return p.Addr() == a })
	}
	if configured.IsValid() {
		if sentTo != configured && !has(configured) {
			return netip.Addr{}, fmt.Errorf("it came in on an interface that does not have the address %s", configured)
		}
		return configured, nil
	}
	if has(sentTo) {
		return sentTo, nil
	}
	for _, p := range networks {
		if !p.Addr().IsLinkLocalUnicast() {
			return p.Addr(), nil
		}
	}
	return netip.Addr{}, errors.New("it came in on an interface that has no IPv4 address")
}

func onLink(a netip.Addr, networks []netip.Prefix) bool {
	return a == broadcast || slices.ContainsFunc(networks, func(p netip.Prefix) bool { return p.Contains(a) })
}

// toMany reports whether a packet for this address went to more hosts than one.
func toMany(a netip.Addr, networks []netip.Prefix) bool {
	return a == broadcast || a.IsMulticast() || slices.ContainsFunc(networks, func(p netip.Prefix) bool {
		// A network's last address is its broadcast address, unless it has only one or two.
		return p.Bits() < 31 && p.Contains(a) && !p.Contains(a.Next())
	})
}

// facing returns the address from which this host would reach a node.
// Connecting a UDP socket consults the routing table and sends nothing.
func facing(ctx context.Context, node string) (netip.Addr, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "udp", net.JoinHostPort(node, "9"))
	if err != nil {
		return netip.Addr{}, fmt.Errorf("finding the boot server's address that faces %s: %w; set the boot server's address", node, err)
	}
	defer conn.Close()
	return addrPort(conn.LocalAddr()).Addr(), nil
}

func addrPort(addr net.Addr) netip.AddrPort {
	var ap netip.AddrPort
	switch a := addr.(type) {
	case *net.TCPAddr:
		ap = a.AddrPort()
	case *net.UDPAddr:
		ap = a.AddrPort()
	}
	return netip.AddrPortFrom(ap.Addr().Unmap(), ap.Port())
}
