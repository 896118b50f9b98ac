package tasks_test

import (
	"crypto/tls"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestEtcdGetsNewNamesInItsCertificates(t *testing.T) {
	const dir = nodeapi.PKI + "etcd/"
	n := newTaskNode(t)
	n.task("init")
	n.stub("systemctl", "exit 3")
	ca, cluster := n.read(dir+"ca.crt"), n.askEtcd().Header.ClusterID
	n.patch(spec.ClusterConfiguration, `{"etcd": {"local": {"serverCertSANs": ["server.example.com"], "peerCertSANs": ["peer.example.com"]}}}`)
	n.task("rewrite-etcd")
	for _, name := range []string{"server", "peer"} {
		pair, err := tls.LoadX509KeyPair(n.root+dir+name+".crt", n.root+dir+name+".key")
		n.check(err)
		n.check(pair.Leaf.VerifyHostname(name + ".example.com"))
	}
	if n.read(dir+"ca.crt") != ca || n.askEtcd().Header.ClusterID != cluster {
		t.Error("the CA or the cluster is another")
	}
	n.want("find /etc/kubernetes -name '.liveboot-etcd*'", "")

	before := n.read(dir + "server.crt")
	n.patch(spec.ClusterConfiguration, `{"etcd": {"local": {"peerCertSANs": ["not a name"]}}}`)
	n.wantFailure("rewrite-etcd", "not a name")
	if n.read(dir+"server.crt") != before {
		t.Error("a failure changed the certificate")
	}
	n.want("find /etc/kubernetes -name '.liveboot-etcd*'", "")
}

func TestTheFlagsOfTwoPatchesBothReachTheManifest(t *testing.T) {
	n := newTaskNode(t)
	n.task("init")
	n.patch(spec.ClusterConfiguration, `{"apiServer": {"extraArgs": [{"name": "event-ttl", "value": "2h"}, {"name": "profiling", "value": "false"}]}}`)
	n.patch(spec.ClusterConfiguration, `{"apiServer": {"extraArgs": [{"name": "goaway-chance", "value": "0.01"}, {"name": "profiling", "$patch": "delete"}]}}`)
	n.task("rewrite-control-plane")
	n.want("grep -Eo '(event-ttl|goaway-chance|profiling)=.*' /etc/kubernetes/manifests/kube-apiserver.yaml", "event-ttl=2h\ngoaway-chance=0.01")
}

func TestAWorkerKeepsTheFlagsOfItsJoin(t *testing.T) {
	n := newTaskNode(t)
	n.declared.Member.Role = spec.Worker
	n.write(nodeapi.ClusterCA, "")
	n.patch(spec.JoinConfiguration, `{"nodeRegistration": {"kubeletExtraArgs": [{"name": "v", "value": "4"}]}}`)
	n.task("rewrite-kubelet")
	n.want("grep -o -e --v=4 /var/lib/kubelet/kubeadm-flags.env", "--v=4")
}
