package puppet

import (
	"context"
	"fmt"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon"
	"github.com/liveboot/terraform-provider-liveboot/internal/addon/puppet/onnode"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Addon runs Puppet on the nodes of a cluster that has settings for it.
type Addon struct{}

// Files implements addon.Addon.
func (Addon) Files(n addon.Node) ([]spec.File, error) {
	return Files(n.Cluster.Puppet, n.PuppetValues, Facts{Cluster: n.Cluster.Name, Name: n.Name, Role: string(n.Role), Pool: n.Pool})
}

// Hooks implements addon.Addon.
func (Addon) Hooks(n addon.Node, stage addon.Stage) []addon.Hook {
	switch {
	case stage == addon.BeforeFiles && !n.Cluster.IsManaged() && slices.Contains(n.Status.Programs, onnode.ProgramPath):
		return []addon.Hook{addon.Order("stop Puppet", nodeapi.Systemctl{Verb: "stop", Unit: Timers})}
	case stage == addon.AfterJoin && n.Cluster.IsManaged():
		return []addon.Hook{{Name: "run Puppet", Run: restart}}
	}
	return nil
}

// restart puts new settings into effect. It only warns of a failed run, since the node is a sound one without it.
func restart(ctx context.Context, node nodeapi.Actor) ([]notice.Warning, error) {
	if _, err := node.Run(ctx, ScriptPath, "timers"); err != nil {
		return nil, err
	}
	outcome, err := RunWhenFree(ctx, node)
	if err != nil || outcome.Detail == "" {
		return nil, err
	}
	return []notice.Warning{notice.Warn("Puppet's run had a problem", "Puppet: %s", outcome)}, nil
}

// RunNow is the hook that runs Puppet once, unless a run is going, and fails if the run does.
func RunNow(report func(Outcome)) addon.Hook {
	return addon.Hook{Name: "run Puppet", Run: func(ctx context.Context, node nodeapi.Actor) ([]notice.Warning, error) {
		outcome, err := Run(ctx, node)
		if err == nil && outcome.Result == onnode.Failed {
			err = fmt.Errorf("the run %s", outcome)
		}
		if err == nil {
			report(outcome)
		}
		return nil, err
	}}
}
