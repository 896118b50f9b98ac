package netboot

import (
	"bytes"
	"embed"
	"net/netip"
	"strings"
	"text/template"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

//go:embed scripts/*.ipxe
var scriptFiles embed.FS

var scripts = template.Must(template.ParseFS(scriptFiles, "scripts/*.ipxe"))

// maxAttempts bounds how often a machine loads its images while the server
// answers. Waiting does not cure too little memory, or the wrong architecture.
const maxAttempts = 10

type scriptData struct {
	Base, Images, MAC, Kernel, Initrd, ConfigInitrd string
	Args                                            []string
	NextAttempt                                     int
	Reason                                          string
}

// machineScript relies on inventory.Entry.Validate to keep syntax out.
func machineScript(web netip.AddrPort, e inventory.Entry, attempt int) ([]byte, error) {
	data := scriptData{
		Base:        baseURL(web),
		Images:      baseURL(web) + "/assets/" + hyphenated(e.MAC) + "/" + e.Release.Version,
		MAC:         hyphenated(e.MAC),
		Kernel:      flatcar.KernelFile,
		Initrd:      flatcar.InitrdFile,
		Args:        e.KernelArgs,
		NextAttempt: attempt + 1,
	}
	if e.IgnitionInInitrd {
		data.ConfigInitrd = configInitrd
	}
	return render("machine.ipxe", data)
}

// chainScript names netX, the port that iPXE has just booted from, where net0
// would be the first port even if it is unplugged.
func chainScript(web netip.AddrPort) ([]byte, error) {
	return render("boot.ipxe", scriptData{Base: baseURL(web)})
}

// exitScript sends a machine on to its next boot device. An error status would
// not: a script cannot tell a 404 from a server that is away.
func exitScript(reason string) ([]byte, error) {
	return render("exit.ipxe", scriptData{Reason: reason})
}

func render(name string, data scriptData) ([]byte, error) {
	var out bytes.Buffer
	err := scripts.ExecuteTemplate(&out, name, data)
	return out.Bytes(), err
}

func baseURL(web netip.AddrPort) string { return "http://" + web.String() }

func scriptURL(web netip.AddrPort, mac spec.MAC) string {
	return baseURL(web) + "/ipxe?mac=" + hyphenated(mac)
}

// loaderPath carries the MAC because nothing else in a TFTP request tells
// which machine it is from.
func loaderPath(mac spec.MAC, l *loader) string { return hyphenated(mac) + "/" + l.name }

func loaderURL(web netip.AddrPort, mac spec.MAC, l *loader) string {
	return baseURL(web) + "/loaders/" + loaderPath(mac, l)
}

// hyphenated is the spelling that no client escapes or takes for a URL scheme.
func hyphenated(mac spec.MAC) string { return strings.ReplaceAll(string(mac), ":", "-") }
