package kubeadm

import (
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// A component reads most of its files only when it starts. So its manifest has a digest
// of the declared ones, and an edit of one changes the manifest, which restarts it.

const (
	filesVariable = "LIVEBOOT_FILES"
	etcdComponent = "etcd.local"
)

// components are named by their fields in a ClusterConfiguration.
var components = []string{"apiServer", "controllerManager", "scheduler", etcdComponent}

type volume struct {
	Name      string `json:"name"`
	HostPath  string `json:"hostPath"`
	MountPath string `json:"mountPath"`
	PathType  string `json:"pathType"`
	ReadOnly  bool   `json:"readOnly,omitempty"`
}

// readBy lists the paths that the user's patches give a component, as volumes or in flags.
func readBy(c spec.Cluster, component string) (paths []string) {
	var settings struct {
		ExtraArgs    []argument `json:"extraArgs"`
		ExtraVolumes []volume   `json:"extraVolumes"`
	}
	_ = json.Unmarshal(spec.MergePatches(c.KubeadmPatches, spec.ClusterConfiguration).Field(component), &settings) // it may be unset
	for _, v := range settings.ExtraVolumes {
		paths = append(paths, path.Clean(v.HostPath))
	}
	for _, arg := range settings.ExtraArgs {
		// Some flags take several files, or names after a colon.
		for value := range strings.FieldsFuncSeq(arg.Value, func(r rune) bool { return r == ',' || r == ':' }) {
			if path.IsAbs(value) && !strings.HasPrefix(value, "//") {
				paths = append(paths, path.Clean(value))
			}
		}
	}
	return paths
}

// fileInputs has the secret files by their version alone, as any of them may lie at a path that the component is given.
func (n Node) fileInputs(component string) (inputs []string) {
	paths := readBy(n.Cluster, component)
	if len(paths) > 0 && n.Member.SecretsVersion != 0 {
		inputs = append(inputs, strconv.FormatInt(n.Member.SecretsVersion, 10))
	}
	// kubeadm mounts the system's CAs into these two.
	if n.Cluster.CABundle != "" && (component == "apiServer" || component == "controllerManager") {
		inputs = append(inputs, n.Cluster.CABundle)
	}
	if component == "apiServer" && keepsAuditLog(n.Cluster) {
		paths = append(paths, auditPolicyPath)
	}
	return append(inputs, n.declaredFiles(func(file string) bool { return spec.IsWithin(file, paths...) })...)
}

func (n Node) filesDigest(component string) string {
	if inputs := n.fileInputs(component); len(inputs) > 0 {
		return digest(inputs)
	}
	return ""
}

// patchFiles are the declared files in kubeadm's own directory of patches, whose names begin with their target's.
func (n Node) patchFiles(target string) []string {
	directory := patched[struct {
		Patches struct{ Directory string }
	}](n.initPatches(), spec.InitConfiguration).Patches.Directory
	return n.declaredFiles(func(file string) bool {
		return path.Dir(file) == path.Clean(directory) && strings.HasPrefix(path.Base(file), target)
	})
}

func (n Node) declaredFiles(counts func(path string) bool) (inputs []string) {
	for _, f := range slices.DeleteFunc(n.Member.AllFiles(), func(f spec.File) bool { return !counts(f.Path) }) {
		inputs = append(inputs, f.Path, f.Content)
	}
	return inputs
}
