package netboot

import (
	"net/netip"
	"testing"

	"github.com/vishvananda/netlink"
)

func TestTFTPAnswersFromTheAddressAskedAndNeverABroadcast(t *testing.T) {
	if !isolated(t) {
		return
	}
	f := firmware{t, plug(t, "a", "192.0.2.1/24", "192.0.2.9/24", 2070)}
	must(t, configure("a", "192.0.2.2/24"))
	link, err := netlink.LinkByName("a")
	must(t, err)
	must(t, netlink.LinkSetMTU(link, 1280))
	l := start(t, Config{Ports: StandardPorts(8080), DisableDHCP: true})

	f.say(netip.MustParseAddrPort("255.255.255.255:69"), "\x00\x01network-confg\x00octet\x00")
	f.say(netip.MustParseAddrPort("192.0.2.255:69"), "\x00\x01network-confg\x00octet\x00")
	second := netip.MustParseAddrPort("192.0.2.2:69")
	f.say(second, readLoader+"blksize\x001456\x00")
	granted, transfer := f.hear()
	if granted != "\x00\x06blksize\x001248\x00" || transfer.Addr() != second.Addr() {
		t.Fatalf("%s answered %q", transfer, granted)
	}
	if got := f.download(transfer, 1248); got != contentOf("snponly.efi") {
		t.Errorf("got %d bytes", len(got))
	}
	must(t, l.Close())
}

func TestOnlySomeAddressesGoToMany(t *testing.T) {
	networks := []netip.Prefix{netip.MustParsePrefix("10.0.0.1/23"), netip.MustParsePrefix("10.1.0.1/31"), netip.MustParsePrefix("10.2.0.255/32")}
	for address, want := range map[string]bool{
		"255.255.255.255": true, "224.0.0.1": true, "10.0.1.255": true,
		"10.0.0.255": false, "10.1.0.1": false, "10.2.0.255": false, "10.3.0.255": false,
	} {
		if got := toMany(netip.MustParseAddr(address), networks); got != want {
			t.Errorf("%s: got %t", address, got)
		}
	}
}
