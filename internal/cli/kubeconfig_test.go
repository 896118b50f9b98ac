package cli

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/liveboot/terraform-provider-liveboot/internal/cluster"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
)

const otherKubeconfig = `apiVersion: v1
kind: Config
current-context: work
clusters: [{name: work, cluster: {server: "https://work.invalid", certificate-authority: ca.pem}}]
users: [{name: me, user: {token: canary}}]
contexts: [{name: work, context: {cluster: work, user: me}}]
`

func deliverKey(path, key string) (stdout, stderr string, err error) {
	var (
		command  cobra.Command
		out, log strings.Builder
	)
	command.SetOut(&out)
	command.SetErr(&log)
	credentials := kube.Credentials{Host: "https://lab.invalid:6443", CACertificate: "ca", ClientCertificate: "certificate", ClientKey: key}
	err = deliver(&command, path, cluster.Kubeconfig{Credentials: credentials}, "lab", "ada")
	return out.String(), log.String(), err
}

func fileWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func delivered(t *testing.T, path, key string) *api.Config {
	t.Helper()
	if _, _, err := deliverKey(path, key); err != nil {
		t.Fatal(err)
	}
	config, err := clientcmd.LoadFromFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %v", info.Mode())
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 || string(config.AuthInfos["ada@lab"].ClientKeyData) != key {
		t.Errorf("the directory has %v, or the file lacks the key", entries)
	}
	return config
}

func TestKubeconfigFile(t *testing.T) {
	t.Run("a new or empty file", func(t *testing.T) {
		for _, path := range []string{filepath.Join(t.TempDir(), ".kube", "config"), fileWith(t, "\n")} {
			if config := delivered(t, path, "one"); config.CurrentContext != "ada@lab" {
				t.Errorf("the context is %q", config.CurrentContext)
			}
		}
	})
	t.Run("other clusters stay, and stay current", func(t *testing.T) {
		windows := "\ufeff" + strings.ReplaceAll(otherKubeconfig, "\n", "\r\n")
		utf16 := "\xff\xfe" + strings.Join(strings.Split(otherKubeconfig, ""), "\x00") + "\x00"
		for _, content := range []string{otherKubeconfig, windows, utf16, "---\n" + otherKubeconfig + "---\n"} {
			config := delivered(t, fileWith(t, content), "one")
			if config.CurrentContext != "work" || config.AuthInfos["me"].Token != "canary" || config.Clusters["work"].CertificateAuthority != "ca.pem" {
				t.Errorf("got %v", config)
			}
		}
	})
	t.Run("a renewal keeps the owner's edits, and a link", func(t *testing.T) {
		path, link := fileWith(t, ""), filepath.Join(t.TempDir(), "link")
		config := delivered(t, path, "one")
		config.Clusters["lab"].Server, config.Contexts["ada@lab"].Namespace = "https://tunnel.invalid", "shop"
		if err := clientcmd.WriteToFile(*config, path); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(path, link); err != nil {
			t.Fatal(err)
		}
		config = delivered(t, link, "two")
		if target, _ := os.Readlink(link); target != path || config.Clusters["lab"].Server != "https://tunnel.invalid" || config.Contexts["ada@lab"].Namespace != "shop" {
			t.Errorf("got a link to %q, and %v", target, config)
		}
	})
	t.Run("what would be lost is refused", func(t *testing.T) {
		for content, want := range map[string]string{
			"canary: a note\n":                                                         "not a kubeconfig",
			"resource \"canary\" {\n":                                                  "not a kubeconfig",
			otherKubeconfig + otherKubeconfig:                                          "holds several",
			otherKubeconfig + "---\n" + otherKubeconfig:                                "holds several",
			strings.ReplaceAll(otherKubeconfig, "work", "lab"):                         "may be another",
			strings.ReplaceAll(otherKubeconfig, ": me", `: "ada@lab"`):                 "another cluster or user",
			strings.ReplaceAll(otherKubeconfig, "work, context", `"ada@lab", context`): "another cluster or user",
		} {
			path := fileWith(t, content)
			_, _, err := deliverKey(path, "one")
			if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary: ") || string(after) != content {
				t.Errorf("%q: got %v, and the file has %q", content, err, after)
			}
		}
	})
	t.Run("a directory and a locked file are refused", func(t *testing.T) {
		locked := fileWith(t, "")
		if err := os.WriteFile(locked+".lock", nil, 0o600); err != nil {
			t.Fatal(err)
		}
		for path, want := range map[string]string{t.TempDir(): "not a plain file", locked: "another program is writing"} {
			if _, _, err := deliverKey(path, "one"); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
	t.Run("standard output", func(t *testing.T) {
		stdout, stderr, err := deliverKey("-", "one")
		if err != nil || stderr != "" || !strings.Contains(stdout, "current-context: ada@lab") {
			t.Errorf("got %q, %q and %v", stdout, stderr, err)
		}
	})
}
