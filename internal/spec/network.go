package spec

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
)

// Network is how a machine's ports are set up. The zero value is DHCP on each.
type Network struct {
	// CIDR is the static address with its prefix length, if there is one.
	CIDR       netip.Prefix `json:"cidr,omitzero"`
	Gateway    netip.Addr   `json:"gateway,omitzero"`
	DNSServers []netip.Addr `json:"dns_servers,omitempty"`
	VLAN       int          `json:"vlan,omitempty"`
	MTU        int          `json:"mtu,omitempty"`
	// BondMACs is sorted. The node's own MAC is a member whether listed or not, unless NetbootApart is set.
	BondMACs []MAC `json:"bond_macs,omitempty"`
	// BondMode is empty unless there is a bond.
	BondMode string `json:"bond_mode,omitempty"`
	// NetbootApart keeps the port with the node's own MAC out of the bond.
	NetbootApart bool `json:"netboot_apart,omitempty"`
}

// IsZero reports whether the OS's own settings stand.
func (n Network) IsZero() bool { return n.Equal(Network{}) }

// Equal takes a list that is empty for one that is absent.
func (n Network) Equal(o Network) bool { return slices.Equal(marshal(n), marshal(o)) }

// OtherMACs returns the bond's members, but for the machine's own MAC.
func (m Machine) OtherMACs() []MAC {
	return slices.DeleteFunc(slices.Clone(m.Network.BondMACs), func(mac MAC) bool { return mac == m.MAC })
}

// BondPorts returns the bond's members, if there is a bond. It has the address of the first.
func (m Machine) BondPorts() []MAC {
	if m.Network.NetbootApart || len(m.Network.BondMACs) == 0 {
		return m.OtherMACs()
	}
	return append([]MAC{m.MAC}, m.OtherMACs()...)
}

// CheckBond refuses a port that is both in the bond and kept out of it.
func (m Machine) CheckBond() error {
	if m.Network.NetbootApart && slices.Contains(m.Network.BondMACs, m.MAC) {
		return fmt.Errorf("bond_macs lists the netboot port %s, which bond_netboot_port keeps out; remove one of them", m.MAC)
	}
	return nil
}

// GatewayOutsideSubnet is true of a gateway to which the node's own address gives no route.
func (n Network) GatewayOutsideSubnet() bool {
	// Every link has a route to IPv6's link-local addresses.
	linkLocal := n.Gateway.Is6() && n.Gateway.IsLinkLocalUnicast()
	return n.Gateway.IsValid() && !n.CIDR.Contains(n.Gateway) && !linkLocal
}

// ParseIP takes a unicast IP address.
func ParseIP(s string) (netip.Addr, error) {
	address, err := ParseAddress(s)
	ip, ipErr := netip.ParseAddr(address)
	if err != nil || ipErr != nil {
		return ip, fmt.Errorf("%q is not the IP address of one machine; write it like 192.0.2.1", s)
	}
	return ip, nil
}

// ParseStaticCIDR takes a machine's address with the length of its subnet's prefix.
func ParseStaticCIDR(s string) (netip.Prefix, error) {
	cidr, err := netip.ParsePrefix(word(s))
	if err != nil || !cidr.Addr().IsGlobalUnicast() || cidr.Addr().Is4In6() || cidr.Bits() == 0 {
		return cidr, fmt.Errorf("%q is not an address with a prefix length; write it like 192.0.2.10/24", s)
	}
	if cidr == cidr.Masked() && cidr.Addr().BitLen()-cidr.Bits() > 1 {
		return cidr, fmt.Errorf("%s names a subnet; give the node's own address in it, like %s/%d", cidr, cidr.Addr().Next(), cidr.Bits())
	}
	return cidr, nil
}

// ParseDNSServers keeps the order, which is that of preference.
func ParseDNSServers(list []string) ([]netip.Addr, error) {
	servers, err := parseEach(list, ParseIP)
	return servers, errors.Join(err, CheckCount("DNS servers", len(list), MaxDNSServers))
}

// ParseBondMACs returns the ports sorted, each once.
func ParseBondMACs(list []string) ([]MAC, error) {
	macs, err := parseEach(list, ParseMAC)
	slices.Sort(macs)
	return slices.Compact(macs), errors.Join(err, CheckCount("ports", len(list), MaxBondPorts))
}

// ParseBondMode takes one of the kernel's bonding modes, or lacp for 802.3ad.
func ParseBondMode(s string) (string, error) {
	if _, err := oneOf("", s, "lacp"); err == nil {
		return "802.3ad", nil
	}
	return oneOf("a bonding mode", s, "active-backup", "802.3ad", "balance-rr", "balance-xor", "balance-tlb", "balance-alb", "broadcast")
}

// CheckVLAN refuses the ids that 802.1Q reserves.
func CheckVLAN(id int) error {
	if id < 1 || id > 4094 {
		return fmt.Errorf("%d is not a VLAN id; use 1 to 4094, or leave it out for untagged traffic", id)
	}
	return nil
}

// CheckMTU refuses less than IPv6 needs, and more than a link can carry.
func CheckMTU(bytes int) error {
	if bytes < 1280 || bytes > 65535 {
		return fmt.Errorf("%d is not a usable MTU; use 1280 to 65535, such as 9000", bytes)
	}
	return nil
}

// Check refuses settings that contradict each other, or the node's address.
func (n Network) Check(address string) error {
	var problems []error
	if ip, err := netip.ParseAddr(address); err == nil && n.CIDR.IsValid() && ip != n.CIDR.Addr() {
		problems = append(problems, fmt.Errorf("cidr gives the machine %s, but its address is %s; make them agree", n.CIDR.Addr(), ip))
	}
	switch {
	case !n.Gateway.IsValid():
	case !n.CIDR.IsValid():
		problems = append(problems, errors.New("a gateway needs a static address; set cidr, or leave both to DHCP"))
	case n.Gateway.Is4() != n.CIDR.Addr().Is4() || n.Gateway == n.CIDR.Addr():
		problems = append(problems, fmt.Errorf("%s cannot be the gateway of %s; give the router's address, in the same family", n.Gateway, n.CIDR))
	}
	if n.BondMode != "" && len(n.BondMACs) == 0 {
		problems = append(problems, errors.New("bond_mode needs a bond; list its ports in bond_macs"))
	}
	if n.NetbootApart && len(n.BondMACs) == 0 {
		problems = append(problems, errors.New("bond_netboot_port needs a bond; list its ports in bond_macs"))
	}
	return errors.Join(problems...)
}

func parseEach[T any](list []string, parse func(string) (T, error)) ([]T, error) {
	var values []T
	var problems []error
	for _, s := range list {
		value, err := parse(s)
		values, problems = append(values, value), append(problems, err)
	}
	return values, errors.Join(problems...)
}
