package ignition

import (
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

const ownSettings = `# Ours.
version = 2
oom_score = -500

[plugins."io.containerd.grpc.v1.cri"]
  max_concurrent_downloads = 7

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runsc]
  runtime_type = "io.containerd.runsc.v1"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
  BinaryName = "/opt/bin/crun"
`

func withSettings(t *testing.T, text string) (c spec.Cluster, n spec.Node) {
	t.Helper()
	c, n = plain()
	c.KubernetesVersion = "1.33.1"
	var err error
	n.ContainerdConfig, err = ParseContainerdConfig(text)
	check(t, err)
	return c, n
}

func TestContainerdReadsANodesSettingsBesideOurs(t *testing.T) {
	c, n := withSettings(t, ownSettings)
	config := fileContents(t, parsed(t, c, n))[ContainerdPath]
	c.KubernetesVersion = "1.34.3"
	config, ours := WithPauseImage(config, c, false)
	if !ours {
		t.Fatalf("an upgrade would not find the pause image in:\n%s", config)
	}
	// The agent appends this table for nvidia-runtime.
	config += "[plugins.\"io.containerd.grpc.v1.cri\".containerd]\ndefault_runtime_name = \"runsc\"\n"
	path := filepath.Join(t.TempDir(), "config.toml")
	check(t, os.WriteFile(path, []byte(config), 0o600))
	dump, err := exec.CommandContext(t.Context(), testenv.Tool(t, "containerd"), "--config", path, "config", "dump").Output()
	check(t, err)
	// Releases differ in their quotes, and in the name of the pause image's key.
	got := strings.ReplaceAll(string(dump), `"`, "'")
	for _, want := range []string{
		"oom_score = -500", "max_concurrent_downloads = 7", "runtime_type = 'io.containerd.runsc.v1'", "BinaryName = '/opt/bin/crun'", "default_runtime_name = 'runsc'",
		"SystemdCgroup = true", "enable_selinux = true", "config_path = '/etc/containerd/certs.d'", " = 'registry.k8s.io/pause:3.10.1'",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("containerd's settings lack %s:\n%s", want, got)
		}
	}
}

func TestContainerdSettingsHaveOneSpelling(t *testing.T) {
	const want = "[debug]\nformat = 'json'\nlevel = 'warn'\n"
	for text, want := range map[string]string{
		want: want, "\ufeffversion = 2\r\n[debug] # a\r\n  level = \"warn\"\r\n  format = \"json\"": want, "debug = { level = 'warn', format = 'json' }": want,
		"# nothing\n": "", "version = 2": "",
	} {
		if got, err := ParseContainerdConfig(text); got != want || err != nil {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
}

func TestContainerdSettingsThatCannotWorkAreRefused(t *testing.T) {
	const cri = `plugins."io.containerd.grpc.v1.cri".`
	for text, want := range map[string]string{
		"\n[debug":                                          "at line 2",
		"oom_score = 1\noom_score = 2":                      "not valid TOML",
		"version = 3":                                       "only version 2",
		"imports = ['/etc/a.toml']":                         "whole table",
		"root = '/data'":                                    "declare a volume",
		"plugin.a = 1":                                      `no setting "plugin"`,
		"grpc = 1":                                          "wrong type",
		"[plugins.cri]":                                     `no plugin "cri"`,
		"[plugins.io.containerd.grpc.v1.cri]":               "in quotes",
		"[plugins.'io.containerd.cri.v1.images']":           "version 2 has no plugin",
		cri + "enable_selinux = 'no'":                       "wrong type",
		cri + "sandbox_image = 'pause'":                     "imageRepository",
		cri + "registry.mirrors.a.endpoint = ['b']":         "mirrors.registries",
		cri + "registry.configs.a.auth.password = 'canary'": "public",
		cri + "containerd.runtimes.runc.options.SystemdCgroup = false": "cgroups",
		strings.Repeat("#", maxContainerdBytes+1):                      "the limit",
	} {
		if _, err := ParseContainerdConfig(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%.80q gave %v, want %q", text, err, want)
		}
	}
}

func TestContainerdSettingsMustFitTheNode(t *testing.T) {
	const snapshotter = "[plugins.'io.containerd.grpc.v1.cri'.containerd]\nsnapshotter = 'native'\n"
	nvidia, file := map[string]string{"nvidia-runtime": "1.17.9"}, []spec.File{{Path: ContainerdPath}}
	for name, tc := range map[string]struct {
		settings, want string
		extensions     map[string]string
		files, secrets []spec.File
	}{
		"a file alone":               {files: file},
		"a file":                     {settings: ownSettings, files: file, want: "remove that file"},
		"a secret file":              {settings: ownSettings, secrets: file, want: "remove that file"},
		"a snapshotter":              {settings: snapshotter},
		"other runtimes, and nvidia": {settings: ownSettings, extensions: nvidia},
		"a snapshotter, and nvidia":  {settings: snapshotter, extensions: nvidia, want: "runtimes.nvidia"},
		"nvidia in full":             {settings: snapshotter + "runtimes.nvidia.runtime_type = 'io.containerd.runc.v2'", extensions: nvidia},
	} {
		c, n := withSettings(t, tc.settings)
		n.Extensions, n.Files = tc.extensions, tc.files
		err := CheckContainerdConfig(spec.Managed{Cluster: c, Node: n}, tc.secrets)
		if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s gave %v, want %q", name, err, tc.want)
		}
	}
}

func TestASnippetCannotReplaceOurFiles(t *testing.T) {
	file := func(path string) string { return `"files":[{"path":"` + path + `","contents":{"source":"data:,"}}]` }
	for storage, want := range map[string]string{
		file(ContainerdPath): "containerd_config",
		`"links":[{"path":"/etc/containerd/config.toml","target":"/opt/a"}]`:              "containerd_config",
		file("/etc/containerd/certs.d/docker.io/hosts.toml"):                              "mirrors.registries",
		file("/etc/systemd/network/10-liveboot-base.network"):                             "base.network.d/",
		file("/etc/systemd/timesyncd.conf.d/10-liveboot.conf"):                            "another name",
		file("/etc/containerd/certs.d/quay.io/hosts.toml"):                                "",
		`"files":[{"path":"/etc/containerd/config.toml","append":[{"source":"data:,"}]}]`: "",
	} {
		c, n := customised(t)
		n.Network.CIDR = netip.MustParsePrefix("192.0.2.21/24")
		n.IgnitionSnippets = append(n.IgnitionSnippets, `{"ignition":{"version":"3.4.0"},"storage":{`+storage+`}}`)
		if got := CheckSnippetFiles(c, n); (len(got) == 0) != (want == "") || len(got) > 0 && !strings.Contains(got[0].Error(), want) {
			t.Errorf("%s gave %v, want %q", storage, got, want)
		}
	}
}
