package spec

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// ParseAddress takes a unicast IP address or a DNS name.
func ParseAddress(s string) (string, error) {
	host := word(s)
	if strings.Contains(host, "@") {
		return "", errors.New("an address cannot hold a user name or password; give the IP address or DNS name alone")
	}
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		host = host[1 : len(host)-1]
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		ip = ip.Unmap()
		if ip.Zone() != "" || ip.IsUnspecified() || ip.IsMulticast() || ip == netip.AddrFrom4([4]byte{255, 255, 255, 255}) {
			return ip.String(), fmt.Errorf("%q is not the address of one machine; give a unicast address without a zone", s)
		}
		return ip.String(), nil
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	labels := strings.Split(host, ".")
	// Resolvers disagree on what 10.0.0.010 means, so it must not pass as a name.
	numeric := strings.Trim(labels[len(labels)-1], "0123456789") == ""
	tooLong := slices.ContainsFunc(labels, func(l string) bool { return len(l) > validation.DNS1123LabelMaxLength })
	if numeric || tooLong || len(validation.IsDNS1123Subdomain(host)) > 0 {
		return host, fmt.Errorf("%q is not an IP address or a DNS name; write it like 192.0.2.10 or node1.example.com, with no port, prefix length or leading zeros", s)
	}
	return host, nil
}

// ParseNTPServer takes an IP address or a DNS name.
func ParseNTPServer(s string) (string, error) { return ParseAddress(s) }

// ParseControllerAddresses returns the addresses sorted.
func ParseControllerAddresses(list []string) ([]string, error) {
	if len(list) == 0 {
		return nil, errors.New("a cluster needs a controller; list the address of each one")
	}
	var addresses []string
	problems := []error{CheckCount("controller addresses", len(list), MaxControllers)}
	for _, s := range list {
		address, err := ParseAddress(s)
		if err == nil && slices.Contains(addresses, address) {
			err = fmt.Errorf("%s is listed twice; each controller needs an address of its own", address)
		}
		problems = append(problems, err)
		addresses = append(addresses, address)
	}
	slices.Sort(addresses)
	return addresses, errors.Join(problems...)
}

// CheckAddress refuses a controller that the cluster does not list, and a
// worker that it does.
func (c Cluster) CheckAddress(role Role, address string) error {
	listed := slices.Contains(c.ControllerAddresses, address)
	switch {
	case role == Controller && !listed:
		return fmt.Errorf("%s is not among the cluster's controller_addresses (%s); add it there, in the same form", address, strings.Join(c.ControllerAddresses, ", "))
	case role == Worker && listed:
		return fmt.Errorf("%s is among the cluster's controller_addresses, so it cannot be a worker's; correct one of them", address)
	case address == c.VirtualIP.String():
		return fmt.Errorf("%s is the cluster's virtual_ip; give the node an address of its own", address)
	}
	return nil
}

// CheckVirtualIP refuses one that is taken, or that nothing would use.
func (c Cluster) CheckVirtualIP() error {
	if !c.VirtualIP.IsValid() {
		return nil
	}
	if slices.Contains(c.ControllerAddresses, c.VirtualIP.String()) {
		return fmt.Errorf("%s is a controller's address; give an unused one in the controllers' subnet", c.VirtualIP)
	}
	if ip, err := netip.ParseAddr(c.Endpoint.Host); err == nil && ip != c.VirtualIP {
		return fmt.Errorf("the endpoint is %s, so nothing would use %s; make the endpoint this address, or a DNS name for it", ip, c.VirtualIP)
	}
	return c.CheckOutsideCIDRs(c.VirtualIP.String())
}

// ParseEndpoint takes a host with an optional port, or the same as an https URL.
func ParseEndpoint(s string) (Endpoint, error) {
	host, port, err := parseHostPort(s, "https", DefaultAPIPort)
	return Endpoint{Host: host, Port: port}, err
}

