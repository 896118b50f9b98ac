package ignition

import (
	"bytes"
	"compress/gzip"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_4"
	"github.com/coreos/ignition/v2/config/v3_4/types"
	"github.com/google/go-cmp/cmp"
	"github.com/vincent-petithory/dataurl"
	"sigs.k8s.io/yaml"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Fatal(...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func plain() (spec.Cluster, spec.Node) {
	c := spec.Cluster{
		ID: "0123abcd", Name: "lab", OSChannel: "stable", OSVersion: "4593.2.5",
		SSHAuthorizedKeys: []string{"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"},
	}
	return c, spec.Node{
		Member:  spec.Member{Name: "w1", Role: spec.Worker, Address: "192.0.2.21"},
		Machine: spec.Machine{MAC: "52:54:00:00:00:01", Architecture: "amd64"},
	}
}

func customised(t *testing.T) (spec.Cluster, spec.Node) {
	c, n := plain()
	ca, err := os.ReadFile("testdata/ca.crt")
	check(t, err)
	c.CABundle = string(ca)
	c.NTPServers = []string{"ntp.example.com", "192.0.2.1"}
	c.Mirrors.Registries = map[string]string{
		"registry.k8s.io": "http://192.0.2.1:5000", "docker.io": "https://harbor.example.com/v2/hub", spec.AnyRegistry: "https://v2/cache",
	}
	n.PersistDisk = "/dev/disk/by-id/wwn-0x5000"
	n.IgnitionSnippets = []string{
		`{"ignition":{"version":"3.0.0"},"storage":{"files":[{"path":"/etc/motd","contents":{"source":"data:,first"}}]},
		  "systemd":{"units":[{"name":"containerd.service","dropins":[{"name":"50-limits.conf","contents":"[Service]\nLimitNOFILE=4096\n"}]}]}}`,
		`{"ignition":{"version":"3.4.0"},"storage":{"files":[{"path":"/etc/motd","contents":{"source":"data:,second"}}]},
		  "passwd":{"users":[{"name":"core","groups":["kvm"]}]}}`,
	}
	return c, n
}

func parsed(t failer, c spec.Cluster, n spec.Node) types.Config {
	t.Helper()
	data, err := Render(c, n)
	check(t, err)
	config, report, err := v3_4.Parse(data)
	check(t, err)
	if len(report.Entries) > 0 {
		t.Fatal(report.String())
	}
	return config
}

func content(t failer, r types.Resource) string {
	t.Helper()
	url, err := dataurl.DecodeString(*r.Source)
	check(t, err)
	if r.Compression == nil {
		return string(url.Data)
	}
	packed, err := gzip.NewReader(bytes.NewReader(url.Data))
	check(t, err)
	data, err := io.ReadAll(packed)
	check(t, err)
	return string(data)
}

// readable returns the whole config as YAML, with its files decoded. What
// comes unchanged from package persist is named rather than repeated.
func readable(t *testing.T, config types.Config) string {
	assets, err := persist.Files(nodeapi.Config{ClusterID: "other", Name: "other"})
	check(t, err)
	var theirs []string
	for _, asset := range assets {
		theirs = append(theirs, string(asset.Content))
	}
	for _, unit := range persist.Units() {
		theirs = append(theirs, unit.Contents)
		for _, dropIn := range unit.DropIns {
			theirs = append(theirs, dropIn.Contents)
		}
	}
	shorten := func(text *string) {
		if text != nil && slices.Contains(theirs, *text) {
			*text = "(from package persist)"
		}
	}
	for _, f := range config.Storage.Files {
		*f.Contents.Source = content(t, f.Contents)
		shorten(f.Contents.Source)
	}
	for _, ca := range config.Ignition.Security.TLS.CertificateAuthorities {
		*ca.Source = content(t, ca)
	}
	for _, unit := range config.Systemd.Units {
		shorten(unit.Contents)
		for _, dropIn := range unit.Dropins {
			shorten(dropIn.Contents)
		}
	}
	text, err := yaml.Marshal(config)
	check(t, err)
	return string(text)
}

func TestWholeConfigs(t *testing.T) {
	for name, declare := range map[string]func() (spec.Cluster, spec.Node){
		"plain":      plain,
		"customised": func() (spec.Cluster, spec.Node) { return customised(t) },
	} {
		c, n := declare()
		got, path := readable(t, parsed(t, c, n)), filepath.Join("testdata", name+".golden.yaml")
		if *update {
			check(t, os.WriteFile(path, []byte(got), 0o644))
		}
		want, err := os.ReadFile(path)
		check(t, err)
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTheSameInputGivesTheSameBytes(t *testing.T) {
	first, err := Render(customised(t))
	check(t, err)
	for range 10 {
		again, err := Render(customised(t))
		check(t, err)
		if !bytes.Equal(first, again) {
			t.Fatal("two renderings differ")
		}
	}
}

func TestBootDataHoldsNoConsentAndNothingThatGoesOverSSH(t *testing.T) {
	c, n := customised(t)
	want, err := Render(c, n)
	check(t, err)
	wantArgs := KernelArgs(c, n)

	n.Consent = spec.Consent{AllowWipe: true, AbandonCluster: "canary"}
	n.BMC = &spec.BMC{URL: "ipmi://canary:623", Credentials: "canary"}
	n.Files = []spec.File{{Path: "/opt/a", Content: "canary"}}
	n.StaticPods = map[string]string{"a": "canary"}
	n.SecretsVersion++
	c.KubeadmPatches = []spec.Patch{{Kind: spec.KubeletConfiguration, JSON: `{"canary":1}`}}
	got, err := Render(c, n)
	check(t, err)
	if !bytes.Equal(want, got) || !slices.Equal(wantArgs, KernelArgs(c, n)) {
		t.Error("the boot data changed")
	}
}

func TestReplayingBootDataErasesNothing(t *testing.T) {
	c, n := customised(t)
	storage := parsed(t, c, n).Storage
	if len(storage.Disks)+len(storage.Filesystems)+len(storage.Raid)+len(storage.Luks) > 0 {
		t.Errorf("the config touches a disk: %+v", storage)
	}
	for _, f := range storage.Files {
		if f.Overwrite == nil || !*f.Overwrite {
			t.Errorf("%s would fail the boot if it existed", f.Path)
		}
	}
	n.IgnitionSnippets = append(n.IgnitionSnippets, `{"ignition":{"version":"3.4.0"},"storage":{"disks":[{"device":"/dev/sda","wipeTable":true}]}}`)
	if _, err := Render(c, n); err == nil || !strings.Contains(err.Error(), "ignition_snippets[2]") {
		t.Errorf("a snippet that wipes a disk gave %v", err)
	}
}

func TestASnippetThatClashesOnlyOnceMergedIsRefused(t *testing.T) {
	c, n := plain()
	n.IgnitionSnippets = []string{`{"ignition":{"version":"3.4.0"},"storage":{"links":[{"path":"/etc/containerd","target":"/opt"}]}}`}
	if _, err := Render(c, n); err == nil || !strings.Contains(err.Error(), "ignition_snippets") {
		t.Errorf("got %v", err)
	}
}

func TestANodeKeepsItsMachineIDAcrossBootsAndHardware(t *testing.T) {
	c, n := plain()
	n.KernelArgs = []string{"console=ttyS0", "quiet"}
	// Running machines have this id; another would give them a new identity.
	const id = "f0618dcbd1ea477a858c4ca77764240b"
	n.MAC, c.OSVersion = "52:54:00:00:00:02", "4757.2.0"
	want := []string{"flatcar.first_boot=1", "systemd.machine_id=" + id, "console=ttyS0", "quiet"}
	if diff := cmp.Diff(want, KernelArgs(c, n)); diff != "" {
		t.Error(diff)
	}
	renamed, rebuilt := n, c
	renamed.Name, rebuilt.ID = "w2", "4567"
	for _, other := range []string{MachineID(c, renamed), MachineID(rebuilt, n)} {
		if other == id || !regexp.MustCompile(`^[0-9a-f]{32}$`).MatchString(other) {
			t.Errorf("another node has the id %q", other)
		}
	}
}

func BenchmarkRender(b *testing.B) {
	c, n := plain()
	for b.Loop() {
		_, err := Render(c, n)
		check(b, err)
	}
}
