//go:build !linux

package netboot

import (
	"net"
	"net/netip"
)

// makeRoom leaves the default if the system will not give as much.
func makeRoom(conn *net.UDPConn) { _ = conn.SetReadBuffer(burstBytes) }

// listenDHCP binds every address, as it must to hear broadcasts. Only Linux
// can listen beside a DHCP server on the same host.
func listenDHCP(port uint16) (socket, error) {
	conn, err := listenUDP(netip.Addr{}, port)
	if err != nil {
		return nil, err
	}
	return newUDPSocket(conn)
}
