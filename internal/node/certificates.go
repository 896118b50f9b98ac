package node

import (
	"context"

	"github.com/liveboot/terraform-provider-liveboot/internal/access"
	"github.com/liveboot/terraform-provider-liveboot/internal/addon/upkeep"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
)

func renewControlPlane(ctx context.Context, op *operation, o evidence.Observation) error {
	op.outdated = true
	if err := upkeep.Renew(ctx, op.session); err != nil || !o.HasLapsed() {
		return err
	}
	// This brings back a quorum. The others' own operations may not get one of
	// Terraform's slots until this one, which needs that quorum, has ended.
	for _, address := range o.Cluster.ControllerAddresses {
		if address == o.Address {
			continue
		}
		if err := op.r.Clusters.RenewIfLapsed(ctx, o.Cluster, address, upkeep.Renew); err != nil {
			op.warn(notice.Warn("another controller's certificates may have expired too", "The certificates of the controller at %s could not be checked: %v", address, err))
		}
	}
	return nil
}

// renewKubelet lets the kubelet in as a join does, so that its key stays on the node.
func renewKubelet(ctx context.Context, op *operation, o evidence.Observation) error {
	ca, err := op.session.ReadFile(ctx, nodeapi.ClusterCA)
	if err != nil {
		return err
	}
	var token kube.Token
	err = op.withAPI(ctx, func(api access.API) (err error) {
		token, err = api.CreateToken(ctx, "liveboot: "+o.Name, tokenLifetime)
		return err
	})
	if err != nil {
		return err
	}
	defer revoke(ctx, op, token)
	kubeconfig, err := kubeadm.BootstrapKubeconfig(kubeletServer(o), ca, token.Value)
	if err != nil {
		return err
	}
	// The kubelet writes its kubeconfig anew, in a layout of its own.
	op.outdated = true
	_, err = op.session.Kubeadm(ctx, nodeapi.RenewKubelet, kubeconfig)
	return err
}
