package netboot

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// The vendor classes of option 60. A reply must repeat the client's.
const (
	classPXE  = "PXEClient"
	classHTTP = "HTTPClient"
)

// bootFromFilename is option 43 with PXE_DISCOVERY_CONTROL set to skip the
// menu and boot server discovery.
var bootFromFilename = []byte{6, 1, 8, 255}

// preferProxy is option 175 with iPXE's priority set to 1. A lease has 0, and
// its boot file wins a tie.
var preferProxy = []byte{1, 1, 1}

var broadcast = netip.AddrFrom4([4]byte{255, 255, 255, 255})

// request is a DHCP packet from something that wants a boot file.
type request struct {
	packet *dhcpv4.DHCPv4
	mac    spec.MAC
	class  string
	arch   iana.Arch
	ipxe   bool
	// followUp is set on port 4011, where firmware asks again once it has an
	// address.
	followUp bool
}

// classify returns why a packet is not for a proxyDHCP server, if it is not.
func classify(data []byte, followUp bool) (request, error) {
	p, err := dhcpv4.FromBytes(data)
	if err != nil {
		return request{}, fmt.Errorf("not DHCP: %w", err)
	}
	if p.OpCode != dhcpv4.OpcodeBootRequest || p.HWType != iana.HWTypeEthernet || len(p.ClientHWAddr) != 6 {
		return request{}, errors.New("not a request from an Ethernet port")
	}
	r := request{packet: p, mac: spec.MAC(p.ClientHWAddr.String()), followUp: followUp}

	// A REQUEST on port 67 is for the server that leases addresses.
	kind := p.MessageType()
	if followUp && kind != dhcpv4.MessageTypeRequest && kind != dhcpv4.MessageTypeInform ||
		!followUp && kind != dhcpv4.MessageTypeDiscover {
		return r, fmt.Errorf("a %s is not for a proxy on this port", kind)
	}

	// The class reads PXEClient:Arch:00007:UNDI:003016.
	fields := strings.Split(p.ClassIdentifier(), ":")
	if r.class = fields[0]; r.class != classPXE && r.class != classHTTP {
		return r, errors.New("not a boot request")
	}
	r.ipxe = slices.Contains(p.UserClass(), "iPXE")

	// Firmware that names no architecture at all predates UEFI.
	if archs := p.ClientArch(); len(archs) > 0 {
		r.arch = archs[0]
	} else if len(fields) > 2 && fields[1] == "Arch" {
		code, err := strconv.ParseUint(fields[2], 10, 16)
		if err != nil {
			return r, errors.New("its vendor class has a malformed architecture")
		}
		r.arch = iana.Arch(code)
	}
	return r, nil
}

// answer builds the reply of the server whose HTTP side is at web. It offers
// no address and no lease.
func answer(r request, web netip.AddrPort) (*dhcpv4.DHCPv4, error) {
	self := net.IP(web.Addr().AsSlice())
	reply := &dhcpv4.DHCPv4{
		OpCode:        dhcpv4.OpcodeBootReply,
		HWType:        r.packet.HWType,
		TransactionID: r.packet.TransactionID,
		Flags:         r.packet.Flags,
		ClientHWAddr:  r.packet.ClientHWAddr,
		GatewayIPAddr: r.packet.GatewayIPAddr,
		// Without a next server, iPXE ignores the file name.
		ServerIPAddr: self,
		Options:      dhcpv4.OptionsFromList(dhcpv4.OptServerIdentifier(self), dhcpv4.OptClassIdentifier(r.class)),
	}
	if r.followUp {
		reply.UpdateOption(dhcpv4.OptMessageType(dhcpv4.MessageTypeAck))
		reply.ClientIPAddr = r.packet.ClientIPAddr
	} else {
		reply.UpdateOption(dhcpv4.OptMessageType(dhcpv4.MessageTypeOffer))
		// A relay has no offered address to send this to.
		reply.SetBroadcast()
	}
	// PXE requires option 97, but some firmware omits it and still expects to boot.
	for _, code := range []dhcpv4.OptionCode{dhcpv4.OptionClientMachineIdentifier, dhcpv4.OptionRelayAgentInformation} {
		if value := r.packet.Options.Get(code); len(value) > 0 {
			reply.UpdateOption(dhcpv4.OptGeneric(code, value))
		}
	}

	// The name goes in the header's field, which is padded with zeros. Some
	// firmware reads past the end of option 67.
	l := loaderFor(r.arch)
	switch {
	case r.ipxe:
		reply.BootFileName = scriptURL(web, r.mac)
		reply.UpdateOption(dhcpv4.OptGeneric(dhcpv4.OptionEtherboot, preferProxy))
	case l == nil:
		return nil, fmt.Errorf("its firmware has architecture code %d, and only x86-64 (BIOS or UEFI) and arm64 (UEFI) can boot", uint16(r.arch))
	case r.class == classHTTP:
		reply.BootFileName = loaderURL(web, r.mac, l)
	default:
		reply.ServerHostName = self.String()
		reply.BootFileName = loaderPath(r.mac, l)
		// Some UEFI firmware drops an offer that has option 43. Without it,
		// all of them ask again on port 4011.
		if l == biosLoader {
			reply.UpdateOption(dhcpv4.OptGeneric(dhcpv4.OptionVendorSpecificInformation, bootFromFilename))
		}
	}
	return reply, nil
}

// destination is where the reply to a request that came from source goes.
func destination(r request, source netip.AddrPort) netip.AddrPort {
	if r.followUp && !source.Addr().IsUnspecified() {
		// BIOS firmware asks from port 68 and UEFI firmware from port 4011.
		return source
	}
	if relay, ok := netip.AddrFromSlice(r.packet.GatewayIPAddr.To4()); ok && !relay.IsUnspecified() {
		return netip.AddrPortFrom(relay, dhcpv4.ServerPort)
	}
	return netip.AddrPortFrom(broadcast, source.Port())
}
