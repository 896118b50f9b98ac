package tasks_test

import (
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	borrowed   = "/persist/borrowed/kubeadm"
	waived     = " --ignore-preflight-errors=DirAvailable--etc-kubernetes-manifests"
	waivedPods = waived + ",CreateJob,ControlPlaneNodesReady"
	askVersion = borrowed + " version --output short"
)

// borrow gives the node a newer kubeadm, whose upgrades end with this status.
func (n *taskNode) borrow(status string) {
	n.stub(borrowed, `case $1 in
		version) echo v1.99.0 ;;
		config) echo registry.k8s.io/pause:3.10; echo registry.k8s.io/etcd:3.6.8-0 ;;
		upgrade) exit `+status+` ;;
		esac`)
	n.write("/etc/kubernetes/tmp/kubeadm-backup-etcd-1/member/snap/db", "")
	n.write("/etc/kubernetes/tmp/other", "")
}

func TestAWorkerIsUpgradedWithTheBorrowedKubeadm(t *testing.T) {
	n := newTaskNode(t)
	n.borrow("1")
	n.wantFailure("check-upgrade", "exit status 1")
	n.wantFailure("upgrade-worker", "exit status 1")
	n.wantCalls(borrowed+" upgrade node phase preflight"+waived, borrowed+" upgrade node"+waived)
	n.want("ls /persist", "borrowed")
	n.borrow("0")
	n.task("upgrade-worker")
	n.want("ls /persist; ls /etc/kubernetes/tmp", "other")
}

func TestAControllersUpgradeRestartsEtcdOnlyForAnotherImage(t *testing.T) {
	n := newTaskNode(t)
	n.write("/etc/kubernetes/manifests/kube-apiserver.yaml", "")
	n.borrow("0")
	n.task("check-upgrade")
	n.wantCalls(askVersion, borrowed+" upgrade plan v1.99.0"+waivedPods)

	upgrade := func(tag, flags string) {
		n.borrow("0")
		n.write(etcdManifest, "spec: {containers: [{name: etcd, image: 'registry.k8s.io/etcd:"+tag+"'}]}")
		n.write("/etc/kubernetes/.liveboot-manifests/etcd.yaml", "")
		n.task("upgrade-controller")
		n.wantCalls(askVersion, borrowed+" config images list --config /etc/liveboot/kubeadm.yaml",
			borrowed+" init phase upload-config kubeadm --config CONFIG",
			borrowed+" upgrade apply v1.99.0 --yes --certificate-renewal=false "+flags+waivedPods)
		n.want("ls /persist; ls -A /etc/kubernetes; ls /etc/kubernetes/tmp", "manifests\ntmp\nother")
	}
	upgrade("3.6.8-0", "--etcd-upgrade=false")
	n.patch(spec.InitConfiguration, `{"patches": {"directory": "/etc/patches"}}`)
	upgrade("3.6.8-01", "--etcd-upgrade=true --patches /etc/patches")
}

func TestManifestsThatAnUpgradeLostArePutBack(t *testing.T) {
	const dir = "/etc/kubernetes/manifests/"
	n := newTaskNode(t)
	n.borrow("0")
	for _, pod := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		n.write(dir+pod+".yaml", pod+"\n")
	}
	n.task("prepare-upgrade")
	n.wantCalls(borrowed + " config images pull --config CONFIG")
	n.remove(etcdManifest)
	n.write(dir+"kube-apiserver.yaml", "")
	n.write(dir+"kube-scheduler.yaml", "upgraded\n")
	n.write("/etc/kubernetes/.liveboot-manifests/etcd.yaml~", "of the first release")
	n.task("prepare-upgrade")
	const all = "etcd\nkube-apiserver\nkube-controller-manager\nupgraded"
	n.want("cat "+dir+"*", all)
	n.want("cat /etc/kubernetes/.liveboot-manifests/*.yaml", all)
}
