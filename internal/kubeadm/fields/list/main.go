// Command list writes fields.txt from the Go types that each minor version of
// Kubernetes publishes. It reads their source, since one program can link only
// one version of a module.
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const kubeadmPackage = "k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"

var packageOf = map[string]string{
	spec.InitConfiguration:      kubeadmPackage,
	spec.JoinConfiguration:      kubeadmPackage,
	spec.ClusterConfiguration:   kubeadmPackage,
	spec.KubeletConfiguration:   "k8s.io/kubelet/config/v1beta1",
	spec.KubeProxyConfiguration: "k8s.io/kube-proxy/config/v1alpha1",
}

func main() {
	minors := map[string][]int{}
	for minor := spec.MinKubernetesMinor; minor <= spec.NewestKubernetesMinor; minor++ {
		r := release{minor: minor, packages: map[string]map[string]declaration{}, found: func(path, form string) {
			minors[path+" "+form] = append(minors[path+" "+form], minor)
		}}
		for kind, pkg := range packageOf {
			r.found(kind, "object")
			r.members(kind, r.declaration(pkg, kind))
		}
	}
	text := []byte("# Written by go generate. Each line has a path, a type, and the first and last minor version with it.\n")
	for _, field := range slices.Sorted(maps.Keys(minors)) {
		text = fmt.Appendf(text, "%s %d %d\n", field, slices.Min(minors[field]), slices.Max(minors[field]))
	}
	must(os.WriteFile("fields.txt", text, 0o644))
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
