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

	unhealthyWithATypo = `[[ ${*: -1} != */readyz ]] || ! grep -qs typo ` + nodeapi.APIServerManifest + " " + policyPath
)

// newRunningNode has components that are healthy unless the API server's settings have a typo.
func newRunningNode(t *testing.T) *taskNode {
	n := newTaskNode(t)
	n.task("init")
	n.task("rewrite-control-plane")
	n.stub("curl", unhealthyWithATypo)
	for _, path := range nodeapi.GeneratedFiles(spec.Worker) {
		n.write(path, "as it was")
	}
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
	// A run that was killed here is followed by another. The API server is healthy, as it has not read the file yet.
	n.stub("curl", "")
	n.task("checkpoint")
	n.stub("curl", unhealthyWithATypo)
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
	const dropIn = "/etc/systemd/system/kubelet.service.d/new.conf"
	n.sh(nodeapi.AgentPath + " declare " + dropIn + " new")
	n.sh("ln -s secrets.1 /persist/declared/secrets")
	n.write("/persist/declared/secrets.1/etc/keys", "keys:\n- secret: c2VjcmV0+/=\n")
	n.stub("journalctl", `echo 'it quotes {"secret":"c2VjcmV0+/="}\nc2VjcmV0+/= and failed to load the typo'`)
	n.stub("systemctl", `if [[ $3 == MainPID ]] && grep -q typo /var/lib/kubelet/config.yaml; then echo 0; else /test/bin/systemctl "$@"; fi`)
	n.wantFailure("rewrite-kubelet", `{"[secret]":"[secret]"} [secret] and failed to load the typo`+"\nThe edit was rolled back")
	n.sh("test ! -e " + dropIn)
	n.want("cat /var/lib/kubelet/config.yaml", "as it was")
}

func TestAControllerManagerThatExitsOnceItLeadsIsRolledBack(t *testing.T) {
	n := newRunningNode(t)
	n.patch(spec.ClusterConfiguration, `{"controllerManager": {"extraArgs": [{"name": "cluster-signing-cert-file", "value": "/missing"}]}}`)
	n.stub("kubectl", `logs=/var/log/pods/kube-system_kube-controller-manager-c1_uid/kube-controller-manager
		mkdir -p $logs; start=$(ls $logs | wc -l)
		echo "2030-01-01T00:00:00Z stderr F cannot read /missing" >$logs/$start.log; echo "c1_$start $(date +%N)"`)
	n.wantFailure("rewrite-control-plane", "cannot read /missing\nThe edit was rolled back")

	n.task("checkpoint")
	n.stub("kubectl", `echo "c2_steady $(date +%N)"`)
	n.task("rewrite-control-plane")
}
