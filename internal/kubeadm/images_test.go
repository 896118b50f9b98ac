package kubeadm

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestTheImagesAreThoseThatKubeadmLists(t *testing.T) {
	moved, err := spec.ParsePatches("{kind: ClusterConfiguration, imageRepository: registry.example.com/k8s, etcd: {local: {imageTag: 3.6.11-0}}}")
	if err != nil {
		t.Fatal(err)
	}
	for version, kubeadm := range kubeadms(t) {
		for _, patches := range [][]spec.Patch{nil, moved} {
			n := Node{IP: netip.MustParseAddr("192.0.2.1"), Member: spec.Member{Name: "c1"}, Cluster: spec.Cluster{
				KubernetesVersion: version, KubeadmPatches: patches, Endpoint: spec.Endpoint{Host: "192.0.2.1", Port: 6443},
				PodCIDR: netip.MustParsePrefix("10.244.0.0/16"), ServiceCIDR: netip.MustParsePrefix("10.96.0.0/12"),
			}}
			config, err := InitConfig(n)
			if err != nil {
				t.Fatal(err)
			}
			list := run(t, kubeadm, directoryWith(t, string(config)), "config", "images", "list", "--config=kubeadm.yaml")
			if pause, etcd := PauseImage(n.Cluster), EtcdVersion(n.Cluster); !strings.Contains(list, pause+"\n") || etcd == "" || !strings.Contains(list, "/etcd:"+etcd) {
				t.Errorf("we have %s and etcd %s, and kubeadm %s lists:\n%s", pause, etcd, version, list)
			}
		}
	}
}
