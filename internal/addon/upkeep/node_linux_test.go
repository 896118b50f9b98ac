package upkeep

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/upkeep/onnode"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

const kubeadmConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 192.0.2.1}
nodeRegistration: {name: c1, criSocket: "unix:///run/none.sock"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
encryptionAlgorithm: ECDSA-P256
kubernetesVersion: %s
`

// TestMain stands for the agent, when a node runs it from the agent's place.
func TestMain(m *testing.M) {
	if self, _ := os.Executable(); self != nodeapi.AgentPath {
		os.Exit(m.Run())
	}
	if os.Args[1] != "upkeep" {
		panic(os.Args)
	}
	if err := onnode.Main(os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// onNode runs commands on a controller that has a root, processes and a network of its
// own, and returns their output. They may use testdata/helpers.sh.
func onNode(t *testing.T, c spec.Cluster, commands string) string {
	t.Helper()
	return runNode(t, c, commands, "", "")
}

// withKubeadm is onNode, with the real kubeadm.
func withKubeadm(t *testing.T, commands string) {
	t.Helper()
	testenv.Tool(t, "openssl")
	kubeadm := testenv.Tool(t, "kubeadm")
	version, err := exec.Command(kubeadm, "version", "--output", "short").Output()
	must(t, err)
	runNode(t, spec.Cluster{}, commands, kubeadm, fmt.Sprintf(kubeadmConfig, strings.TrimSpace(string(version))))
}

func runNode(t *testing.T, c spec.Cluster, commands, kubeadm, config string) string {
	t.Helper()
	testenv.Root(t)
	t.Parallel()
	files, err := Files(c, []byte(config))
	must(t, err)
	dir := t.TempDir()
	for _, f := range append(files, spec.File{Path: persist.ConfigPath, Content: `{"format":1,"cluster_id":"lab","name":"c1"}`}) {
		path := filepath.Join(dir, "files", f.Path)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(f.Content), 0o644))
	}
	agent, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), "unshare", "--mount", "--net", "--pid", "--kill-child", "bash", "testdata/node.sh", dir, agent, commands, kubeadm)
	var trace strings.Builder
	cmd.Stderr = &trace
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s%s", err, out, &trace)
	}
	return string(out)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
