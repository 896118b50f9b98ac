package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Paths that kubeadm fixes.
const (
	AdminKubeconfig   = "/etc/kubernetes/admin.conf"
	KubeletKubeconfig = "/etc/kubernetes/kubelet.conf"
	ClusterCA         = pki + "ca.crt"
	EtcdManifest      = manifests + "etcd.yaml"
	// DoneFlag is not kubeadm's, but its tasks': init or join has run to its end.
	DoneFlag = "/etc/kubernetes/.liveboot-bootstrapped"
	// SnapshotToRestore is where Restore finds etcd's data.
	SnapshotToRestore = "/var/lib/etcd/.liveboot-snapshot"

	pki       = "/etc/kubernetes/pki/"
	manifests = "/etc/kubernetes/manifests/"
)

// GeneratedFiles lists the configuration that kubeadm writes on a node. Files
// with certificates in them are left out, as renewing those is no drift.
func GeneratedFiles(role spec.Role) []string {
	files := []string{KubeletKubeconfig, "/var/lib/kubelet/config.yaml", "/var/lib/kubelet/kubeadm-flags.env"}
	if role == spec.Controller {
		files = append(files, EtcdManifest,
			manifests+"kube-apiserver.yaml", manifests+"kube-controller-manager.yaml", manifests+"kube-scheduler.yaml")
	}
	return files
}

// Task is a piece of work for kubeadm.
type Task string

// The tasks, which the scripts in scripts/tasks describe.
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
)

// ErrEndpointUnready is a Join that ended before it changed the cluster. Only its
// discovery goes to a chosen controller. One later request goes to the endpoint with
// no second attempt, and a balancer may give it to an API server that is still starting.
var ErrEndpointUnready = errors.New("the endpoint led to an API server that is not ready")

// tasks returns the script that holds them all.
func tasks() string {
	var text strings.Builder
	for _, part := range []string{"header", "bootstrap", "rewrite", "upgrade", "recover", "main"} {
		text.WriteString(script("tasks/" + part + ".sh"))
	}
	return text.String()
}

// Kubeadm carries out a task in a systemd unit, which goes on if the connection
// breaks. It first waits for a task that is still running. config is kept in
// RAM, and only for as long as the task runs.
func (h *Host) Kubeadm(ctx context.Context, task Task, config []byte) error {
	_, err := h.runScript(ctx, "run-unit.sh", bytes.NewReader(config), tasks(), string(task))
	switch {
	case err == nil:
		return nil
	case task == Join && strings.Contains(err.Error(), `cannot get Node "`):
		return fmt.Errorf("kubeadm %s: %w: %w", task, ErrEndpointUnready, err)
	}
	return fmt.Errorf("kubeadm %s: %w", task, err)
}

// Bootstrapped waits for a running task, and reports whether Init or Join has
// succeeded on this partition.
func (h *Host) Bootstrapped(ctx context.Context) (bool, error) {
	output, err := h.runScript(ctx, "run-unit.sh", nil, tasks(), "report")
	return strings.Contains(string(output), "bootstrapped"), err
}
