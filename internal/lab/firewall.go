//go:build linux

package lab

import (
	"errors"
	"net"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// dropTable is the routing table in which the supervisor's network.sh loses every packet.
const dropTable = 22

// SetSSH passes or silently drops what the operator's host sends to the machine's port 22,
// on open connections too. It is for the supervisor, whose network that host has.
func (m Machine) SetSSH(open bool) error {
	rule := netlink.NewRule()
	rule.Priority, rule.Table = 1, dropTable
	rule.Dst = netlink.NewIPNet(net.ParseIP(m.Address()))
	rule.IPProto, rule.Dport = unix.IPPROTO_TCP, netlink.NewRulePortRange(22, 22)

	change, doneAlready := netlink.RuleAdd, unix.EEXIST
	if open {
		change, doneAlready = netlink.RuleDel, unix.ENOENT
	}
	if err := change(rule); !errors.Is(err, doneAlready) {
		return err
	}
	return nil
}
