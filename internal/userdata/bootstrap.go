package userdata

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/ignition"
	"github.com/liveboot/terraform-provider-liveboot/internal/keyring"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const bootstrapPath = spec.ProgramDirectory + "/bootstrap"

var (
	//go:embed bootstrap.sh
	bootstrapScript string
	//go:embed spent.sh
	spentScript string
)

// Bootstrap is what a machine needs to make a node of itself.
type Bootstrap struct {
	Cluster spec.Cluster
	// Node has a name, unless the machine is to keep its own, and may have files.
	Node spec.Node
	// Init starts the cluster, rather than join it.
	Init bool
	// KubeadmConfig is nil for a cluster that has been started, and then the machine only says so.
	KubeadmConfig []byte
	// SealedRing has the keys for Secrets, for a controller that joins.
	SealedRing string
}

func (b Bootstrap) files() []spec.File {
	script := bootstrapScript
	if b.KubeadmConfig == nil {
		script = spentScript
	}
	files := []spec.File{
		{Path: bootstrapPath, Mode: 0o755, Content: script},
		{Path: "/etc/liveboot/bootstrap.yaml", Mode: 0o600, Content: string(b.KubeadmConfig)},
		{Path: "/etc/liveboot/cluster-id", Mode: 0o644, Content: b.Cluster.ID + "\n"},
	}
	if b.Init {
		var servers strings.Builder
		for _, address := range b.Cluster.ControllerAddresses {
			servers.WriteString(b.Cluster.Endpoint.On(address) + "\n")
		}
		files = append(files, spec.File{Path: "/etc/liveboot/api-servers", Mode: 0o644, Content: servers.String()})
	}
	if b.Init && b.Cluster.EncryptsSecrets() {
		files = append(files, spec.File{Path: "/etc/liveboot/keys.blank", Mode: 0o600, Content: keyring.Blank(b.Cluster.SecretsKeyVersion)})
	}
	if b.SealedRing != "" {
		files = append(files, spec.File{Path: "/etc/liveboot/keys.sealed", Mode: 0o600, Content: b.SealedRing})
	}
	policy := kubeadm.AuditPolicy()
	if b.Node.Role == spec.Controller && !slices.ContainsFunc(b.Node.Files, func(f spec.File) bool { return f.Path == policy.Path }) {
		files = append(files, policy)
	}
	return slices.Concat(files, b.Node.Files)
}

// CloudConfig returns the data for Debian or Ubuntu.
func (b Bootstrap) CloudConfig() (string, error) {
	config := packagesConfig(b.Cluster)
	if err := config.addCore(b.Cluster.SSHAuthorizedKeys); err != nil {
		return "", err
	}
	config.Hostname = b.Node.Name
	config.write(b.files())
	// cloud-init joins the commands into one script, which would go on after a failure.
	config.RunCmd = slices.Concat([][]string{{"set", "-e"}}, config.RunCmd, [][]string{{bootstrapPath}})
	return config.render()
}

// Ignition returns the data for Flatcar.
func (b Bootstrap) Ignition() (string, error) {
	config, err := ignition.Standalone(b.Cluster, b.Node.Name, flatcar.ExtensionOf(b.Cluster, b.Node, spec.KubernetesExtension).URL(), b.files())
	return string(config), err
}
