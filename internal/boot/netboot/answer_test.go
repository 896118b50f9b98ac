package netboot

import (
	"bytes"
	"net"
	"net/netip"
	"testing"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"
)

var web = netip.MustParseAddrPort("192.0.2.1:8080")

func exchange(t *testing.T, p *dhcpv4.DHCPv4, followUp bool) *dhcpv4.DHCPv4 {
	t.Helper()
	r, err := classify(p.ToBytes(), followUp)
	must(t, err)
	reply, err := answer(r, web)
	must(t, err)
	reply, err = dhcpv4.FromBytes(reply.ToBytes())
	must(t, err)
	return reply
}

func TestFirmwareGetsItsLoaderAndIPXEGetsTheScript(t *testing.T) {
	for _, c := range []struct {
		arch        iana.Arch
		class, file string
		option43    []byte
	}{
		{0, "PXEClient", "52-54-00-00-00-0a/undionly.kpxe", []byte{6, 1, 8, 255}},
		{7, "PXEClient", "52-54-00-00-00-0a/snponly.efi", nil},
		{9, "PXEClient", "52-54-00-00-00-0a/snponly.efi", nil},
		{11, "PXEClient", "52-54-00-00-00-0a/snponly-arm64.efi", nil},
		{16, "HTTPClient", "http://192.0.2.1:8080/loaders/52-54-00-00-00-0a/snponly.efi", nil},
		{19, "HTTPClient", "http://192.0.2.1:8080/loaders/52-54-00-00-00-0a/snponly-arm64.efi", nil},
	} {
		t.Run(c.arch.String(), func(t *testing.T) {
			offer := exchange(t, discover(t, knownMAC, c.arch), false)
			ack := exchange(t, discover(t, knownMAC, c.arch, asRequest), true)
			if offer.MessageType() != dhcpv4.MessageTypeOffer || ack.MessageType() != dhcpv4.MessageTypeAck {
				t.Errorf("got %s and %s", offer.MessageType(), ack.MessageType())
			}
			for _, reply := range []*dhcpv4.DHCPv4{offer, ack} {
				if reply.BootFileName != c.file || reply.ClassIdentifier() != c.class ||
					!bytes.Equal(reply.GetOneOption(dhcpv4.OptionVendorSpecificInformation), c.option43) ||
					reply.ServerIPAddr.String() != "192.0.2.1" || reply.ServerIdentifier().String() != "192.0.2.1" {
					t.Errorf("got %s", reply.Summary())
				}
			}
			if got := exchange(t, discover(t, knownMAC, c.arch, asIPXE), false).BootFileName; got != "http://192.0.2.1:8080/ipxe?mac=52-54-00-00-00-0a" {
				t.Errorf("iPXE got %q", got)
			}
		})
	}
}

func TestAnUnknownArchitectureGetsNoFile(t *testing.T) {
	r, err := classify(discover(t, knownMAC, iana.EFI_IA32).ToBytes(), false)
	must(t, err)
	if _, err = answer(r, web); err == nil {
		t.Fatal("it was answered")
	}
	wantText(t, err.Error(), "architecture code 6")
}

func TestTheVendorClassStandsInForAMissingArchitecture(t *testing.T) {
	p := discover(t, knownMAC, 0, dhcpv4.WithoutOption(dhcpv4.OptionClientSystemArchitectureType),
		dhcpv4.WithOption(dhcpv4.OptClassIdentifier("PXEClient:Arch:00007:UNDI:003016")))
	wantText(t, exchange(t, p, false).BootFileName, "snponly.efi")
}

func TestTheMachineIDAndRelayOptionsAreEchoedIfPresent(t *testing.T) {
	value := append([]byte{0}, "0123456789abcdef"...)
	for _, code := range []dhcpv4.OptionCode{dhcpv4.OptionClientMachineIdentifier, dhcpv4.OptionRelayAgentInformation} {
		if exchange(t, discover(t, knownMAC, 7), false).Options.Has(code) {
			t.Errorf("%s was made up", code)
		}
		if got := exchange(t, discover(t, knownMAC, 7, dhcpv4.WithGeneric(code, value)), false).GetOneOption(code); !bytes.Equal(got, value) {
			t.Errorf("%s came back as %q", code, got)
		}
	}
}

