package spec

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestSettingsAreReadAsPeopleWriteThem(t *testing.T) {
	noProxy := func(s string) (string, error) {
		entries, err := ParseNoProxy(s)
		return strings.Join(entries, ","), err
	}
	for _, c := range []struct {
		parse   func(string) (string, error)
		want    string
		same    []string
		refused []string
	}{
		{ParseSysctlName, "net.ipv4.conf.eth0/7.rp_filter", []string{"/proc/sys/net/ipv4/conf/eth0.7/rp_filter", "net/ipv4/conf/eth0.7/rp_filter"},
			[]string{"vm", "net.*.a", "-vm.a", "vm.a=1", "vm..a", "vm/../../a", "vm.//.a"}},
		{ParseSysctlValue, "1 2", []string{"1\t2", "1  2"}, []string{"", "1\nvm.a = 1", "true", "a\x00"}},
		{ParseKernelModule, "ip_vs", []string{"ip-vs", "ip_vs.ko"}, []string{"", "-r", "ip_vs a=1", "../a"}},
		{ParseProxyURL, "http://proxy:80", []string{"proxy", "HTTP://Proxy/"}, []string{"socks5://proxy", "http://u:p@proxy", "http://proxy/a.pac", "proxy:0"}},
		{ParseProxyURL, "https://[2001:db8::1]:443", []string{"https://[2001:db8::1]"}, nil},
		{noProxy, "10.0.0.0/8,a.test", []string{".a.test, 10.1.0.0/8,", "*.A.test\r\n10.0.0.0/8"}, []string{"*", "a.test:80", "10.*", "http://a.test", "$a"}},
		{ParseLoginHost, "docker.io", []string{"https://index.docker.io/v1/", "registry-1.docker.io"}, []string{"*", "docker.io/library", "u:p@docker.io"}},
		{ParseLoginHost, "a.test:5000", []string{"http://A.test:5000/v2/"}, nil},
	} {
		for _, text := range append(c.same, c.want, "\ufeff"+c.want+"\r\n") {
			if got, err := c.parse(text); got != c.want || err != nil {
				t.Errorf("%q gave %q, %v; want %q", text, got, err, c.want)
			}
		}
		for _, text := range c.refused {
			if got, err := c.parse(text); err == nil {
				t.Errorf("%q passed, as %q", text, got)
			}
		}
	}
}

func TestANodeReachesItsClusterWithoutTheProxy(t *testing.T) {
	c, n := testCluster(), testNode()
	c.Proxy, c.VirtualIP = Proxy{URL: "http://proxy:80", NoProxy: []string{"a.test"}}, netip.MustParseAddr("192.0.2.99")
	for _, want := range append(c.ControllerAddresses, "a.test", "localhost", DefaultPodCIDR, DefaultServiceCIDR, c.Endpoint.Host, n.Address, "192.0.2.99") {
		if got := c.ProxyOf(n).NoProxy; !slices.Contains(got, want) {
			t.Errorf("%q lacks %s", got, want)
		}
	}
}

func TestTheKeysOfASnippetAreNotRevoked(t *testing.T) {
	n := Managed{Cluster: testCluster(), Node: testNode()}
	n.IgnitionSnippets = []string{`{"ignition":{"version":"3.4.0"},"passwd":{"users":[{"name":"core","sshAuthorizedKeys":["` + keyB + ` me"]}]}}`}
	if got := n.CoreKeys(); len(got) != 2 || !slices.Contains(got, keyB) {
		t.Errorf("got %q", got)
	}
}
