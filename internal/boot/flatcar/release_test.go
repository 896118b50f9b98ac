package flatcar

import (
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestURLsFollowTheClusterAndTheNode(t *testing.T) {
	public := spec.Cluster{OSChannel: "beta", OSVersion: "1.2.3", KubernetesVersion: "1.34.3"}
	mirrored := public
	mirrored.Mirrors = spec.Mirrors{OS: "https://mirror.example/os/", Extensions: "https://mirror.example/ext"}
	plain := spec.Node{Machine: spec.Machine{Architecture: "amd64"}}
	canary := spec.Node{Machine: spec.Machine{Architecture: "arm64", OSVersion: "2.0.0"}}

	for _, tc := range []struct{ got, want string }{
		{ReleaseOf(public, plain).URL(KernelFile), "https://beta.release.flatcar-linux.net/amd64-usr/1.2.3/flatcar_production_pxe.vmlinuz"},
		{ReleaseOf(mirrored, canary).URL(InitrdFile), "https://mirror.example/os/arm64-usr/2.0.0/flatcar_production_pxe_image.cpio.gz"},
		{ExtensionOf(public, plain, spec.KubernetesExtension).URL(), "https://extensions.flatcar.org/extensions/kubernetes-v1.34.3-x86-64.raw"},
		{ExtensionOf(mirrored, canary, spec.KubernetesExtension).URL(), "https://mirror.example/ext/kubernetes-v1.34.3-arm64.raw"},
	} {
		if tc.got != tc.want {
			t.Errorf("got %s, want %s", tc.got, tc.want)
		}
	}
}

func TestTheClustersTrustReachesEveryDownload(t *testing.T) {
	c := spec.Cluster{OSSigningKey: "key", CABundle: "bundle"}
	r, e := ReleaseOf(c, spec.Node{}), ExtensionOf(c, spec.Node{}, spec.KubernetesExtension)
	if r.SigningKey != "key" || r.CABundle != "bundle" || e.CABundle != "bundle" {
		t.Errorf("got %+v and %+v", r, e)
	}
}

func TestAnExtensionHasTheVersionThatItsNodeWants(t *testing.T) {
	c := spec.Cluster{
		Extensions: map[string]string{"a": "1", "b": "1"}, Mirrors: spec.Mirrors{Extensions: "http://mirror.example.com"},
		Pools: map[string]spec.Pool{"gpu": {Extensions: map[string]string{"a": "2"}}},
	}
	n := spec.Node{Member: spec.Member{Pool: "gpu"}, Machine: spec.Machine{Architecture: "arm64", Extensions: map[string]string{"b": "3"}}}
	for name, want := range map[string]string{"a": "http://mirror.example.com/a-v2-arm64.raw", "b": "http://mirror.example.com/b-v3-arm64.raw"} {
		if got := ExtensionOf(c, n, name).URL(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
