package ignition

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"text/template"

	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// ContainerdPath is its main file.
const ContainerdPath = nodeapi.ContainerdConfig

// pauseMark tells the line that is liveboot's to change, whatever else others have put in the file.
const pauseMark = " # liveboot keeps this to the image that kubeadm lists.\n"

var (
	//go:embed files/containerd.toml.tmpl
	containerdText string
	//go:embed files/containerd-config.conf
	containerdDropIn string

	containerdTemplate = template.Must(template.New("config.toml").Parse(containerdText))
)

func (b *builder) containerd(c spec.Cluster, settings string) {
	// Docker would start on demand, and change the firewall under the pods.
	b.link("/etc/extensions/docker-flatcar.raw", "/dev/null")
	b.dropIn("containerd.service", "10-liveboot-config.conf", containerdDropIn)
	for _, f := range ContainerdFiles(c) {
		if f.Path == ContainerdPath && settings != "" {
			var err error
			f.Content, err = mergedContainerdConfig(c, settings)
			b.err = errors.Join(b.err, err)
		}
		b.file(f.Path, f.Mode, f.Content)
	}
}

func pauseLine(c spec.Cluster) string {
	return fmt.Sprintf("sandbox_image = %q%s", kubeadm.PauseImage(c), pauseMark)
}

func containerdConfig(pauseLine string) string {
	var content strings.Builder
	_ = containerdTemplate.Execute(&content, pauseLine) // it only inserts a string
	return content.String()
}

// WithPauseImage returns a node's main file with the cluster's pause image. A file
// without liveboot's line stays as it is, unless it is the first release's and adopt is set.
func WithPauseImage(present string, c spec.Cluster, adopt bool) (content string, ours bool) {
	if adopt && present == containerdConfig("") {
		return containerdConfig(pauseLine(c)), true
	}
	for line := range strings.Lines(present) {
		if strings.HasSuffix(line, pauseMark) {
			return strings.Replace(present, line, pauseLine(c), 1), true
		}
	}
	return present, false
}

// ContainerdFiles returns its configuration, which suits any distribution.
func ContainerdFiles(c spec.Cluster) []spec.File {
	return append([]spec.File{{Path: ContainerdPath, Mode: 0o644, Content: containerdConfig(pauseLine(c))}}, mirrorFiles(c)...)
}
