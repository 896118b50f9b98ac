package keepalived

import (
	"context"
	"errors"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Addon keeps a cluster's virtual IP on its controllers.
type Addon struct{}

// Files implements addon.Addon.
func (Addon) Files(n addon.Node) ([]spec.File, error) {
	if !n.IsController() || !n.Cluster.VirtualIP.IsValid() {
		return nil, nil
	}
	if n.Link == "" {
		return nil, errors.New("no network interface has the controller's address, so keepalived has none for the virtual IP")
	}
	files, err := Files(n.Cluster, n.Link)
	// Until it is reloaded, keepalived runs its check from the old place, and would give up the address without it.
	if err == nil && n.FirstRelease {
		files = append(files, spec.File{Path: FirstCheckPath, Mode: files[0].Mode, Content: files[0].Content})
	}
	return files, err
}

// Hooks implements addon.Addon. One that is new to a node starts with its extension.
func (Addon) Hooks(n addon.Node, stage addon.Stage) []addon.Hook {
	const name = "reload keepalived"
	switch {
	case n.Status.Extensions[spec.KeepalivedExtension] == "" || stage != addon.AfterPrograms && stage != addon.AfterExtensions:
		return nil
	case stage == addon.AfterPrograms || n.WantedExtensions()[spec.KeepalivedExtension] != "":
		return []addon.Hook{addon.Order(name, nodeapi.Systemctl{Verb: "try-reload-or-restart", Unit: Service})}
	}
	// One whose extension has gone would keep the address. Without its unit file, systemd knows of it only while it runs.
	return []addon.Hook{{Name: name, Run: func(ctx context.Context, node nodeapi.Actor) ([]notice.Warning, error) {
		_, _ = node.Do(ctx, nodeapi.Systemctl{Verb: "stop", Unit: Service})
		return nil, ctx.Err()
	}}}
}
