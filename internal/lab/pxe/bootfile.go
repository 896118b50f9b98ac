//go:build linux

package pxe

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"

	"github.com/insomniacslk/dhcp/dhcpv4"
)

// iPXE's own options, inside option 175.
const (
	ipxePriority = dhcpv4.GenericOptionCode(1)
	ipxeNoProxy  = dhcpv4.GenericOptionCode(176)
)

type bootFile struct {
	server net.IP
	name   string
}

func bootFileOf(p *dhcpv4.DHCPv4) bootFile {
	return bootFile{p.ServerIPAddr, cmp.Or(p.BootFileName, p.BootFileNameOption())}
}

func (f bootFile) url() string {
	if strings.Contains(f.name, "://") {
		return f.name
	}
	return "tftp://" + f.server.String() + "/" + f.name
}

// firmwareFile is the choice of a BIOS that prefers the lease's file, as many do.
func (o offer) firmwareFile(ctx context.Context) (bootFile, error) {
	if leased := bootFileOf(o.lease); leased.name != "" {
		return leased, nil
	}
	return o.proxyFile(ctx)
}

// ipxeFile is iPXE's choice: the lease's file, unless the proxy has the higher priority.
func (o offer) ipxeFile(ctx context.Context) (bootFile, error) {
	if ipxeOption(o.lease, ipxeNoProxy) != 0 {
		o.proxy = nil
	}
	if o.proxy != nil && ipxeOption(o.proxy, ipxePriority) > ipxeOption(o.lease, ipxePriority) {
		return o.proxyFile(ctx)
	}
	return o.firmwareFile(ctx)
}

func (o offer) proxyFile(ctx context.Context) (bootFile, error) {
	if o.proxy == nil {
		return bootFile{}, errors.New("no boot file offered")
	}
	if named := bootFileOf(o.proxy); named.name != "" {
		return named, nil
	}
	return o.firstMenuItem(ctx)
}

// ipxeOption is zero for an option that is absent.
func ipxeOption(p *dhcpv4.DHCPv4, code dhcpv4.OptionCode) int8 {
	options := dhcpv4.Options{}
	if options.FromBytes(p.GetOneOption(dhcpv4.OptionEtherboot)) != nil || len(options.Get(code)) == 0 {
		return 0
	}
	return int8(options.Get(code)[0])
}
