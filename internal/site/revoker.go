package site

import (
	"context"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon"
	"github.com/liveboot/terraform-provider-liveboot/internal/cluster"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// revoker has each controller's apply put the cluster's kubeconfig_version in force. The
// cluster's own resource is applied before its controllers, and so before a start or a restore.
type revoker struct{ kubeconfigs cluster.Kubeconfigs }

func (revoker) Files(addon.Node) ([]spec.File, error) { return nil, nil }

func (r revoker) Hooks(n addon.Node, stage addon.Stage) []addon.Hook {
	if stage != addon.AfterJoin || n.Role != spec.Controller || n.Cluster.KubeconfigVersion == 0 {
		return nil
	}
	return []addon.Hook{{Name: "revoke earlier kubeconfigs", Run: func(ctx context.Context, _ nodeapi.Actor) ([]notice.Warning, error) {
		return nil, r.kubeconfigs.KeepRevoked(ctx, n.Cluster)
	}}}
}
