package tasks_test

import (
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestARewriteWaitsForTheOldProcessOnlyIfTheManifestChanged(t *testing.T) {
	n := newTaskNode(t)
	n.task("init")
	n.stub("systemctl", "exit 3")
	// The old etcd outlasts the rewrite by a moment, and an unchanged one runs on.
	n.write("/test/old-etcd", "until grep -qs log-level "+etcdManifest+"; do sleep 0.1; done; sleep 1; echo ended")
	const script = `(exec -a etcd bash /test/old-etcd) &
		until pgrep --full '^etcd ' >/dev/null; do sleep 0.05; done
		timeout 60 ` + nodeapi.AgentPath + ` task rewrite-etcd &>/test/log; echo rewritten`
	n.want(script, "rewritten")
	n.patch(spec.ClusterConfiguration, `{"etcd": {"local": {"extraArgs": [{"name": "log-level", "value": "warn"}]}}}`)
	n.configure("rewrite-etcd")
	n.want(script, "ended\nrewritten")
}

func TestTheGuardOutlastsAnEtcdThatTheKubeletIsAboutToStart(t *testing.T) {
	n := newTaskNode(t)
	n.declared.EtcdHasData = false
	n.task("init")
	n.declared.EtcdHasData = true
	n.configure("guard-etcd")
	// The kubelet has read the old manifest, and starts that etcd a moment after it is first asked about.
	n.stub("systemctl", "touch /test/asked")
	n.write("/test/old-etcd", "until grep -qs =existing "+etcdManifest+"; do sleep 0.1; done; sleep 1; echo ended")
	n.want(`(until [[ -e /test/asked ]]; do sleep 0.1; done; sleep 1; exec -a etcd bash /test/old-etcd) &
		timeout 60 `+nodeapi.AgentPath+` task guard-etcd &>/test/log; echo guarded`, "ended\nguarded")
}

func TestTheControlPlaneIsRewrittenAndUploadedOnceItIsHealthy(t *testing.T) {
	n := newTaskNode(t)
	n.task("init")
	before := n.read(nodeapi.PKI + "apiserver.crt")
	n.write(nodeapi.AdminKubeconfig, "stale")
	n.patch(spec.ClusterConfiguration, `{"scheduler": {"extraArgs": [{"name": "bind-address", "value": "::1"}, {"name": "secure-port", "value": "999"}]}}`)
	n.task("rewrite-control-plane")
	if n.read(nodeapi.PKI+"apiserver.crt") == before || n.read(nodeapi.AdminKubeconfig) == "stale" {
		t.Error("the certificate or the kubeconfig was kept")
	}
	n.want("cd /etc/kubernetes; ls -A . manifests | xargs", ".: .liveboot-bootstrapped admin.conf controller-manager.conf manifests pki scheduler.conf "+
		"manifests: etcd.yaml kube-apiserver.yaml kube-controller-manager.yaml kube-scheduler.yaml")

	n.stub("curl", `[[ -e /test/healthy ]] || ! touch /test/healthy`)
	n.stub("kubeadm", `if [[ $1 == version ]]; then echo v1.35.1; fi`)
	const calls = `grep -o 'https://.*\|phase [^ ]* [^ ]*' /test/calls; rm /test/calls`
	const manager, rest = "https://127.0.0.1:10257/healthz\n", "https://[::1]:999/healthz\nphase upload-config all"
	n.stub("kubectl", "printf registry.k8s.io/kube-proxy:v1.34.3")
	n.task("upload")
	n.want(calls, manager+manager+rest)
	n.stub("kubectl", "printf registry.k8s.io/kube-proxy:v1.35.1")
	n.task("upload")
	n.want(calls, manager+rest+"\nphase addon kube-proxy")
}

func TestTheKubeletLosesItsStateOnlyWithItsPolicy(t *testing.T) {
	for policy, want := range map[string]string{"none": "config.yaml cpu_manager_state", "static": "config.yaml restart"} {
		t.Run(policy, func(t *testing.T) {
			n := newTaskNode(t)
			n.write(nodeapi.ClusterCA, "")
			n.write("/var/lib/kubelet/config.yaml", "cpuManagerPolicy: none\n")
			n.write("/var/lib/kubelet/cpu_manager_state", "")
			n.stub("systemctl", `exec /test/bin/systemctl "$@"`)
			n.stub("kubeadm", "[[ ! -e "+nodeapi.ClusterCA+" ]] && printf 'cpuManagerPolicy: "+policy+`\nmaxPods: 9\n' >/var/lib/kubelet/config.yaml`)
			n.task("rewrite-kubelet")
			n.want("{ ls /etc/kubernetes/pki; ls /var/lib/kubelet; grep -o restart /test/calls; } | xargs", "ca.crt "+want)
		})
	}
}

func TestAKubeletHasItsTokenOnlyUntilItHasACertificate(t *testing.T) {
	const credential = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	n := newTaskNode(t)
	n.write(credential, "expired")
	n.stub("systemctl", `[[ $1 == restart && ! -e `+credential+` ]] && cp -p /etc/kubernetes/bootstrap-kubelet.conf `+credential)
	n.want(runTask+"renew-kubelet 'kind: Config'", success)
	n.want("ls -A /etc/kubernetes; stat -c %a "+credential+"; cat "+credential, "600\nkind: Config")
}

func TestAControllersJoinRestartsAKubeletThatHasNoCertificateYet(t *testing.T) {
	n := newTaskNode(t)
	n.write(nodeapi.ClusterCA, "")
	n.stub("curl", `[[ ${*: -1} == https://192.0.2.11:6443/readyz ]]`)
	n.stub("systemctl", "")
	n.stub("kubeadm", `timeout 60 sh -c 'until grep -q "^systemctl restart kubelet" /test/calls; do sleep 0.05; done'`)
	n.task("join")
}

func TestPreparingFailsWithEitherOfItsPhases(t *testing.T) {
	n := newTaskNode(t)
	for _, phase := range []string{"preflight", "certs"} {
		n.write(nodeapi.PKI+"etcd/peer.crt", "of another address")
		n.stub("kubeadm", `if [[ $3 == `+phase+` ]]; then echo "$3 failed"; exit 1; fi`)
		n.wantFailure("prepare-init", phase+" failed")
		n.want("find /etc/kubernetes -type f", "")
	}
}
