package ignition

import (
	_ "embed"

	"github.com/coreos/ignition/v2/config/v3_4"
	"github.com/coreos/ignition/v2/config/v3_4/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

//go:embed files/liveboot-bootstrap.service
var bootstrapUnit string

// Standalone returns the config of an installed Flatcar machine that liveboot
// does not manage, and that runs /var/liveboot/bin/bootstrap, one of the files. The
// name may be empty. Unlike Render's, this config holds whatever the files do.
func Standalone(c spec.Cluster, name, kubernetesURL string, files []spec.File) ([]byte, error) {
	const image = "/opt/extensions/kubernetes.raw"
	b := newBuilder()
	b.identity(c, spec.Node{Member: spec.Member{Name: name}})
	b.noUpdates()
	b.forwarding(c, spec.Node{})
	b.containerd(c, "")
	b.trust(c.CABundle)
	b.clock(c.NTPServers)
	b.Storage.Files = append(b.Storage.Files, types.File{
		Node:          types.Node{Path: image},
		FileEmbedded1: types.FileEmbedded1{Contents: types.Resource{Source: &kubernetesURL}},
	})
	b.link("/etc/extensions/kubernetes.raw", image)
	u := b.unit("liveboot-bootstrap.service")
	u.Contents, u.Enabled = new(bootstrapUnit), new(true)
	if b.err != nil {
		return nil, b.err
	}

	// Merged in, a file of the user's takes the place of one of ours.
	var theirs builder
	for _, f := range files {
		theirs.file(f.Path, f.Mode, f.Content)
	}
	return encode(v3_4.Merge(b.Config, theirs.Config))
}
