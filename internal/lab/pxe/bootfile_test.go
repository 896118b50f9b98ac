//go:build linux

package pxe

import (
	"net"
	"testing"

	"github.com/insomniacslk/dhcp/dhcpv4"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhoseBootFileIsTaken(t *testing.T) {
	answer := func(file string, more ...dhcpv4.Modifier) *dhcpv4.DHCPv4 {
		p, err := dhcpv4.New(more...)
		must(t, err)
		p.BootFileName = file
		return p
	}
	own := func(code, value byte) dhcpv4.Modifier {
		return dhcpv4.WithGeneric(dhcpv4.OptionEtherboot, []byte{code, 1, value})
	}
	leases, pxe := dhcpv4.WithYourIP(net.IPv4(192, 0, 2, 9)), dhcpv4.WithOption(dhcpv4.OptClassIdentifier("PXEClient"))
	site, plain, eager := answer("site", leases), answer("proxy", pxe), answer("proxy", pxe, own(1, 1))
	for name, c := range map[string]struct {
		first, second  *dhcpv4.DHCPv4
		firmware, ipxe string
	}{
		"the lease names none":    {answer("", leases), plain, "proxy", "proxy"},
		"no priorities":           {site, plain, "site", "site"},
		"in option 67":            {answer("", leases, dhcpv4.WithOption(dhcpv4.OptBootFileName("site"))), plain, "site", "site"},
		"the proxy's is higher":   {site, eager, "site", "proxy"},
		"equal priorities":        {answer("site", leases, own(1, 1)), eager, "site", "site"},
		"a priority has a sign":   {site, answer("proxy", pxe, own(1, 0xff)), "site", "site"},
		"the lease bars proxies":  {answer("site", leases, own(176, 1)), eager, "site", "site"},
		"a PXE server is quicker": {answer("site", leases, pxe), eager, "site", "site"},
		"a PXE server is slower":  {eager, answer("site", leases, pxe), "site", "proxy"},
		"no proxy":                {site, answer("other"), "site", "site"},
		"no file":                 {answer("", leases), answer("other"), "", ""},
	} {
		var heard offers
		if !heard.add(c.first) {
			heard.add(c.second)
		}
		o := offer{lease: heard.site, proxy: heard.proxy}
		if got, err := o.firmwareFile(t.Context()); got.name != c.firmware || (err != nil) != (c.firmware == "") {
			t.Errorf("%s: the firmware took %q, %v", name, got.name, err)
		}
		if got, err := o.ipxeFile(t.Context()); got.name != c.ipxe || (err != nil) != (c.ipxe == "") {
			t.Errorf("%s: iPXE took %q, %v", name, got.name, err)
		}
	}
}
