package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
)

// awaitOwnControlPlane holds the turn until this controller can stand in for
// the next one to go down.
func (j *job) awaitOwnControlPlane(ctx context.Context) error {
	err := j.untilRunning(ctx, func() error {
		own, err := briefly(ctx, func(ctx context.Context) (*controller, error) {
			return j.site.openController(ctx, j.Cluster, j.Address)
		})
		if err != nil {
			return err
		}
		defer own.close()
		// The API server's readiness includes that of its local etcd member.
		return brief(ctx, own.ready)
	})
	if err != nil {
		return fmt.Errorf("%w\nLook at the logs in /var/log/pods on the machine, and at kubeadm_patches", err)
	}
	return nil
}

// giveControlPlaneTime is awaitOwnControlPlane, where the next steps may be what mends it.
func (j *job) giveControlPlaneTime(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	_ = j.awaitOwnControlPlane(ctx)
}

// awaitNode waits for the kubelet of this boot, since a Node outlives its machine.
func (j *job) awaitNode(ctx context.Context) error {
	// A running kubelet does not register again by itself.
	nudged := j.needsBoot
	return j.watchNode(ctx, "journalctl -u kubelet", func(n kube.Node, err error) error {
		if errors.Is(err, kube.ErrNotFound) && !nudged {
			nudged = true
			return errors.Join(err, j.host.Systemctl(ctx, "restart", "kubelet.service"))
		}
		if err == nil && n.BootID != j.status.BootID {
			return errors.New("the kubelet has not reported since the boot")
		}
		if err == nil && j.isUpgrading() && !runs(n, j.Cluster.KubernetesVersion) {
			return fmt.Errorf("the kubelet still reports the version %s", n.KubeletVersion)
		}
		return err
	})
}

func (j *job) declareNode(ctx context.Context) error {
	return j.withAPI(ctx, func(api kubernetes) error {
		if err := api.Declare(ctx, j.member()); err != nil {
			return err
		}
		return api.Uncordon(ctx, j.Name)
	})
}

// mustBeReady is false for a new node, whose network plugin may be installed
// only later in the same run.
func (j *job) mustBeReady() bool {
	return j.WaitForReady || j.leavesService() && j.before != nil && j.before.Ready
}

func (j *job) awaitReady(ctx context.Context) error {
	return j.watchNode(ctx, "kubectl describe node "+j.Name, func(n kube.Node, err error) error {
		if err == nil && !n.Ready {
			return errors.New("the Node is not Ready, which it needs a network plugin for")
		}
		if taints := j.member().Lingering(n.Taints); j.WaitForReady && taints != "" {
			return fmt.Errorf("the Node still has the start-up taints %s", taints)
		}
		return err
	})
}

func (j *job) watchNode(ctx context.Context, whereToLook string, check func(kube.Node, error) error) error {
	err := j.untilRunning(ctx, func() error {
		controller, err := j.site.controlPlane(ctx, j.Cluster)
		if err != nil {
			return err
		}
		return check(briefly(ctx, func(ctx context.Context) (kube.Node, error) { return controller.api.Node(ctx, j.Name) }))
	})
	if err != nil {
		return fmt.Errorf("%w\nLook at: %s", err, whereToLook)
	}
	return nil
}
