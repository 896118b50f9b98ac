package ignition

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"text/template"
)

var (
	//go:embed files/containerd.toml
	containerdConfig string
	//go:embed files/containerd-config.conf
	containerdDropIn string
	//go:embed files/hosts.toml.tmpl
	hostsText string

	hostsTemplate = template.Must(template.New("hosts.toml").Parse(hostsText))
)

type mirror struct {
	URL string
	// OverridePath keeps containerd from adding /v2 to a URL that has it in
	// the middle, as that of a Harbor project does.
	OverridePath bool
}

func (b *builder) containerd(registries map[string]string) {
	// Docker would start on demand, and change the firewall under the pods.
	b.link("/etc/extensions/docker-flatcar.raw", "/dev/null")
	b.file("/etc/containerd/config.toml", 0o644, containerdConfig)
	b.dropIn("containerd.service", "10-liveboot-config.conf", containerdDropIn)
	for _, registry := range slices.Sorted(maps.Keys(registries)) {
		url := registries[registry]
		_, location, _ := strings.Cut(url, "://")
		templateFile(b, "/etc/containerd/certs.d/"+registry+"/hosts.toml", hostsTemplate,
			mirror{URL: url, OverridePath: strings.Contains(location, "/v2/")})
	}
}
