package ignition

import (
	"embed"
	"strconv"
	"text/template"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

//go:embed files/ports
var portFiles embed.FS

var portTemplates = template.Must(template.ParseFS(portFiles, "files/ports/*"))

// stack is a port or a bond, with perhaps a VLAN on it. The topmost link has
// the address.
type stack struct {
	spec.Network
	MAC       spec.MAC
	BondPorts []spec.MAC
	VLANName  string
}

// ports writes networkd's files for a declared network. They sort before
// Flatcar's, which go on running DHCP on every other port.
func (b *builder) ports(m spec.Machine) {
	if m.Network.IsZero() {
		return
	}
	s := stack{Network: m.Network, MAC: m.MAC, BondPorts: m.BondPorts(), VLANName: "vlan" + strconv.Itoa(m.Network.VLAN)}
	files := []string{"base.network"}
	if len(s.BondMACs) > 0 {
		files = append(files, "bond.netdev", "member.network")
	}
	if s.VLAN != 0 {
		files = append(files, "vlan.netdev", "vlan.network")
	}
	for _, name := range files {
		templateFile(b, "/etc/systemd/network/10-liveboot-"+name, portTemplates.Lookup(name+".tmpl"), s)
	}
}
