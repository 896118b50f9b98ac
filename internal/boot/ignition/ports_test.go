package ignition

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/vincent-petithory/dataurl"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestNetworkFiles(t *testing.T) {
	cidr, router := netip.MustParsePrefix("192.0.2.21/24"), netip.MustParseAddr("192.0.2.1")
	cidr6 := netip.MustParsePrefix("2001:db8::21/64")
	for name, tc := range map[string]struct {
		network spec.Network
		// want has each file's name and then its words.
		want []string
	}{
		"nothing declared": {},
		"static": {spec.Network{CIDR: cidr, Gateway: router, DNSServers: []netip.Addr{router}}, []string{
			"base.network [Match] PermanentMACAddress=52:54:00:00:00:01 [Network] Address=192.0.2.21/24 Gateway=192.0.2.1 DNS=192.0.2.1",
		}},
		"a gateway outside the subnet": {spec.Network{CIDR: netip.MustParsePrefix("198.51.100.21/32"), Gateway: router, DNSServers: []netip.Addr{router}}, []string{
			"base.network [Match] PermanentMACAddress=52:54:00:00:00:01 [Network] Address=198.51.100.21/32 DNS=192.0.2.1 [Route] Gateway=192.0.2.1 GatewayOnLink=yes",
		}},
		"an IPv6 gateway outside the subnet": {spec.Network{CIDR: cidr6, Gateway: netip.MustParseAddr("2001:db8:1::1")}, []string{
			"base.network [Match] PermanentMACAddress=52:54:00:00:00:01 [Network] Address=2001:db8::21/64 [Route] Gateway=2001:db8:1::1 GatewayOnLink=yes",
		}},
		"a link-local IPv6 gateway": {spec.Network{CIDR: cidr6, Gateway: netip.MustParseAddr("fe80::1")}, []string{
			"base.network [Match] PermanentMACAddress=52:54:00:00:00:01 [Network] Address=2001:db8::21/64 Gateway=fe80::1",
		}},
		"a link-local IPv4 gateway": {spec.Network{CIDR: cidr, Gateway: netip.MustParseAddr("169.254.0.1")}, []string{
			"base.network [Match] PermanentMACAddress=52:54:00:00:00:01 [Network] Address=192.0.2.21/24 [Route] Gateway=169.254.0.1 GatewayOnLink=yes",
		}},
		"a bond without the netboot port": {spec.Network{BondMode: "active-backup", BondMACs: []spec.MAC{"52:54:00:00:00:02", "52:54:00:00:00:03"}, NetbootApart: true}, []string{
			"base.network [Match] Name=bond0 [Network] DHCP=yes [DHCPv4] ClientIdentifier=mac UseDomains=yes UseDNS=true UseMTU=true RouteMetric=512",
			"bond.netdev [NetDev] Name=bond0 Kind=bond MACAddress=52:54:00:00:00:02 [Bond] Mode=active-backup MIIMonitorSec=100ms",
			"member.network [Match] PermanentMACAddress=52:54:00:00:00:02 52:54:00:00:00:03 [Network] Bond=bond0",
		}},
		"DHCP with its own MTU": {spec.Network{MTU: 9000}, []string{
			"base.network [Match] PermanentMACAddress=52:54:00:00:00:01 [Link] MTUBytes=9000 [Network] DHCP=yes " +
				"[DHCPv4] ClientIdentifier=mac UseDomains=yes UseDNS=true UseMTU=false",
		}},
		"a VLAN on a bond": {spec.Network{CIDR: cidr, VLAN: 7, MTU: 9000, BondMode: "802.3ad", BondMACs: []spec.MAC{"52:54:00:00:00:02"}}, []string{
			"base.network [Match] Name=bond0 [Link] MTUBytes=9000 [Network] VLAN=vlan7 LinkLocalAddressing=no",
			"bond.netdev [NetDev] Name=bond0 Kind=bond MACAddress=52:54:00:00:00:01 " +
				"[Bond] Mode=802.3ad MIIMonitorSec=100ms LACPTransmitRate=fast TransmitHashPolicy=layer3+4",
			"member.network [Match] PermanentMACAddress=52:54:00:00:00:01 52:54:00:00:00:02 [Network] Bond=bond0",
			"vlan.netdev [NetDev] Name=vlan7 Kind=vlan [VLAN] Id=7",
			"vlan.network [Match] Name=vlan7 [Link] MTUBytes=9000 [Network] Address=192.0.2.21/24",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c, n := plain()
			n.Network = tc.network
			var got []string
			for _, f := range parsed(t, c, n).Storage.Files {
				if name, ok := strings.CutPrefix(f.Path, "/etc/systemd/network/10-liveboot-"); ok {
					content, err := dataurl.DecodeString(*f.Contents.Source)
					check(t, err)
					words := []string{name}
					for line := range strings.Lines(string(content.Data)) {
						if !strings.HasPrefix(line, "#") {
							words = append(words, strings.Fields(line)...)
						}
					}
					got = append(got, strings.Join(words, " "))
				}
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
