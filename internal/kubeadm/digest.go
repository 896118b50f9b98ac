package kubeadm

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Digest identifies the inputs of what kubeadm writes on this node. It is not
// taken over rendered bytes, so that a new provider release restarts nothing.
// The other controllers' addresses are left out: no client reaches this node
// by them.
func Digest(n Node) string {
	c := n.Cluster
	inputs := []string{n.Member.Name, n.ip(), c.Endpoint.String(), c.KubernetesVersion}
	patches := ofKind(c.PatchesOf(n.Member), spec.KubeletConfiguration, spec.JoinConfiguration)
	if n.Member.Role == spec.Controller {
		inputs = append(inputs, n.Member.Address, c.Name, c.PodCIDR.String(), c.ServiceCIDR.String(), strconv.FormatBool(c.KubeProxy))
		patches = c.KubeadmPatches
	}
	for _, patch := range patches {
		inputs = append(inputs, patch.Kind, patch.JSON)
	}
	// The kubelet takes these up when it is restarted.
	for _, d := range c.KubeletDefaults(n.Member) {
		inputs = append(inputs, string(d))
	}
	// These add nothing where the patches' own text tells the result.
	inputs = append(inputs, mergedLists(patches, "")...)
	return digest(slices.Concat(inputs, n.carriedSettings(), n.patchFiles(""), n.controlPlaneInputs()))
}

// EtcdDigest identifies the inputs of etcd's manifest alone, so that a change
// to another component does not restart a member.
func EtcdDigest(n Node) string {
	inputs := []string{n.Member.Name, n.ip(), n.Cluster.KubernetesVersion}
	for _, patch := range ofKind(n.Cluster.KubeadmPatches, spec.ClusterConfiguration, spec.InitConfiguration, spec.JoinConfiguration) {
		for _, field := range []string{"etcd", "imageRepository", "patches"} {
			if value := patch.Field(field); value != nil {
				inputs = append(inputs, patch.Kind, field, string(value))
			}
		}
	}
	return digest(slices.Concat(inputs, mergedLists(n.Cluster.KubeadmPatches, "etcd."), n.patchFiles("etcd"), n.fileInputs(etcdComponent)))
}

// MergesLists is true if a patch keeps entries of an earlier one's list. The first release dropped those.
func MergesLists(n Node) bool {
	return n.Member.Role == spec.Controller && len(mergedLists(n.Cluster.KubeadmPatches, "")) > 0
}

// mergedLists returns the lists below a path that do not end up as the last patch to set them has them.
func mergedLists(patches []spec.Patch, below string) (inputs []string) {
	for _, list := range spec.NamedLists {
		var last json.RawMessage
		for _, patch := range ofKind(patches, list.Kind) {
			if value := patch.Field(list.Path); value != nil {
				last = value
			}
		}
		if last == nil || !strings.HasPrefix(list.Path, below) {
			continue
		}
		if merged := spec.MergePatches(patches, list.Kind).Field(list.Path); merged != nil && string(merged) != string(last) {
			inputs = append(inputs, list.Kind, list.Path, string(merged))
		}
	}
	return inputs
}

func digest(inputs []string) string {
	var text []byte
	for _, input := range inputs {
		text = fmt.Appendf(text, "%d:%s", len(input), input)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
