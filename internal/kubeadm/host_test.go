package kubeadm

import (
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestCheckHost(t *testing.T) {
	const swapFlag = `{kind: JoinConfiguration, nodeRegistration: {kubeletExtraArgs: [{name: fail-swap-on, value: "false"}]}}`
	for _, c := range []struct {
		name, version string
		host          Host
		patches       []string
		refusal       string
	}{
		{"swap", "1.36.8", Host{Swap: true}, nil, "uses swap"},
		{"swap that a patch allows", "1.36.8", Host{Swap: true}, []string{"{kind: KubeletConfiguration, failSwapOn: false}"}, ""},
		{"swap that a flag allows", "1.36.8", Host{Swap: true}, []string{swapFlag}, ""},
		{"a patch taken back", "1.36.8", Host{Swap: true}, []string{"{kind: KubeletConfiguration, failSwapOn: false}", "{kind: KubeletConfiguration, failSwapOn: null}"}, "uses swap"},
		{"cgroup v1 before 1.35", "1.34.3", Host{CgroupV1: true}, nil, ""},
		{"cgroup v1", "1.35.0", Host{CgroupV1: true}, nil, "cgroup v1"},
		{"cgroup v1 that a patch allows", "1.35.0", Host{CgroupV1: true}, []string{"{kind: KubeletConfiguration, failCgroupV1: false}"}, ""},
		{"containerd 1 before 1.38", "1.37.3", Host{Containerd: "1.7.24~ds1"}, nil, ""},
		{"containerd 1", "1.38.0", Host{Containerd: "1.7.24~ds1"}, nil, "needs containerd 2"},
		{"containerd 2", "1.38.0", Host{Containerd: "2.3.5"}, nil, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			patches, err := spec.ParsePatches(c.patches...)
			if err != nil {
				t.Fatal(err)
			}
			err = CheckHost(spec.Cluster{KubernetesVersion: c.version, KubeadmPatches: patches}, c.host)
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got %v, want %q", err, c.refusal)
			}
		})
	}
}
