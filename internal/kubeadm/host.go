package kubeadm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// UsesIPv6 reports whether kubeadm will require IPv6 forwarding of a machine. Its address may be empty.
func UsesIPv6(c spec.Cluster, address string) bool {
	return c.PodCIDR.Addr().Is6() || c.ServiceCIDR.Addr().Is6() ||
		slices.ContainsFunc([]string{address, c.Endpoint.Host}, func(host string) bool { return strings.Contains(host, ":") })
}

// Host is what decides whether a kubelet will start on a machine.
type Host struct {
	CgroupV1 bool `json:"cgroup_v1"`
	Swap     bool `json:"swap"`
	// Containerd is its version, without "v".
	Containerd string `json:"containerd"`
}

// CheckHost refuses a machine on which the cluster's kubelet would exit. A pool's
// settings do not count, since a node joins with the cluster's.
func CheckHost(c spec.Cluster, h Host) error {
	kubelet := patched[struct {
		FailSwapOn   *bool `json:"failSwapOn"`
		FailCgroupV1 *bool `json:"failCgroupV1"`
	}](c.KubeadmPatches, spec.KubeletConfiguration)
	flags := patched[sharedLists](c.KubeadmPatches, spec.JoinConfiguration).NodeRegistration.KubeletExtraArgs
	allows := func(fails *bool, flag string) bool {
		return fails != nil && !*fails || slices.Contains(flags, argument{Name: flag, Value: "false"})
	}

	minor := spec.Minor(c.KubernetesVersion)
	var problems []error
	if h.Swap && !allows(kubelet.FailSwapOn, "fail-swap-on") {
		problems = append(problems, errors.New("the host uses swap, with which the kubelet does not start. "+
			"Turn swap off for good, or set failSwapOn to false in a KubeletConfiguration among kubeadm_patches"))
	}
	if h.CgroupV1 && minor >= 35 && !allows(kubelet.FailCgroupV1, "fail-cgroupv1") {
		problems = append(problems, fmt.Errorf("the host uses cgroup v1, on which the kubelet of Kubernetes 1.%d does not start. "+
			"Boot it with systemd.unified_cgroup_hierarchy=1", minor))
	}
	if minor >= 38 && strings.HasPrefix(h.Containerd, "1.") {
		problems = append(problems, fmt.Errorf("the host has containerd %s, and Kubernetes 1.%d needs containerd 2. Upgrade it", h.Containerd, minor))
	}
	return errors.Join(problems...)
}
