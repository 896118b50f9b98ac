package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// No kubelet may be newer than an API server that it talks to, even after a
// blackout. So an upgrade borrows the new kubeadm, and the extension that holds
// the new kubelet is installed only after that has done its work.

// isUpgrading goes by the status, and so stays true for the rest of the job.
func (j *job) isUpgrading() bool {
	record, target := j.status.Record, j.Cluster.KubernetesVersion
	return hasJoined(j.status) && !j.IsHosted() && (record.Extensions[spec.KubernetesExtension] != target || j.newestRun() != target)
}

func (j *job) isUpgradingController() bool { return j.isController() && j.isUpgrading() }
func (j *job) isUpgradingWorker() bool     { return j.isWorker() && j.isUpgrading() }

// newestRun does not count an upgrade that changed nothing, or that kubeadm rolled back.
func (j *job) newestRun() string {
	record := j.status.Record
	if record.Upgrade != "" && len(j.status.ChangedGenerated) > 0 {
		return record.Upgrade
	}
	return record.Extensions[spec.KubernetesExtension]
}

func runs(n kube.Node, version string) bool {
	return strings.TrimPrefix(n.KubeletVersion, "v") == version
}

// checkUpgrade finds out what it can while the node is still in service.
func (j *job) checkUpgrade(ctx context.Context) error {
	_, err := j.offerUpgrade(ctx)
	return err
}

// offerUpgrade repeats the plan's check, since a tainted node has no state and an
// earlier run may have got further than the state says.
func (j *job) offerUpgrade(ctx context.Context) (bootserver.Download, error) {
	target := j.Cluster.KubernetesVersion
	if err := cmp.Or(spec.CheckUpgrade(j.newestRun(), target), spec.CheckUpgrade(j.status.Record.Extensions[spec.KubernetesExtension], target)); err != nil {
		return bootserver.Download{}, err
	}
	return j.offerExtension(ctx, spec.KubernetesExtension)
}

// canCheckUpgrade leaves out an upgrade that is under way, whose damage is what this run mends.
// A worker's checks concern only its OS, which a boot is about to replace.
func (j *job) canCheckUpgrade() bool {
	return j.isUpgrading() && j.canDrain() && j.status.Record.Upgrade == "" && (j.isController() || !j.needsBoot)
}

// runUpgradeChecks has the new kubeadm make its objections before the drain.
func (j *job) runUpgradeChecks(ctx context.Context) error {
	fetch := j.fetchUpgrade
	if j.needsBoot {
		// The images wait for the boot, which may bring the mirror that has them.
		fetch = j.borrowKubeadm
	}
	if err := fetch(ctx); err != nil {
		return err
	}
	j.hasFetchedUpgrade = !j.needsBoot
	if err := j.runTask(ctx, host.CheckUpgrade); err != nil {
		return fmt.Errorf("%w\nThe node was not drained. Mend what kubeadm found, or name the check in nodeRegistration.ignorePreflightErrors "+
			"of an InitConfiguration among kubeadm_patches", err)
	}
	return nil
}

// runTask gives kubeadm the node's configuration.
func (j *job) runTask(ctx context.Context, task host.Task) error {
	config, err := kubeadm.InitConfig(j.kubeadmNode())
	if err != nil {
		return err
	}
	return j.host.Kubeadm(ctx, task, config)
}

func (j *job) awaitControllers(ctx context.Context) error {
	defer j.clock.pause()()
	// A worker that was down holds a turn, for which the controllers would wait.
	j.shared.turns.advance(j.Name, repairing, waiting)
	defer j.shared.turns.advance(j.Name, waiting, repairing)
	return j.withAPI(ctx, func(api kubernetes) error { return j.requireNoSkew(ctx, api) })
}

// requireNoSkew refuses a version that the cluster is not ready for. A controller
// that joins gets the stored version, whatever its kubeadm is.
func (j *job) requireNoSkew(ctx context.Context, api kubernetes) error {
	target := j.Cluster.KubernetesVersion
	if j.isController() {
		stored, err := briefly(ctx, api.Describe)
		if err == nil && stored.Version != "v"+target {
			err = fmt.Errorf("the cluster is at Kubernetes %s, so a controller cannot join at %s. Upgrade another controller first, or set kubernetes_version back", stored.Version, target)
		}
		return err
	}
	nodes, err := briefly(ctx, api.Nodes)
	for _, n := range nodes {
		if n.ControlPlane && spec.Minor(n.KubeletVersion) < spec.Minor(target) {
			return fmt.Errorf("controller %s is still at Kubernetes %s, and a worker may not be newer. Upgrade or remove it first. If this apply has yet to, raise -parallelism to the number of nodes, or give workers depends_on for the controllers", n.Name, n.KubeletVersion)
		}
	}
	return err
}

func (j *job) borrowKubeadm(ctx context.Context) error {
	download, err := j.offerUpgrade(ctx)
	if err != nil {
		return err
	}
	return j.host.Borrow(ctx, spec.KubernetesExtension, download.URL, download.SHA256, "kubeadm")
}

func (j *job) fetchUpgrade(ctx context.Context) error {
	if err := j.borrowKubeadm(ctx); err != nil {
		return err
	}
	if j.isWorker() {
		// A node that was down has not been asked yet.
		return j.awaitControllers(ctx)
	}
	return j.runTask(ctx, host.PrepareUpgrade)
}

func (j *job) snapshot(ctx context.Context) error {
	if err := j.retakeTurn(ctx); err != nil {
		return err
	}
	// An API server that an earlier attempt broke must not stand in the way of its repair.
	j.giveControlPlaneTime(ctx)
	return j.host.SnapshotBeforeUpgrade(ctx)
}

func (j *job) upgrade(ctx context.Context) error {
	if j.isWorker() {
		return j.runTask(ctx, host.UpgradeWorker)
	}
	// kubeadm moves the stored version on itself, once it has succeeded.
	var stored kube.Description
	err := j.withAPI(ctx, func(api kubernetes) (err error) {
		stored, err = briefly(ctx, api.Describe)
		return err
	})
	if err != nil {
		return err
	}
	node := j.kubeadmNode()
	node.Cluster.KubernetesVersion = strings.TrimPrefix(stored.Version, "v")
	config, err := kubeadm.InitConfig(node)
	if err != nil {
		return err
	}
	j.record.Upgrade = j.Cluster.KubernetesVersion
	if err := j.saveRecord(ctx); err != nil {
		return err
	}
	return j.host.Kubeadm(ctx, host.UpgradeController, config)
}
