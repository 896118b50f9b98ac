//go:build linux

package pxe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/dhcpv4/nclient4"
)

// PXE's own options, inside DHCP's vendor-specific one.
const (
	bootMenu = dhcpv4.GenericOptionCode(9)
	bootItem = dhcpv4.GenericOptionCode(71)
)

const bootServerPort = 4011

// firstMenuItem is for dnsmasq, which offers a menu in place of a file. It asks
// the proxy from the leased address.
func (o offer) firstMenuItem(ctx context.Context) (bootFile, error) {
	vendor := dhcpv4.Options{}
	if err := vendor.FromBytes(o.proxy.GetOneOption(dhcpv4.OptionVendorSpecificInformation)); err != nil {
		return bootFile{}, fmt.Errorf("the proxy's PXE options: %w", err)
	}
	menu := vendor.Get(bootMenu)
	if len(menu) < 2 {
		return bootFile{}, errors.New("the proxy offers neither a boot file nor a menu")
	}
	// An item is a type, with which the menu's entry starts, and layer 0.
	item := dhcpv4.OptionsFromList(dhcpv4.OptGeneric(bootItem, []byte{menu[0], menu[1], 0, 0}))
	question, err := dhcpv4.New(slices.Concat(o.identity, []dhcpv4.Modifier{
		dhcpv4.WithMessageType(dhcpv4.MessageTypeRequest),
		dhcpv4.WithHwAddr(o.proxy.ClientHWAddr),
		dhcpv4.WithClientIP(o.address.IP),
		dhcpv4.WithGeneric(dhcpv4.OptionVendorSpecificInformation, append(item.ToBytes(), dhcpv4.OptionEnd.Code())),
	})...)
	if err != nil {
		return bootFile{}, err
	}

	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: o.address.IP, Port: dhcpv4.ClientPort})
	if err != nil {
		return bootFile{}, err
	}
	client, err := nclient4.NewWithConn(conn, o.proxy.ClientHWAddr, nclient4.WithTimeout(time.Second), nclient4.WithRetry(3))
	if err != nil {
		return bootFile{}, errors.Join(err, conn.Close())
	}
	defer client.Close()
	server := &net.UDPAddr{IP: o.proxy.ServerIdentifier(), Port: bootServerPort}
	answer, err := client.SendAndRead(ctx, server, question, nclient4.IsMessageType(dhcpv4.MessageTypeAck))
	if err != nil {
		return bootFile{}, fmt.Errorf("asking %s for the boot file: %w", server, err)
	}
	return bootFileOf(answer), nil
}
