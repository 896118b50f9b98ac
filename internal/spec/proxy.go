package spec

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"
)

// Proxy is the site's HTTP proxy. The zero value is none.
type Proxy struct {
	URL string `json:"url"`
	// NoProxy is sorted.
	NoProxy []string `json:"no_proxy,omitempty"`
}

// IsZero is true if there is none.
func (p Proxy) IsZero() bool { return p.URL == "" && len(p.NoProxy) == 0 }

// ParseProxyURL takes a host and a port, with or without the scheme. No error quotes a login.
func ParseProxyURL(s string) (string, error) {
	if strings.Contains(s, "@") {
		return "", errors.New("the proxy's URL holds a login; it is stored in state and served to machines, so have the proxy admit the nodes by their addresses")
	}
	scheme, port := "http", 80
	if strings.HasPrefix(strings.ToLower(word(s)), "https://") {
		scheme, port = "https", 443
	}
	// The port is spelled out, since curl's default for a proxy is not that of Go.
	host, port, err := parseHostPort(s, scheme, port)
	if err != nil {
		return "", err
	}
	return scheme + "://" + Endpoint{Host: host, Port: port}.String(), nil
}

// ParseNoProxy takes texts such as the variable no_proxy has, and returns their entries sorted.
func ParseNoProxy(texts ...string) ([]string, error) {
	fields := strings.FieldsFunc(unixText(strings.Join(texts, "\n")), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	entries, err := parseEach(fields, parseNoProxyEntry)
	return sortedSet(entries), errors.Join(err, CheckCount("entries", len(entries), MaxNoProxy))
}

// parseNoProxyEntry takes only what curl and Go read alike.
func parseNoProxyEntry(s string) (string, error) {
	if prefix, err := netip.ParsePrefix(s); err == nil {
		return prefix.Masked().String(), nil
	}
	if strings.Contains(s, "@") {
		return "", errors.New("an entry holds a login; give the host alone")
	}
	// To curl a leading dot means nothing, so it is dropped for Go too.
	host, err := ParseAddress(strings.TrimPrefix(strings.TrimPrefix(s, "*."), "."))
	if err != nil {
		return host, fmt.Errorf("%q is not a domain, an address or a range; write it like example.com or 10.0.0.0/8, with no scheme or port", s)
	}
	return host, nil
}

// ProxyOf returns the proxy with all that a node reaches directly: itself, its cluster, and what the user has named.
func (c Cluster) ProxyOf(n Node) Proxy {
	if c.Proxy.IsZero() {
		return Proxy{}
	}
	direct := []string{"localhost", "127.0.0.0/8", "::1", "svc", "cluster.local", c.PodCIDR.String(), c.ServiceCIDR.String(), c.Endpoint.Host, n.Address}
	if c.VirtualIP.IsValid() {
		direct = append(direct, c.VirtualIP.String())
	}
	return Proxy{URL: c.Proxy.URL, NoProxy: sortedSet(slices.Concat(direct, c.ControllerAddresses, c.Proxy.NoProxy))}
}

func (p Proxy) validate() error {
	if p.IsZero() {
		return nil
	}
	problems := []error{normal(p.URL, ParseProxyURL), CheckCount("entries", len(p.NoProxy), MaxNoProxy)}
	for _, entry := range p.NoProxy {
		problems = append(problems, normal(entry, parseNoProxyEntry))
	}
	return errors.Join(problems...)
}