func parseHostPort(s, scheme string, defaultPort int) (string, int, error) {
	rest := word(s)
	if strings.ContainsAny(rest, "@?#") {
		return "", 0, errors.New("the address holds a login, a query or a fragment; give only a host and an optional port")
	}
	if given, after, ok := strings.Cut(rest, "://"); ok {
		if !strings.EqualFold(given, scheme) {
			return "", 0, fmt.Errorf("the scheme %q is not supported here; use %s://host[:port]", given, scheme)
		}
		rest = after
	}
	rest = strings.TrimRight(rest, "/")
	if strings.Contains(rest, "/") {
		return "", 0, fmt.Errorf("%q has a path; give only a host and an optional port", s)
	}
	port := defaultPort
	if host, digits, err := net.SplitHostPort(rest); err == nil {
		number, err := strconv.ParseUint(digits, 10, 16)
		if err != nil || number == 0 {
			return "", 0, fmt.Errorf("the port after %q is not a number from 1 to 65535", host)
		}
		rest, port = host, int(number)
	}
	host, err := ParseAddress(rest)
	return host, port, err
}

// ParseMirror takes an http or https URL, and returns it without a final slash.
func ParseMirror(s string) (string, error) {
	if strings.ContainsAny(s, "@?#") {
		return "", errors.New("the mirror's URL holds a login, a query or a fragment; it is stored in state and served to machines, so use a mirror that needs none")
	}
	u, err := url.Parse(word(s))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		return "", fmt.Errorf("%q is not an http or https URL; write it like https://mirror.example.com/path", s)
	}
	host, err := parseAuthority(u.Host, u.Scheme)
	if err != nil {
		return "", err
	}
	return u.Scheme + "://" + host + strings.TrimRight(u.EscapedPath(), "/"), nil
}

// AnyRegistry stands for each registry that has no mirror of its own.
const AnyRegistry = "_default"

// ParseRegistry takes a registry as an image's name has it, such as
// registry.k8s.io or example.com:5000, or "*" for all others.
func ParseRegistry(s string) (string, error) {
	if w := word(s); w == "*" || w == AnyRegistry {
		return AnyRegistry, nil
	}
	return parseAuthority(s, "https")
}

// parseAuthority returns host[:port], with a port only if s has one.
func parseAuthority(s, scheme string) (string, error) {
	host, port, err := parseHostPort(s, scheme, 0)
	if err != nil {
		return "", err
	}
	return strings.TrimSuffix(net.JoinHostPort(host, strconv.Itoa(port)), ":0"), nil
}

// ParsePodCIDR takes a range that the controller manager can divide among nodes.
func ParsePodCIDR(s string) (netip.Prefix, error) {
	return parseCIDR(s, "pods", [2]int{8, 24}, [2]int{48, 64})
}

// ParseServiceCIDR takes a range of a size that kubeadm accepts.
func ParseServiceCIDR(s string) (netip.Prefix, error) {
	return parseCIDR(s, "services", [2]int{12, 28}, [2]int{108, 124})
}

func parseCIDR(s, use string, bits4, bits6 [2]int) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(word(s))
	if err != nil || prefix.Addr().Is4In6() {
		return netip.Prefix{}, fmt.Errorf("%q is not an address range; write one range, like %s", s, DefaultPodCIDR)
	}
	if prefix != prefix.Masked() {
		return prefix, fmt.Errorf("%s is not the start of its range; did you mean %s?", prefix, prefix.Masked())
	}
	bits := bits4
	if prefix.Addr().Is6() {
		bits = bits6
	}
	if prefix.Bits() < bits[0] || prefix.Bits() > bits[1] {
		return prefix, fmt.Errorf("%s is the wrong size for %s; use a prefix length from /%d to /%d", prefix, use, bits[0], bits[1])
	}
	return prefix, nil
}

// CheckCIDRs refuses ranges that cannot serve one cluster.
func CheckCIDRs(pods, services netip.Prefix) error {
	if pods.Addr().Is4() != services.Addr().Is4() {
		return fmt.Errorf("pod_cidr %s and service_cidr %s are of different IP versions; make both IPv4 or both IPv6", pods, services)
	}
	if pods.Overlaps(services) {
		return fmt.Errorf("pod_cidr %s and service_cidr %s overlap; choose separate ranges", pods, services)
	}
	return nil
}

// CheckOutsideCIDRs refuses a machine's address that pods or services may be
// given too. A DNS name passes.
func (c Cluster) CheckOutsideCIDRs(address string) error {
	ip, _ := netip.ParseAddr(address)
	switch {
	case c.PodCIDR.Contains(ip):
		return fmt.Errorf("%s is inside pod_cidr %s; choose a range that the site does not use", ip, c.PodCIDR)
	case c.ServiceCIDR.Contains(ip):
		return fmt.Errorf("%s is inside service_cidr %s; choose a range that the site does not use", ip, c.ServiceCIDR)
	}
	return nil
}
