package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
)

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
		// A join takes the kubelet's settings from the cluster, without the node's own. Some
		// releases of kubeadm store a controller's resolv.conf there, which a host may lack.
		if j.IsHosted() || len(j.Cluster.PatchesOf(j.Member)) > len(j.Cluster.KubeadmPatches) {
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
	// With a turn, it has the others wait for it rather than keep looking.
	j.shared.turns.advance(j.Name, preparing, joining)
	defer j.shared.turns.advance(j.Name, joining, settling)
	j.workAhead(ctx, host.PrepareInit)
	j.log.InfoContext(ctx, j.Name+": kubeadm init")
	return j.host.Kubeadm(ctx, host.Init, config)
}
