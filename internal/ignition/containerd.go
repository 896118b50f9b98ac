package ignition

import (
	_ "embed"
	"errors"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/coreos/ignition/v2/config/v3_4/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const containerdPath = "/etc/containerd/config.toml"

var (
	//go:embed files/containerd.toml.tmpl
	containerdText string
	//go:embed files/containerd-config.conf
	containerdDropIn string
	//go:embed files/hosts.toml.tmpl
	hostsText string

	containerdTemplate = template.Must(template.New("config.toml").Parse(containerdText))
	hostsTemplate      = template.Must(template.New("hosts.toml").Parse(hostsText))
)

type mirror struct {
	URL string
	// OverridePath keeps containerd from adding /v2 to a URL that has it in
	// the middle, as that of a Harbor project does.
	OverridePath bool
}

func (b *builder) containerd(c spec.Cluster) {
	// Docker would start on demand, and change the firewall under the pods.
	b.link("/etc/extensions/docker-flatcar.raw", "/dev/null")
	b.dropIn("containerd.service", "10-liveboot-config.conf", containerdDropIn)
	files, err := ContainerdFiles(c)
	b.err = errors.Join(b.err, err)
	for _, f := range files {
		b.file(f.Path, f.Mode, f.Content)
	}
}

// ContainerdConfig returns its main file, which suits any distribution.
func ContainerdConfig(c spec.Cluster) (spec.File, error) {
	var content strings.Builder
	err := containerdTemplate.Execute(&content, kubeadm.PauseImage(c))
	return spec.File{Path: containerdPath, Mode: 0o644, Content: content.String()}, err
}

// ReplacesContainerdConfig reports whether one of the node's snippets brings that file.
func ReplacesContainerdConfig(n spec.Node) bool {
	return slices.ContainsFunc(n.IgnitionSnippets, func(text string) bool {
		snippet, _ := spec.DecodeIgnitionSnippet(text) // the node has booted with it
		return slices.ContainsFunc(snippet.Storage.Files, func(f types.File) bool { return f.Path == containerdPath }) ||
			slices.ContainsFunc(snippet.Storage.Links, func(l types.Link) bool { return l.Path == containerdPath })
	})
}

// ContainerdFiles returns the main file, and one for each mirror.
func ContainerdFiles(c spec.Cluster) ([]spec.File, error) {
	config, err := ContainerdConfig(c)
	if err != nil {
		return nil, err
	}
	files, registries := []spec.File{config}, c.Mirrors.Registries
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
