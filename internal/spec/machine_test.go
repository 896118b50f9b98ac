package spec

import (
	"fmt"
	"net/netip"
	"testing"
)

func TestPersistSizes(t *testing.T) {
	for want, spellings := range map[int64][]string{
		100 << 30:     {"100GiB", "100Gi", "100 gib", " 102400MiB\r\n"},
		3 << 39:       {"1.5TiB"},
		953_674 << 20: {"1TB", "1T", "1000 GB"},
	} {
		for _, s := range spellings {
			if got, err := ParsePersistSize(s); err != nil || got != want {
				t.Errorf("%q gave %d, %v; want %d", s, got, err, want)
			}
		}
	}
	checkForms(t, ParsePersistSize, forms{bad: map[string]string{
		"100": "a number and a unit", "-5GiB": "not a size", "50%": "not a size", "4GB": "from 4GiB", "999999999TiB": "to 1024TiB",
	}})
}

func TestPersistPaths(t *testing.T) {
	checkForms(t, ParsePersistPath, forms{
		good: map[string][]string{
			"/var/lib/tailscale": {"/var/lib/tailscale/", "/var//lib/./tailscale\n"}, "/srv": nil, "/var/log/journal": nil,
			"/opt/data": nil, "/opt/binaries": nil, "/opt/local-path-provisioner": nil, "/var/lib/longhorn": nil, "/var/lib/cni": nil, "/var/lib/nfs": nil,
		},
		bad: map[string]string{
			"srv": "absolute", "/": "absolute", "/a b": "absolute", "/srv/*": "absolute", "/srv/../etc": "absolute",
			"/opt": "would hide /opt/bin", "/opt/bin": "their programs", "/opt/cni/bin": "their programs", "/opt/extensions": "their programs",
			"/usr/local": "read-only", "/var/lib/etcd/x": "always persisted", "/run/a": "each boot",
			"/var": "would hide", "/etc/ssh": "would hide", "/home": "would hide /home/core/.ssh",
		},
	})
	if paths, err := ParsePersistPaths([]string{"/srv/b", "/srv/a", "/srv/a/"}); err != nil || fmt.Sprint(paths) != "[/srv/a /srv/b]" {
		t.Errorf("got %v, %v", paths, err)
	}
	wantError(t, "nested", failure(ParsePersistPaths([]string{"/srv/a/b", "/srv/a-b", "/srv/a"})), "/srv/a/b is inside /srv/a")
}

func TestNetworkSettings(t *testing.T) {
	checkForms(t, ParseStaticCIDR, forms{
		good: map[string][]string{"192.0.2.10/24": {" 192.0.2.10/24\n"}, "192.0.2.0/31": nil, "2001:db8::5/64": {"2001:DB8:0::5/64"}},
		bad:  map[string]string{"192.0.2.10": "prefix length", "127.0.0.1/8": "prefix length", "192.0.2.0/24": "like 192.0.2.1/24"},
	})
	checkForms(t, ParseBondMode, forms{good: map[string][]string{"802.3ad": {"LACP"}}, bad: map[string]string{"4": "use one of"}})

	cidr, router := netip.MustParsePrefix("192.0.2.10/24"), netip.MustParseAddr("192.0.2.1")
	for want, n := range map[string]Network{
		"make them agree":        {CIDR: netip.MustParsePrefix("192.0.2.11/24")},
		"needs a static address": {Gateway: router},
		"the same family":        {CIDR: cidr, Gateway: netip.MustParseAddr("fe80::1")},
		"needs a bond":           {BondMode: "802.3ad"},
	} {
		wantError(t, fmt.Sprint(n), n.Check("192.0.2.10"), want)
	}
	if err := (Network{CIDR: cidr, Gateway: router}).Check("node.example.com"); err != nil {
		t.Error(err)
	}
}

func TestExtensions(t *testing.T) {
	checkForms(t, ParseExtensionName, forms{
		good: map[string][]string{"docker-compose": {"Docker-Compose"}},
		bad:  map[string]string{"kubernetes": "kubernetes_version", "../a": "not the name"},
	})
	checkForms(t, ParseExtensionVersion, forms{
		good: map[string][]string{"1.32.2+k3s1": {"v1.32.2+k3s1\n"}},
		bad:  map[string]string{"latest": "not one version", "1/2": "not one version"},
	})
}

func TestAVirtualIP(t *testing.T) {
	c := testCluster()
	c.VirtualIP, c.Extensions = netip.MustParseAddr("192.0.2.100"), map[string]string{"keepalived": "9.9"}
	if got := fmt.Sprint(c.ExtensionsOf(Controller)["keepalived"], c.ExtensionsOf(Worker), c.CheckVirtualIP()); got != "9.9map[kubernetes:1.34.3] <nil>" {
		t.Errorf("got %s", got)
	}
	wantError(t, "a node's", c.CheckAddress(Worker, "192.0.2.100"), "an address of its own")
	c.Endpoint.Host = "192.0.2.101"
	wantError(t, "unused", c.CheckVirtualIP(), "nothing would use")
	c.ControllerAddresses = []string{"192.0.2.100"}
	wantError(t, "a controller's", c.CheckVirtualIP(), "a controller's address")
}
