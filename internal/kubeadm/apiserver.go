package kubeadm

import (
	_ "embed"
	"encoding/json"
	"path"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/keyring"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	auditPolicyPath = "/etc/kubernetes/liveboot/audit-policy.yaml"
	// auditDirectory is on the partition of a node of any release.
	auditDirectory = "/persist/audit"
)

//go:embed audit-policy.yaml
var auditPolicy string

// AuditPolicy is for every controller, since one that joins takes its flags from the cluster.
func AuditPolicy() spec.File {
	return spec.File{Path: auditPolicyPath, Content: auditPolicy, Mode: 0o644}
}

func keepsAuditLog(c spec.Cluster) bool { return !c.SetsAPIServerFlag("audit-policy-file") }

// safeguards returns a patch that encrypts Secrets, keeps an audit log and lets
// the API server stop cleanly, as far as the user's leave that open.
func safeguards(c spec.Cluster) spec.Patch {
	// Otherwise its clients' watches keep it up, with its port closed, until the kubelet kills it 30 seconds
	// later. No digest depends on this flag, since a restart to get it would cost what it saves.
	flags := []argument{{"shutdown-watch-termination-grace-period", "10s"}}
	patch := spec.Patch{Kind: spec.ClusterConfiguration, JSON: "{}"}
	if c.EncryptsSecrets() {
		flags = append(flags, argument{keyring.Flag, keyring.Path}, argument{keyring.Flag + "-automatic-reload", "true"})
	}
	if keepsAuditLog(c) {
		flags = append(flags, argument{"audit-policy-file", auditPolicyPath}, argument{"audit-log-path", auditDirectory + "/audit.log"},
			argument{"audit-log-maxsize", "50"}, argument{"audit-log-maxbackup", "3"})
		policies := path.Dir(auditPolicyPath)
		patch = withList(patch, "apiServer.extraVolumes", []volume{
			{Name: "liveboot-audit-policy", HostPath: policies, MountPath: policies, PathType: "DirectoryOrCreate", ReadOnly: true},
			{Name: "liveboot-audit-log", HostPath: auditDirectory, MountPath: auditDirectory, PathType: "DirectoryOrCreate"},
		})
	}
	return withList(patch, spec.APIServerFlags, slices.DeleteFunc(flags, func(a argument) bool { return c.SetsAPIServerFlag(a.Name) }))
}

// withList adds nothing for an empty list, which would clear that of the earlier patches.
func withList[T argument | volume](patch spec.Patch, field string, list []T) spec.Patch {
	if len(list) == 0 {
		return patch
	}
	text, _ := json.Marshal(list) // these are plain structs
	return patch.With(field, text)
}

// controlPlanePatches come after the user's, and merge with their lists by name.
func (n Node) controlPlanePatches() []spec.Patch {
	if n.Member.Role != spec.Controller {
		return nil
	}
	patch := safeguards(n.Cluster)
	for _, component := range components {
		if sum := n.filesDigest(component); sum != "" {
			patch = withList(patch, component+".extraEnvs", []argument{{filesVariable, sum}})
		}
	}
	return []spec.Patch{patch}
}

// controlPlaneInputs are what those patches come from.
func (n Node) controlPlaneInputs() (inputs []string) {
	if n.Member.Role != spec.Controller {
		return nil
	}
	if n.Cluster.EncryptsSecrets() {
		inputs = append(inputs, "encryption")
	}
	if keepsAuditLog(n.Cluster) {
		inputs = append(inputs, "audit")
	}
	for _, component := range components {
		inputs = append(inputs, n.fileInputs(component)...)
	}
	return inputs
}
