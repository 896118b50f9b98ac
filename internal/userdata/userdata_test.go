package userdata

import (
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_4"
	"github.com/google/go-cmp/cmp"
	"github.com/vincent-petithory/dataurl"
	"sigs.k8s.io/yaml"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func testBootstrap() Bootstrap {
	b := Bootstrap{Init: true, KubeadmConfig: []byte("kind: InitConfiguration\n"), Cluster: spec.Cluster{
		ID: "0123abcd", KubernetesVersion: "1.34.3", ControllerAddresses: []string{"192.0.2.1", "2001:db8::2"}, Endpoint: spec.Endpoint{Port: 6443},
		SSHAuthorizedKeys: []string{"ssh-ed25519 AAAA"}, Mirrors: spec.Mirrors{Registries: map[string]string{"docker.io": "https://mirror.example.com"}},
	}}
	b.Node.Name, b.Node.Architecture = "c1", "arm64"
	b.Node.Files = []spec.File{{Path: "/etc/containerd/config.toml", Content: "theirs", Mode: 0o600}, {Path: "/etc/odd", Content: " yes: \r\n\t# 'é'\n\n", Mode: 0o644}}
	return b
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestBothFormatsWriteTheSameFiles(t *testing.T) {
	b := testBootstrap()
	var cloud cloudConfig
	if err := yaml.UnmarshalStrict([]byte(must(b.CloudConfig())), &cloud); err != nil {
		t.Fatal(err)
	}
	byCloudInit, byIgnition := map[string]string{"/etc/hostname": cloud.Hostname + "\n"}, map[string]string{installPath: installScript}
	for _, f := range cloud.WriteFiles {
		byCloudInit[f.Path] = f.Content
	}
	config, report, err := v3_4.Parse([]byte(must(b.Ignition())))
	if err != nil || len(report.Entries) > 0 {
		t.Fatal(err, report)
	}
	for _, f := range config.Storage.Files {
		if source := *f.Contents.Source; !strings.HasSuffix(source, "/kubernetes-v1.34.3-arm64.raw") {
			byIgnition[f.Path] = string(must(dataurl.DecodeString(source)).Data)
		}
	}
	if diff := cmp.Diff(byCloudInit, byIgnition); diff != "" {
		t.Errorf("(-cloud-init +Ignition):\n%s", diff)
	}
	for _, f := range append(b.Node.Files, spec.File{Path: "/etc/liveboot/api-servers", Content: "192.0.2.1:6443\n[2001:db8::2]:6443\n"}) {
		if byIgnition[f.Path] != f.Content {
			t.Errorf("%s holds %q", f.Path, byIgnition[f.Path])
		}
	}
}

func TestUserDataOnlyInstallsPackages(t *testing.T) {
	var cloud cloudConfig
	if err := yaml.UnmarshalStrict([]byte(must(Packages(testBootstrap().Cluster))), &cloud); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([][]string{{installPath, defaultPackages + "/v1.34/deb", "1.34.3"}}, cloud.RunCmd); diff != "" || cloud.Users != nil {
		t.Errorf("it has the users %s, and (-want +got):\n%s", cloud.Users, diff)
	}
}

func TestDataForAClusterThatHasBeenStartedOnlySaysSo(t *testing.T) {
	b := testBootstrap()
	b.KubeadmConfig = nil
	script := filepath.Join(t.TempDir(), "bootstrap")
	if err := os.WriteFile(script, []byte(b.files()[0].Content), 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.CommandContext(t.Context(), "sh", script).CombinedOutput(); err == nil || !strings.Contains(string(output), "started already") {
		t.Errorf("it gave %v: %s", err, output)
	}
}

func TestAnIPv6ClusterGetsForwardingInBothFormats(t *testing.T) {
	b := testBootstrap()
	for _, ipv6 := range []bool{false, true} {
		if ipv6 {
			b.Cluster.PodCIDR = netip.MustParsePrefix("fd00:10::/56")
		}
		for data, sign := range map[string]string{must(b.CloudConfig()): "  - ipv6\n", must(b.Ignition()): "net.ipv6.conf.default.forwarding"} {
			if strings.Contains(data, sign) != ipv6 {
				t.Errorf("with the pod range %v, the data has %q: %t", b.Cluster.PodCIDR, sign, !ipv6)
			}
		}
	}
}

func TestNoProgramLiesInEtc(t *testing.T) {
	var cloud cloudConfig
	if err := yaml.UnmarshalStrict([]byte(must(testBootstrap().CloudConfig())), &cloud); err != nil {
		t.Fatal(err)
	}
	for _, f := range cloud.WriteFiles {
		if strings.HasPrefix(f.Content, "#!") && strings.HasPrefix(f.Path, "/etc/") {
			t.Errorf("%s is a program", f.Path)
		}
	}
}
