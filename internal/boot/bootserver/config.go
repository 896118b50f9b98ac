package bootserver

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"path/filepath"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot"
)

// What the zero values of a Config stand for.
const (
	DefaultDirectory     = ".liveboot"
	DefaultHTTPPort      = 8080
	DefaultIPXEDirectory = "/usr/lib/ipxe"
)

// IPXEDirectories are searched unless a Config names one: Debian's, and that of
// Fedora, openSUSE and Arch. Alpine's is left out, because its builds embed a
// script that boots Alpine from the internet, whatever DHCP says.
var IPXEDirectories = []string{DefaultIPXEDirectory, "/usr/share/ipxe"}

// Config describes an embedded or standing server.
type Config struct {
	// Directory holds the inventory and the image cache.
	Directory string
	// Address is the IPv4 address to listen on and advertise. Empty means all
	// of them, advertising the one that faces each client.
	Address       string
	HTTPPort      int
	IPXEDirectory string
	// IPXELoaders take the place of the directory's, each for its firmware.
	IPXELoaders map[netboot.Firmware]Download
	// DisableDHCP is for a site whose own DHCP server names the boot files.
	// TFTP and HTTP stay on.
	DisableDHCP bool
	// DisableTFTP is for a site whose own TFTP server has the loaders as well.
	DisableTFTP bool
}

func (c Config) network() (netboot.Config, error) {
	port := cmp.Or(c.HTTPPort, DefaultHTTPPort)
	if port < 1 || port > math.MaxUint16 {
		return netboot.Config{}, fmt.Errorf("the boot server's HTTP port is %d, and must be from 1 to 65535", port)
	}
	n := netboot.Config{
		Ports:           netboot.StandardPorts(uint16(port)),
		IPXEDirectories: IPXEDirectories,
		DisableDHCP:     c.DisableDHCP,
		DisableTFTP:     c.DisableTFTP,
	}
	if c.IPXEDirectory != "" {
		n.IPXEDirectories = []string{c.IPXEDirectory}
	}
	if c.Address == "" {
		return n, nil
	}
	addr, err := netip.ParseAddr(c.Address)
	if err != nil || !addr.Is4() {
		return netboot.Config{}, fmt.Errorf("the boot server's address is %q, and must be an IPv4 address of this host, with no port", c.Address)
	}
	if !addr.IsUnspecified() {
		n.Address = addr
	}
	return n, nil
}

func newCache(directory string, log *slog.Logger) *flatcar.Cache {
	return flatcar.NewCache(filepath.Join(directory, "cache"), log)
}

func orDiscard(log *slog.Logger) *slog.Logger {
	return cmp.Or(log, slog.New(slog.DiscardHandler))
}