func TestOtherDHCPTrafficIsLeftAlone(t *testing.T) {
	for name, change := range map[string]dhcpv4.Modifier{
		"a request for a lease": asRequest,
		"an operating system":   dhcpv4.WithoutOption(dhcpv4.OptionClassIdentifier),
		"another server":        func(p *dhcpv4.DHCPv4) { p.OpCode = dhcpv4.OpcodeBootReply },
		"not Ethernet":          dhcpv4.WithHWType(iana.HWTypeInfiniband),
	} {
		if _, err := classify(discover(t, knownMAC, 0, change).ToBytes(), false); err == nil {
			t.Errorf("%s was taken for a boot request", name)
		}
	}
}

func TestWhereRepliesGo(t *testing.T) {
	for _, c := range []struct {
		relay, source string
		followUp      bool
		want          string
	}{
		{"0.0.0.0", "0.0.0.0:68", false, "255.255.255.255:68"},
		{"198.51.100.1", "192.0.2.254:67", false, "198.51.100.1:67"},
		{"0.0.0.0", "192.0.2.9:4011", true, "192.0.2.9:4011"},
		{"198.51.100.1", "198.51.100.9:68", true, "198.51.100.9:68"},
	} {
		r := request{packet: discover(t, knownMAC, 0, dhcpv4.WithGatewayIP(net.ParseIP(c.relay))), followUp: c.followUp}
		if got := destination(r, netip.MustParseAddrPort(c.source)); got.String() != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestWhichAddressIsAdvertised(t *testing.T) {
	networks := []netip.Prefix{
		netip.MustParsePrefix("169.254.0.1/16"), netip.MustParsePrefix("192.0.2.1/24"), netip.MustParsePrefix("192.0.2.2/24"),
	}
	parse := func(s string) netip.Addr { a, _ := netip.ParseAddr(s); return a }
	for _, c := range []struct{ configured, sentTo, want string }{
		{"", "255.255.255.255", "192.0.2.1"},
		{"", "192.0.2.2", "192.0.2.2"},
		{"192.0.2.2", "255.255.255.255", "192.0.2.2"},
		{"198.51.100.1", "198.51.100.1", "198.51.100.1"},
		{"198.51.100.1", "255.255.255.255", ""},
	} {
		got, err := advertised(parse(c.configured), parse(c.sentTo), networks)
		if got != parse(c.want) || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}

func FuzzNoReplyLeasesAnAddress(f *testing.F) {
	f.Add(discover(f, knownMAC, 0).ToBytes(), false)
	f.Add(discover(f, knownMAC, 16).ToBytes(), false)
	f.Add(discover(f, knownMAC, 9, asIPXE).ToBytes(), false)
	f.Add(discover(f, knownMAC, 7, asRequest).ToBytes(), true)
	f.Fuzz(func(t *testing.T, data []byte, followUp bool) {
		r, err := classify(data, followUp)
		if err != nil {
			return
		}
		reply, err := answer(r, web)
		if err != nil {
			return
		}
		wire := reply.ToBytes()
		got, err := dhcpv4.FromBytes(wire)
		must(t, err)
		if !got.YourIPAddr.IsUnspecified() || got.Options.Has(dhcpv4.OptionIPAddressLeaseTime) ||
			got.TransactionID != r.packet.TransactionID || got.BootFileName != reply.BootFileName ||
			!destination(r, web).IsValid() {
			t.Errorf("got %s", got.Summary())
		}
		if _, err := classify(wire, followUp); err == nil {
			t.Error("two servers would answer each other")
		}
	})
}

func TestOnlyIPXEIsToldToPreferTheProxy(t *testing.T) {
	for followUp, kind := range map[bool]dhcpv4.MessageType{false: dhcpv4.MessageTypeDiscover, true: dhcpv4.MessageTypeRequest} {
		as := dhcpv4.WithMessageType(kind)
		if got := exchange(t, discover(t, knownMAC, 7, as, asIPXE), followUp).GetOneOption(dhcpv4.OptionEtherboot); !bytes.Equal(got, []byte{1, 1, 1}) {
			t.Errorf("iPXE's %s got the option %v", kind, got)
		}
		if exchange(t, discover(t, knownMAC, 7, as), followUp).Options.Has(dhcpv4.OptionEtherboot) {
			t.Errorf("firmware's %s got iPXE's option", kind)
		}
	}
}
