package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// tokenLifetime only matters if the job dies before it revokes its token.
const tokenLifetime = 20 * time.Minute

func (j *job) isOutside() bool { return !j.record.Joined }

func (j *job) kubeadmNode() kubeadm.Node {
	n := kubeadm.Node{Cluster: j.Cluster, Member: j.member(), IP: j.ip}
	n.Cluster.KubernetesVersion = cmp.Or(j.packages, n.Cluster.KubernetesVersion)
	return n
}

// bootstrap starts the cluster or joins it, unless an earlier run's kubeadm
// has gone on to do so by itself.
func (j *job) bootstrap(ctx context.Context) error {
	done, err := j.host.Bootstrapped(ctx)
	if err != nil {
		return err
	}
	if !done {
		if err := j.initOrJoin(ctx); err != nil {
			return err
		}
		if err := j.noteGenerated(ctx); err != nil {
			return err
		}
		// A join takes the kubelet's settings from the cluster, without the node's own.
		if len(j.Cluster.PatchesOf(j.Member)) > len(j.Cluster.KubeadmPatches) {
			j.record.KubeadmDigest = ""
		}
	}
	j.record.Joined = true
	if err := j.saveRecord(ctx); err != nil || j.isWorker() {
		return err
	}
	return j.site.config.Boot.DropPermit(ctx, j.Cluster.ID)
}

func (j *job) initOrJoin(ctx context.Context) error {
	if j.isWorker() || j.Cluster.EndpointIsAnother(j.Address) {
		return j.join(ctx)
	}
	if _, serving := j.servingElsewhere(ctx); serving {
		return j.join(ctx)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	err := j.site.config.Boot.ClaimPermit(ctx, j.Cluster.ID, j.MAC)
	if _, taken := errors.AsType[*inventory.PermitTakenError](err); taken || errors.Is(err, inventory.ErrNoPermit) {
		if joinErr := j.join(ctx); joinErr != nil {
			return fmt.Errorf("%w\nThis controller will not start a second cluster: %w. "+
				"Bring back another controller, set restore_from, or replace the liveboot_cluster resource without it to start anew", joinErr, err)
		}
		return nil
	}
	if err != nil {
		return err
	}
	config, err := kubeadm.InitConfig(j.kubeadmNode())
	if err != nil {
		return err
	}
	if j.Cluster.RestoreFrom != "" {
		return j.restore(ctx, config)
	}
	j.log.InfoContext(ctx, j.Name+": kubeadm init")
	return j.host.Kubeadm(ctx, host.Init, config)
}

func (j *job) join(ctx context.Context) error {
	var sponsor *controller
	err := j.takeTurn(ctx, func(ctx context.Context) (activity, error) {
		controller, err := j.site.controlPlane(ctx, j.Cluster)
		if err != nil {
			return 0, err
		}
		return joining, j.requireNoSkew(ctx, controller.api)
	})
	if err == nil {
		err = patiently(ctx, j.controllerInSight, func() (err error) {
			sponsor, err = j.site.findController(ctx, j.Cluster, j.Address, (*controller).ready)
			return err
		})
	}
	if err != nil {
		return err
	}
	defer sponsor.close()

	// A job that held the disruption lock was given its turn unasked.
	if err := j.requireNoSkew(ctx, sponsor.api); err != nil {
		return err
	}
	if err := j.clearPredecessor(ctx); err != nil {
		return err
	}
	if j.isController() {
		if err := j.copyKeys(ctx, sponsor.host); err != nil {
			return err
		}
	}
	token, err := sponsor.api.CreateToken(ctx, "liveboot: "+j.Name, tokenLifetime)
	if err != nil {
		return err
	}
	defer j.revoke(ctx, token)
	// A controller's certificate always has its IP address, and not always its name.
	ip, err := resolve(ctx, sponsor.address)
	if err != nil {
		return err
	}
	config, err := kubeadm.JoinConfig(j.kubeadmNode(), kubeadm.Discovery{
		APIServer: j.Cluster.Endpoint.On(ip.String()), Token: token.Value, CAHash: token.CAHash,
	})
	if err != nil {
		return err
	}
	j.log.InfoContext(ctx, j.Name+": kubeadm join")
	return j.host.Kubeadm(ctx, host.Join, config)
}

// clearPredecessor removes what a lost partition or a broken-off join left. The
// etcd member goes while it may still be running, since the removal can need its vote.
func (j *job) clearPredecessor(ctx context.Context) error {
	if j.isController() {
		if err := patiently(ctx, j.controllerInSight, func() error { return j.leaveEtcd(ctx) }); err != nil {
			return fmt.Errorf("removing this controller's old etcd member: %w", err)
		}
	}
	if err := j.host.Kubeadm(ctx, host.Forget, nil); err != nil {
		return err
	}
	return j.withAPI(ctx, func(api kubernetes) error {
		old, err := api.Node(ctx, j.Name)
		if errors.Is(err, kube.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := j.requireOwnName(ctx, old); err != nil {
			return finalError{err}
		}
		return api.DeleteNode(ctx, j.Name)
	})
}

// copyKeys passes the CAs through memory, so that they are never in etcd.
func (j *job) copyKeys(ctx context.Context, from machine) error {
	files, err := from.SharedKeys(ctx)
	if err != nil {
		return err
	}
	return j.writeFiles(ctx, files)
}

func (j *job) writeFiles(ctx context.Context, files []spec.File) error {
	for _, file := range files {
		if err := j.host.WriteFile(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) revoke(ctx context.Context, token kube.Token) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*probeTimeout)
	defer cancel()
	if err := j.withAPI(ctx, func(api kubernetes) error { return api.RevokeToken(ctx, token) }); err != nil {
		j.warn("the join token could not be revoked, and expires within %s: %v", tokenLifetime, err)
	}
}
