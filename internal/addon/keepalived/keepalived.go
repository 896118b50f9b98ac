// Package keepalived renders the files with which controllers share a virtual
// IP. It does no I/O.
package keepalived

import (
	"embed"
	"net/netip"
	"path"
	"strings"
	"text/template"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	// Service is the extension's unit.
	Service = "keepalived.service"
	// CheckPath is the program that tells keepalived whether a controller may hold the address.
	CheckPath = spec.ProgramDirectory + "/check-api"
	// FirstCheckPath is where the first release put it.
	FirstCheckPath = "/etc/keepalived/check-api"
)

//go:embed *.tmpl
var sources embed.FS

var templates = template.Must(template.ParseFS(sources, "*.tmpl"))

// Files returns a controller's files. link is the one that has its address.
func Files(c spec.Cluster, link string) ([]spec.File, error) {
	data := struct {
		IP       netip.Addr
		Link     string
		Port     int
		RouterID byte
		// Shared is true if another controller can take the address.
		Shared bool
	}{c.VirtualIP, link, c.Endpoint.Port, routerID(c.VirtualIP), len(c.ControllerAddresses) > 1}

	files := []spec.File{
		{Path: CheckPath, Mode: 0o755},
		{Path: "/etc/keepalived/keepalived.conf", Mode: 0o644},
		{Path: "/etc/systemd/system/" + Service + ".d/20-liveboot.conf", Mode: 0o644},
	}
	for i, f := range files {
		var content strings.Builder
		if err := templates.ExecuteTemplate(&content, path.Base(f.Path)+".tmpl", data); err != nil {
			return nil, err
		}
		files[i].Content = content.String()
	}
	return files, nil
}

// routerID must differ between the virtual routers of a subnet, as the last
// byte of their addresses mostly does. VRRP has no id 0.
func routerID(ip netip.Addr) byte {
	if last := ip.As16()[15]; last != 0 {
		return last
	}
	return 255
}
