//go:build linux

package acceptance

import (
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// anyCgroups lets a kubeadm that is run by hand pass on a host with cgroup v1.
const anyCgroups = " --ignore-preflight-errors=SystemVerification"

func (s *clusterBench) tryKubectl(stdin string, args ...string) (string, error) {
	return s.try(stdin, "kubectl", append([]string{"--request-timeout=10s"}, args...)...)
}

func (s *clusterBench) kubectl(args ...string) string {
	s.Helper()
	return s.run("kubectl", args...)
}

func (s *clusterBench) create(manifest string) {
	s.Helper()
	_, err := s.tryKubectl(manifest, "apply", "-f", "-")
	s.must(err)
}

func (s *clusterBench) sleeper(name, edition string) string {
	return strings.NewReplacer("NAME", name, "EDITION", edition).Replace(s.read("testdata/sleeper.yaml"))
}

// shows waits until kubectl prints exactly this.
func (s *clusterBench) shows(want string, args ...string) {
	s.Helper()
	s.eventually(strings.Join(args, " "), func() error {
		got, err := s.tryKubectl("", args...)
		if err == nil && got != want {
			err = fmt.Errorf("got %q, want %q", got, want)
		}
		return err
	})
}

func (s *clusterBench) tryNode(name string) (node corev1.Node, err error) {
	output, err := s.tryKubectl("", "get", "node", name, "-o", "json")
	if err == nil {
		err = json.Unmarshal([]byte(output), &node)
	}
	return node, err
}

func (s *clusterBench) node(name string) corev1.Node {
	s.Helper()
	node, err := s.tryNode(name)
	s.must(err)
	return node
}

func isServing(node corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionTrue && !node.Spec.Unschedulable
		}
	}
	return false
}

// isSeenDown waits until the cluster has given up on a node. Before that, nobody
// can tell a machine that hangs from one that is out of the provider's reach.
func (s *clusterBench) isSeenDown(name string) {
	s.Helper()
	s.shows("Unknown", "get", "node", name, "-o", `jsonpath={.status.conditions[?(@.type=="Ready")].status}`)
}

func (s *clusterBench) plantSecret() {
	s.Helper()
	s.kubectl("create", "secret", "generic", "keepsake", "--from-literal=word=kept", "--from-literal=trace="+plantedWord)
}

func (s *clusterBench) secretSurvives() {
	s.Helper()
	s.shows("a2VwdA==", "get", "secret", "keepsake", "-o", "jsonpath={.data.word}")
}

// liveTokens lists the bootstrap tokens that could still be used. The one that
// kubeadm init insists on has a lifetime of a second.
func (s *clusterBench) liveTokens() string {
	s.Helper()
	return s.run("sh", "-c", `kubectl -n kube-system get secrets --field-selector type=bootstrap.kubernetes.io/token -o json |
		jq -r '.items[] | select(.data.expiration // "" | @base64d | . == "" or fromdate > now) | .metadata.name'`)
}

// identity is what a node keeps through a reimage, and its boot id, which it does not.
type identity struct {
	bootID string
	kept   string
}

// mark leaves a file in a node's RAM and one on its partition.
func (s *clusterBench) mark(name string) identity {
	s.Helper()
	s.on(name, "touch /var/left-in-ram; echo "+name+" >/persist/marker; sync")
	return s.identityOf(name)
}

func (s *clusterBench) identityOf(name string) identity {
	s.Helper()
	// Where another controller is on its way up or down, the API may miss a request.
	var node corev1.Node
	s.eventually(name+"'s Node", func() (err error) {
		node, err = s.tryNode(name)
		return err
	})
	return identity{
		bootID: s.on(name, "cat /proc/sys/kernel/random/boot_id"),
		kept: fmt.Sprintln(node.UID, node.Status.Addresses,
			s.on(name, "cat /persist/marker /etc/ssh/ssh_host_ed25519_key.pub /etc/machine-id; uname -n")),
	}
}

// rejoins waits for a node to be back from a new boot, as itself.
func (s *clusterBench) rejoins(name string, before identity) {
	s.Helper()
	s.eventually(name+" to rejoin", func() error {
		node, err := s.tryNode(name)
		if err == nil && (node.Status.NodeInfo.BootID == before.bootID || !isServing(node)) {
			err = fmt.Errorf("boot %s, conditions %v", node.Status.NodeInfo.BootID, node.Status.Conditions)
		}
		return err
	})
	s.equal(name+"'s identity", s.identityOf(name).kept, before.kept)
}

// isReimaged is rejoins, with a fresh root as well.
func (s *clusterBench) isReimaged(name string, before identity) {
	s.Helper()
	s.rejoins(name, before)
	s.equal("what is left in "+name+"'s root", s.on(name, "ls /var | grep left-in-ram || true"), "")
}
