//go:build linux

package lab

import (
	"errors"

	"github.com/vishvananda/netlink"
)

// SetLink switches the machine's ports on the rack's switches, where it has any just now.
// It is for the supervisor, in whose network they are.
func (m Machine) SetLink(up bool) error {
	set := netlink.LinkSetDown
	if up {
		set = netlink.LinkSetUp
	}
	for _, name := range []string{"port-" + m.Name, "vlan-" + m.Name} {
		port, err := netlink.LinkByName(name)
		if err == nil {
			err = set(port)
		}
		if err != nil && !errors.As(err, new(netlink.LinkNotFoundError)) {
			return err
		}
	}
	return nil
}
