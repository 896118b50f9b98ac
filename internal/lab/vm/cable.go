//go:build linux

package vm

import (
	"bytes"
	"os"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

// tagOffset is where an 802.1Q tag goes: after the two addresses.
const tagOffset = 12

var tag = []byte{0x81, 0x00, lab.VLAN >> 8, lab.VLAN & 0xff}

// plug returns the machine's end of its cable. It lasts as long as the rack.
func plug(m lab.Machine) (*os.File, error) {
	if !m.Trunk {
		return tap("port-"+m.Name, "switch", netlink.TUNTAP_VNET_HDR)
	}
	// The host's kernel may know no VLANs, so the tags are handled here.
	untagged, err := tap("port-"+m.Name, "switch", 0)
	if err != nil {
		return nil, err
	}
	tagged, err := tap("vlan-"+m.Name, "vlan-switch", 0)
	if err != nil {
		return nil, err
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	cable := os.NewFile(uintptr(ends[0]), "cable")
	go carry(untagged, func(frame []byte) (*os.File, []byte) { return cable, frame })
	go carry(tagged, func(frame []byte) (*os.File, []byte) { return cable, slices.Insert(frame, tagOffset, tag...) })
	go carry(cable, func(frame []byte) (*os.File, []byte) {
		if bytes.HasPrefix(frame[tagOffset:], tag) {
			return tagged, slices.Delete(frame, tagOffset, tagOffset+len(tag))
		}
		return untagged, frame
	})
	return os.NewFile(uintptr(ends[1]), "cable"), nil
}

func carry(from *os.File, route func(frame []byte) (*os.File, []byte)) {
	buffer := make([]byte, 1<<16)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if n > tagOffset {
			to, frame := route(buffer[:n])
			_, _ = to.Write(frame) // a network may lose frames
		}
	}
}

func tap(name, bridge string, flags netlink.TuntapFlag) (*os.File, error) {
	master, err := netlink.LinkByName(bridge)
	if err != nil {
		return nil, err
	}
	link := &netlink.Tuntap{
		LinkAttrs: netlink.LinkAttrs{Name: name, MasterIndex: master.Attrs().Index},
		Mode:      netlink.TUNTAP_MODE_TAP, Flags: netlink.TUNTAP_NO_PI | flags, Queues: 1, NonPersist: true,
	}
	if err := netlink.LinkAdd(link); err != nil {
		return nil, err
	}
	return link.Fds[0], netlink.LinkSetUp(link)
}
