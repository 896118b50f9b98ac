package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
)

// changesEtcd is true where an upgrade or a patch may give this member another version.
func (j *job) changesEtcd() bool {
	return j.isController() && hasJoined(j.status) && j.status.Record.EtcdDigest != kubeadm.EtcdDigest(j.kubeadmNode())
}

// checkEtcdVersion keeps to etcd's rules for upgrades, which kubeadm does not check.
func (j *job) checkEtcdVersion(ctx context.Context) error {
	target, err := version.ParseGeneric(kubeadm.EtcdVersion(j.Cluster))
	if err != nil {
		if j.isUpgrading() {
			j.warn("liveboot cannot tell which version of etcd this upgrade brings, and so has not checked that etcd allows it")
		}
		return nil
	}
	var members etcd.Members
	err = patiently(ctx, noHope, func() (err error) {
		members, err = j.site.etcdMembers(ctx, j.Cluster)
		return err
	})
	if err != nil && j.isUpgrading() {
		return fmt.Errorf("the versions of etcd's members cannot be read: %w", err)
	}
	if err != nil {
		// No member runs, and this edit may be what mends that.
		return ctx.Err()
	}
	err = members.CanRun(target)
	if old, ok := errors.AsType[*etcd.TooOldError](err); ok {
		return fmt.Errorf("%w. Keep the present kubernetes_version, pin etcd.local.imageTag to %s-0 or a later patch release in a ClusterConfiguration "+
			"among kubeadm_patches, and apply. Then remove the pin in the edit that upgrades", err, old.First)
	}
	if err != nil {
		return fmt.Errorf("%w. Check etcd.local.imageTag among kubeadm_patches", err)
	}
	return nil
}
