package fields

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestPatchesAreCheckedAgainstTheirVersion(t *testing.T) {
	const cluster, kubelet, proxy = "kind: ClusterConfiguration\n", "kind: KubeletConfiguration\n", "kind: KubeProxyConfiguration\n"
	for _, tc := range []struct{ version, text, want string }{
		{"1.34.3", cluster + "controllerManger: {extraArgs: []}", "ClusterConfiguration has no field controllerManger; the nearest is controllerManager"},
		{"1.34.3", cluster + "apiServer: {extraVolumes: [{name: a, hostpath: canary}]}", "the nearest is apiServer.extraVolumes[0].hostPath"},
		{"1.34.3", cluster + "certSANs: [canary]", "did you mean apiServer.certSANs?"},
		{"1.34.3", cluster + "maxPods: 5", "KubeletConfiguration has maxPods"},
		{"1.34.3", cluster + "scheduler: {extraArgs: [{name: a, $patch: replace}]}", "with the value delete"},
		{"1.34.3", cluster + "scheduler: {extraArgs: [{name: a}]}\n---\n" + cluster + "scheduler: {extraArgs: [{name: a, $patch: delete}]}", ""},
		{"1.34.3", cluster + "etcd: {local: {imageTag: 3.6}}", "quote it"},
		{"1.34.3", cluster + "scheduler: {extraEnvs: {a: canary}}", "must be a list"},
		{"1.34.3", "Kind: ClusterConfiguration", "capitals"},
		{"1.34.3", "kind: JoinConfiguration\ntimeouts: {discovery: 1d}", "like 24h"},
		{"1.34.3", proxy + "conntrack: {max_per_core: 0}", "the nearest is conntrack.maxPerCore"},
		{"1.34.3", kubelet + "maxPod: 200", "the nearest is maxPods"},
		{"1.34.3", kubelet + "maxPod: null", "the nearest is maxPods"},
		{"1.34.3", kubelet + "maxPods: canary", "maxPods in KubeletConfiguration must be a whole number"},
		{"1.34.3", kubelet + "maxPods: 3000000000", "up to 2147483647"},
		{"1.34.3", kubelet + "featureGates: {Some: 'true'}", "featureGates.Some in KubeletConfiguration must be true or false"},
		{"1.34.3", kubelet + "maxPods: null\nevictionHard: {memory.available: 5%}\nlogging: {flushFrequency: 5000}", ""},
		{"1.31.4", kubelet + "singleProcessOOMKill: true", "only from Kubernetes 1.32 on"},
		{"1.31.4", kubelet + "singleProcessOOMKill: true\n---\n" + kubelet + "singleProcessOOMKill: null", ""},
		{"1.32.0", kubelet + "singleProcessOOMKill: true", ""},
		{"1.37.3", kubelet + "defaultPodSysctls: {a: b}", ""},
		{"1.99.0", kubelet + "notYetInvented: true", ""},
		{"1.99.0", kubelet + "maxPods: canary", "whole number"},
		{"", kubelet + "notYetInvented: true\nsingleProcessOOMKill: true", ""},
	} {
		patches, err := spec.ParsePatches(tc.text)
		if err != nil {
			t.Fatal(err)
		}
		err = errors.Join(Check(patches, tc.version)...)
		if got := fmt.Sprint(err); (err == nil) != (tc.want == "") || !strings.Contains(got, tc.want) || strings.Contains(got, "canary") {
			t.Errorf("on %s, %q gave %v; want %q", tc.version, tc.text, err, tc.want)
		}
	}
}

func TestTheTableHasEveryKnownVersionAndOnlyKnownTypes(t *testing.T) {
	for name, kind := range kinds().members {
		if kind.first != spec.MinKubernetesMinor || kind.last != spec.NewestKubernetesMinor {
			t.Errorf("%s is known from 1.%d to 1.%d; run go generate", name, kind.first, kind.last)
		}
		kind.each(name, func(path string, f *field) {
			if forms[f.form].fits == nil {
				t.Errorf("nothing checks %s, of the type %s", path, f.form)
			}
		})
	}
}

func TestEveryListOfFlagsVolumesOrVariablesMergesByName(t *testing.T) {
	named := map[string]bool{}
	for _, list := range spec.NamedLists {
		named[list.Kind+"."+list.Path] = true
	}
	kinds().each("", func(path string, f *field) {
		if isExtra := f.form == "list" && strings.Contains(strings.ToLower(path), "extra"); isExtra != named[path] {
			t.Errorf("%s merges by name: %t", path, named[path])
		}
	})
}

func (f *field) each(path string, visit func(string, *field)) {
	for name, member := range f.members {
		visit(below(path, name), member)
		member.each(below(path, name), visit)
	}
}
