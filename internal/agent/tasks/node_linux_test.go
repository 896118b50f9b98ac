package tasks_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/files"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/tasks"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

const configPath = "/run/liveboot-kubeadm/config.yaml"

// TestMain plays the agent, in a taskNode's root.
func TestMain(m *testing.M) {
	if os.Args[0] != nodeapi.AgentPath {
		os.Exit(m.Run())
	}
	switch os.Args[1] {
	case "task":
		if err := tasks.Main(os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	case "run":
		// Each pair of arguments is a task and its configuration, and all are asked for at once.
		var all sync.WaitGroup
		for args := os.Args[2:]; len(args) > 0; args = args[2:] {
			all.Go(func() {
				result, err := tasks.Run(nodeapi.Task(args[0]), []byte(args[1]))
				fmt.Printf("%v unready=%t %v\n", result, errors.Is(err, nodeapi.ErrEndpointUnready), err)
			})
		}
		all.Wait()
	case "declare":
		n, err := self.Load()
		if err == nil {
			err = files.Put(n, []spec.File{{Path: os.Args[2], Content: os.Args[3], Mode: 0o600}, {Path: "/etc/motd", Content: os.Args[3], Mode: 0o644}}, false)
		}
		if err != nil {
			panic(err)
		}
	case "stopped":
		fmt.Println(tasks.StoppedUnit())
	}
}

// taskNode runs the tasks in a root of its own, with the real etcd and kubeadm:
// see testdata.
type taskNode struct {
	t        *testing.T
	root     string
	declared kubeadm.Node
}

func newTaskNode(t *testing.T) *taskNode {
	t.Helper()
	testenv.Root(t)
	for _, tool := range []string{"etcd", "etcdutl", "kubeadm", "unshare", "ip", "jq", "curl", "pgrep", "flock"} {
		testenv.Tool(t, tool)
	}
	t.Parallel()
	n := &taskNode{t: t, root: t.TempDir()}
	n.write("/etc/liveboot/node.json", `{"format": 1, "name": "c1"}`)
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
	agent, err := os.Executable()
	n.check(err)
	enter := []string{"--mount", "--net", "--pid", "--kill-child", "bash", "testdata/enter.sh", n.root, agent}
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

// stub puts a script in the place of a program, which is a name or a path. Its calls are listed in /test/calls.
func (n *taskNode) stub(program, script string) {
	n.t.Helper()
	path := program
	if !filepath.IsAbs(path) {
		path = "/test/stubs/" + program
	}
	n.write(path, "#!/bin/bash\necho "+program+` "$*" >>/test/calls`+"\n"+script+"\n")
	n.check(os.Chmod(n.root+path, 0o700))
}

// wantCalls compares the calls of stubs since it last did.
func (n *taskNode) wantCalls(calls ...string) {
	n.t.Helper()
	n.want("touch /test/calls; sed 's,"+configPath+",CONFIG,' /test/calls; rm /test/calls", strings.Join(calls, "\n"))
}

// configure writes the configuration that a task is given.
func (n *taskNode) configure(task string) {
	n.t.Helper()
	config, err := kubeadm.InitConfig(n.declared)
	n.check(err)
	n.write("/test/init.yaml", string(config))
	if task == "join" {
		config, err = kubeadm.JoinConfig(n.declared, kubeadm.Discovery{APIServer: "127.0.0.1:6443", Token: "token", CAHash: "hash"})
		n.check(err)
	}
	n.write(configPath, string(config))
}

func (n *taskNode) tryTask(task string) (string, error) {
	n.t.Helper()
	n.configure(task)
	return n.try(nodeapi.AgentPath, "task", task)
}

func (n *taskNode) wantFailure(task, text string) {
	n.t.Helper()
	if out, err := n.tryTask(task); err == nil || !strings.Contains(out, text) {
		n.t.Errorf("%s should fail with %q: %v\n%s", task, text, err, out)
	}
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
