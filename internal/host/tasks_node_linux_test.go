package host_test

import (
	"encoding/json"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

// taskNode runs the tasks in a root of its own, with the real etcd and kubeadm:
// see testdata/tasks.
type taskNode struct {
	t        *testing.T
	root     string
	declared kubeadm.Node
}

func newTaskNode(t *testing.T) *taskNode {
	t.Helper()
	testenv.Root(t)
	for _, tool := range []string{"etcd", "etcdutl", "kubeadm", "unshare", "ip", "jq", "curl"} {
		testenv.Tool(t, tool)
	}
	t.Parallel()
	n := &taskNode{t: t, root: t.TempDir()}
	n.write("/etc/liveboot/node.json", `{"name": "c1"}`)
	n.write("/test/images", "")
	n.check(os.MkdirAll(n.root+"/var/lib/etcd", 0o700))
	n.declared = kubeadm.Node{
		Cluster: spec.Cluster{
			Name: "lab", KubernetesVersion: strings.TrimPrefix(n.sh("kubeadm version --output short"), "v"),
			Endpoint: spec.Endpoint{Host: "192.0.2.11", Port: 6443},
			PodCIDR:  netip.MustParsePrefix("10.244.0.0/16"), ServiceCIDR: netip.MustParsePrefix("10.96.0.0/12"),
		},
		Member:      spec.Member{Name: "c1", Role: spec.Controller},
		IP:          netip.MustParseAddr("192.0.2.11"),
		EtcdHasData: true,
	}
	// RSA keys take seconds to make.
	n.patch(spec.ClusterConfiguration, `{"encryptionAlgorithm": "ECDSA-P256"}`)
	n.write("/test/registry", n.sh("kubeadm config images list --kubernetes-version "+n.declared.Cluster.KubernetesVersion))

	parts, err := filepath.Glob("scripts/tasks/*.sh")
	n.check(err)
	const header, main = "scripts/tasks/header.sh", "scripts/tasks/main.sh"
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == header || part == main })
	var script []byte
	for _, part := range slices.Concat([]string{header}, parts, []string{main}) {
		text, err := os.ReadFile(part)
		n.check(err)
		script = append(script, text...)
	}
	n.write("/test/tasks.sh", string(script))
	return n
}

func (n *taskNode) check(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n *taskNode) patch(kind, text string) {
	n.declared.Cluster.KubeadmPatches = append(n.declared.Cluster.KubeadmPatches, spec.Patch{Kind: kind, JSON: text})
}

func (n *taskNode) write(path, content string) {
	n.t.Helper()
	n.check(os.MkdirAll(filepath.Dir(n.root+path), 0o700))
	n.check(os.WriteFile(n.root+path, []byte(content), 0o600))
}

func (n *taskNode) read(path string) string {
	n.t.Helper()
	content, err := os.ReadFile(n.root + path)
	n.check(err)
	return string(content)
}

func (n *taskNode) remove(path string) {
	n.t.Helper()
	n.check(os.RemoveAll(n.root + path))
}

// try ends all that the command has started, as the end of a unit does.
func (n *taskNode) try(argv ...string) (string, error) {
	enter := []string{"--mount", "--net", "--pid", "--kill-child", "bash", "testdata/tasks/enter.sh", n.root}
	out, err := exec.CommandContext(n.t.Context(), "unshare", append(enter, argv...)...).CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (n *taskNode) sh(script string) string {
	n.t.Helper()
	out, err := n.try("bash", "-ec", script)
	if err != nil {
		n.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

func (n *taskNode) tryTask(task string) (string, error) {
	n.t.Helper()
	config, err := kubeadm.InitConfig(n.declared)
	n.check(err)
	n.write("/test/init.yaml", string(config))
	if task == "join" {
		config, err = kubeadm.JoinConfig(n.declared, kubeadm.Discovery{APIServer: "127.0.0.1:6443", Token: "token", CAHash: "hash"})
		n.check(err)
	}
	n.write("/test/config.yaml", string(config))
	return n.try("bash", "/test/tasks.sh", task, "/test/config.yaml")
}

func (n *taskNode) task(task string) {
	n.t.Helper()
	if out, err := n.tryTask(task); err != nil {
		n.t.Fatalf("%s: %v\n%s", task, err, out)
	}
}

// breakOff has kubeadm fail "early", after its checks, or "late", after it has written etcd's manifest.
func (n *taskNode) breakOff(task, when string) {
	n.t.Helper()
	n.write("/test/fail-"+when, "")
	defer n.remove("/test/fail-" + when)
	if out, err := n.tryTask(task); err == nil {
		n.t.Fatalf("%s was not broken off:\n%s", task, out)
	}
}

func (n *taskNode) want(script, want string) {
	n.t.Helper()
	if got := n.sh(script); got != want {
		n.t.Errorf("%s: got %q, want %q", script, got, want)
	}
}

type etcdAnswer struct {
	Header struct {
		ClusterID string `json:"cluster_id"`
		Revision  int64  `json:"revision,string"`
	} `json:"header"`
	Members []struct {
		Name     string   `json:"name"`
		PeerURLs []string `json:"peerURLs"`
	} `json:"members"`
}

func (n *taskNode) askEtcd() (answer etcdAnswer) {
	n.t.Helper()
	n.check(json.Unmarshal([]byte(n.sh("ask-etcd")), &answer))
	return answer
}
