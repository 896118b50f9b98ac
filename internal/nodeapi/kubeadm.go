package nodeapi

import (
	"errors"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Paths that kubeadm fixes.
const (
	AdminKubeconfig   = "/etc/kubernetes/admin.conf"
	KubeletKubeconfig = "/etc/kubernetes/kubelet.conf"
	ClusterCA         = PKI + "ca.crt"
	EtcdManifest      = manifests + "etcd.yaml"
	APIServerManifest = manifests + "kube-apiserver.yaml"
	// DoneFlag is not kubeadm's, but its tasks': init or join has run to its end.
	DoneFlag = "/etc/kubernetes/.liveboot-bootstrapped"
	// EtcdMarker lies among etcd's data, and so vanishes with it.
	EtcdMarker = "/var/lib/etcd/member/liveboot"

	PKI       = "/etc/kubernetes/pki/"
	manifests = "/etc/kubernetes/manifests/"
)

// GeneratedFiles lists the configuration that kubeadm writes on a node. Files
// with certificates in them are left out, as renewing those is no drift.
func GeneratedFiles(role spec.Role) []string {
	files := []string{KubeletKubeconfig, "/var/lib/kubelet/config.yaml", "/var/lib/kubelet/kubeadm-flags.env"}
	if role == spec.Controller {
		files = append(files, EtcdManifest, APIServerManifest, manifests+"kube-controller-manager.yaml", manifests+"kube-scheduler.yaml")
	}
	return files
}

// Task is a piece of work for kubeadm.
type Task string

// The tasks. Each can be cut short and run again.
const (
	Pull                Task = "pull"
	PrepareInit         Task = "prepare-init"
	Init                Task = "init"
	Join                Task = "join"
	Forget              Task = "forget"
	RewriteKubelet      Task = "rewrite-kubelet"
	RewriteControlPlane Task = "rewrite-control-plane"
	RewriteEtcd         Task = "rewrite-etcd"
	Upload              Task = "upload"
	PrepareUpgrade      Task = "prepare-upgrade"
	CheckUpgrade        Task = "check-upgrade"
	UpgradeController   Task = "upgrade-controller"
	UpgradeWorker       Task = "upgrade-worker"
	RenewKubelet        Task = "renew-kubelet"
	Restore             Task = "restore"
	GuardEtcd           Task = "guard-etcd"
	// Checkpoint notes the settings of components that work. A rewrite that keeps one from starting goes back to them.
	Checkpoint Task = "checkpoint"
	// Report waits for a running task, and says whether Init or Join has succeeded on this partition.
	Report Task = "report"
	// UploadKeys stores the CAs in the cluster for two hours, encrypted with a key.
	UploadKeys Task = "upload-keys"
)

// ErrEndpointUnready is a Join that ended before it changed the cluster. Only its
// discovery goes to a chosen controller. One later request goes to the endpoint with
// no second attempt, and a balancer may give it to an API server that is still starting.
var ErrEndpointUnready = errors.New("the endpoint led to an API server that is not ready")

// TaskResult holds the answers of the tasks that have one.
type TaskResult struct {
	// Bootstrapped answers Report, and CertificateKey UploadKeys.
	Bootstrapped   bool
	CertificateKey string
}
