//go:build linux

package serving

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab/bench"
)

const port = "eth0"

var (
	serverAddress = netip.MustParseAddr("10.0.0.1")
	// The machines are behind a router, or there would be more of them than a
	// stock kernel has room for neighbours.
	routerAddress   = netip.MustParseAddr("10.0.0.2")
	machinesNetwork = &net.IPNet{IP: net.IPv4(10, 1, 0, 0), Mask: net.CIDRMask(16, 32)}
)

// hostOn gives a host a CPU of its own, which the programs that it starts inherit.
func hostOn(cpu int) (*bench.Host, error) {
	host, err := bench.NewHost()
	if err != nil {
		return nil, err
	}
	var only unix.CPUSet
	only.Set(cpu)
	if err := host.Do(func() error { return unix.SchedSetaffinity(0, &only) }); err != nil {
		host.Close()
		return nil, fmt.Errorf("keeping a host to CPU %d: %w", cpu, err)
	}
	return host, nil
}

// network is a server's host, cabled to one that stands for all machines.
type network struct{ server, machines *bench.Host }

func withNetwork(use func(network) error) error {
	cpus, err := twoCPUs()
	if err != nil {
		return err
	}
	server, err := hostOn(cpus[0])
	if err != nil {
		return err
	}
	defer server.Close()
	machines, err := hostOn(cpus[1])
	if err != nil {
		return err
	}
	defer machines.Close()
	n := network{server, machines}
	if err := n.cable(); err != nil {
		return fmt.Errorf("cabling the hosts: %w", err)
	}
	return use(n)
}

func twoCPUs() (cpus []int, err error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return nil, err
	}
	if allowed.Count() < 2 {
		return nil, errors.New("it takes two CPUs: one for the server, and one for the machines")
	}
	for cpu := 0; len(cpus) < 2; cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}

func (n network) cable() error {
	err := n.server.Do(func() error {
		err := netlink.LinkAdd(&netlink.Veth{
			LinkAttrs: netlink.LinkAttrs{Name: port}, PeerName: port, PeerNamespace: netlink.NsPid(n.machines.Thread),
		})
		if err != nil {
			return err
		}
		return configure(serverAddress, netlink.Route{Dst: machinesNetwork, Gw: routerAddress.AsSlice()})
	})
	if err != nil {
		return err
	}
	return n.machines.Do(func() error {
		// This route makes every machine's address the host's own.
		return configure(routerAddress, netlink.Route{Dst: machinesNetwork, Type: unix.RTN_LOCAL, Table: unix.RT_TABLE_LOCAL, Scope: netlink.SCOPE_HOST})
	})
}

func configure(address netip.Addr, route netlink.Route) error {
	link, err := netlink.LinkByName(port)
	if err != nil {
		return err
	}
	route.LinkIndex = link.Attrs().Index
	return errors.Join(
		netlink.AddrAdd(link, &netlink.Addr{IPNet: &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(24, 32)}}),
		netlink.LinkSetUp(link),
		netlink.RouteAdd(&route),
	)
}
