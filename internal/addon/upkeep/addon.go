package upkeep

import (
	"context"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Addon gives each controller its timers.
type Addon struct{}

// Files implements addon.Addon.
func (Addon) Files(n addon.Node) ([]spec.File, error) {
	if !n.IsController() {
		return nil, nil
	}
	return Files(n.Cluster, n.KubeadmConfig)
}

// Hooks implements addon.Addon. Until it is reloaded, systemd runs the first release's
// units, whose script goes as soon as the programs are updated.
func (Addon) Hooks(n addon.Node, stage addon.Stage) []addon.Hook {
	if !n.IsController() || stage != addon.AfterPrograms && stage != addon.AfterFiles {
		return nil
	}
	return []addon.Hook{{Name: "start the timers", Run: func(ctx context.Context, node nodeapi.Actor) ([]notice.Warning, error) {
		_, err := node.Run(ctx, nodeapi.AgentPath, "upkeep", "timers")
		return nil, err
	}}}
}

// Renew renews those of a controller's certificates that are due, with no help from the API.
func Renew(ctx context.Context, node nodeapi.Actor) error {
	_, err := node.Run(ctx, nodeapi.AgentPath, "upkeep", "renew")
	return err
}

// SnapshotBeforeUpgrade keeps three, so that a few failed attempts lose nothing.
func SnapshotBeforeUpgrade(ctx context.Context, node nodeapi.Actor) error {
	_, err := node.Run(ctx, nodeapi.AgentPath, "upkeep", "snapshot", "upgrade", "3")
	return err
}
