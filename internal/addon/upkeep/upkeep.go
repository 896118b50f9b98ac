// Package upkeep renders the files with which a controller renews its
// certificates and takes snapshots of etcd by itself. It does no I/O.
package upkeep

import (
	"embed"
	"path"
	"strings"
	"text/template"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/upkeep/onnode"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const units = "/etc/systemd/system/"

var (
	//go:embed units
	sources   embed.FS
	templates = template.Must(template.ParseFS(sources, "units/*"))
)

// Files returns a controller's files.
func Files(c spec.Cluster, kubeadmConfig []byte) ([]spec.File, error) {
	files := []spec.File{{Path: onnode.ConfigPath, Content: string(kubeadmConfig), Mode: 0o644}}
	names := []string{"kubelet.service.d/30-liveboot-upkeep.conf", "liveboot-renew.service", "liveboot-renew.timer"}
	if c.SnapshotsKept > 0 {
		names = append(names, "liveboot-snapshot.service", "liveboot-snapshot.timer")
	}
	for _, name := range names {
		var content strings.Builder
		if err := templates.ExecuteTemplate(&content, path.Base(name), c); err != nil {
			return nil, err
		}
		files = append(files, spec.File{Path: units + name, Content: content.String(), Mode: 0o644})
	}
	return files, nil
}
