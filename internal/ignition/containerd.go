package ignition

import (
	_ "embed"
	"errors"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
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
	b.dropIn("containerd.service", "10-liveboot-config.conf", containerdDropIn)
	files, err := ContainerdFiles(registries)
	b.err = errors.Join(b.err, err)
	for _, f := range files {
		b.file(f.Path, f.Mode, f.Content)
	}
}

// ContainerdFiles returns its configuration, which suits any distribution.
func ContainerdFiles(registries map[string]string) ([]spec.File, error) {
	files := []spec.File{{Path: "/etc/containerd/config.toml", Mode: 0o644, Content: containerdConfig}}
	for _, registry := range slices.Sorted(maps.Keys(registries)) {
		url := registries[registry]
		_, location, _ := strings.Cut(url, "://")
		var hosts strings.Builder
		if err := hostsTemplate.Execute(&hosts, mirror{URL: url, OverridePath: strings.Contains(location, "/v2/")}); err != nil {
			return nil, err
		}
		files = append(files, spec.File{Path: "/etc/containerd/certs.d/" + registry + "/hosts.toml", Mode: 0o644, Content: hosts.String()})
	}
	return files, nil
}
