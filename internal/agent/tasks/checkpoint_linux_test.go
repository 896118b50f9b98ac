package tasks_test

import (
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	policyPath  = nodeapi.PKI + "policy"
	declare     = nodeapi.AgentPath + " declare " + policyPath + " "
	checkpoints = "ls /run/liveboot | grep -c checkpoint || true"
)

// newRunningNode has components that are healthy unless the API server's settings have a typo.
func newRunningNode(t *testing.T) *taskNode {
	n := newTaskNode(t)
	n.task("init")
	n.stub("curl", `[[ ${*: -1} != */readyz ]] || ! grep -qs typo `+nodeapi.APIServerManifest+" "+policyPath)
	for _, path := range nodeapi.GeneratedFiles(spec.Worker) {
		n.write(path, "as it was")
	}
	n.task("rewrite-control-plane")
	n.sh(declare + "sound")
	n.task("checkpoint")
	return n
}

func (n *taskNode) failToRewrite() string {
	n.t.Helper()
	n.configure("rewrite-control-plane")
	out, err := n.try("bash", "-c", "play-kubelet & "+nodeapi.AgentPath+" task rewrite-control-plane")
	if err == nil || !strings.Contains(out, "kube-apiserver keeps exiting. Its log ends:\nError: unknown flag: --typo") {
		n.t.Fatalf("%v\n%s", err, out)
	}
	return out
}

const typo = `{"apiServer": {"extraArgs": [{"name": "typo", "value": "1"}]}}`

func TestAFlagThatKeepsAComponentFromStartingIsRolledBack(t *testing.T) {
	n := newRunningNode(t)
	before := n.read(nodeapi.APIServerManifest)
	n.write("/var/lib/kubelet/config.yaml", "of the same edit")
	n.patch(spec.ClusterConfiguration, typo)
	if out := n.failToRewrite(); !strings.Contains(out, "was rolled back") || n.read(nodeapi.APIServerManifest) != before {
		t.Errorf("%s\n%s", out, n.read(nodeapi.APIServerManifest))
	}
	n.want("cat /var/lib/kubelet/config.yaml", "as it was")
	n.want(checkpoints, "0")
}

func TestOnlyTheFilesThatComponentsMountAreRolledBack(t *testing.T) {
	n := newRunningNode(t)
	n.sh(declare + "typo")
	// A run that was killed here is followed by another, which must not take this for working.
	n.task("checkpoint")
	n.failToRewrite()
	n.want("cat "+policyPath+" /persist/declared/files"+policyPath+" /etc/motd", "soundsoundtypo")
}

func TestAnEditThatWorkedIsNeverRolledBack(t *testing.T) {
	n := newRunningNode(t)
	n.want(checkpoints, "1")
	n.task("rewrite-control-plane")
	n.want(checkpoints, "0")
	n.patch(spec.ClusterConfiguration, typo)
	if out := n.failToRewrite(); strings.Contains(out, "rolled back") {
		t.Error(out)
	}
}

func TestAKubeletThatDoesNotStayUpGetsItsSettingsBack(t *testing.T) {
	n := newRunningNode(t)
	n.stub("kubeadm", "echo typo >/var/lib/kubelet/config.yaml")
	n.stub("journalctl", "echo 'failed to load the typo'")
	n.stub("systemctl", `if [[ $3 == MainPID ]] && grep -q typo /var/lib/kubelet/config.yaml; then echo 0; else /test/bin/systemctl "$@"; fi`)
	n.wantFailure("rewrite-kubelet", "failed to load the typo\nThe edit was rolled back")
	n.want("cat /var/lib/kubelet/config.yaml", "as it was")
}
