package host

import (
	"context"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/puppet"
)

// RunPuppet runs it once, unless a run is going.
func (h *Host) RunPuppet(ctx context.Context) (puppet.Outcome, error) { return puppet.Run(ctx, h) }

// RestartPuppet puts new settings into effect, with a run of its own.
func (h *Host) RestartPuppet(ctx context.Context) (puppet.Outcome, error) {
	if _, err := h.Run(ctx, nil, puppet.ScriptPath, "timers"); err != nil {
		return puppet.Outcome{}, err
	}
	return puppet.RunWhenFree(ctx, h)
}
