package host

import (
	"context"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/upkeep"
)

// RenewCertificates renews those of a controller that are due, with no help from the API.
func (h *Host) RenewCertificates(ctx context.Context) error { return h.upkeep(ctx, "renew") }

// SnapshotBeforeUpgrade keeps three, so that a few failed attempts lose nothing.
func (h *Host) SnapshotBeforeUpgrade(ctx context.Context) error {
	return h.upkeep(ctx, "snapshot", "upgrade", "3")
}

// StartTimers puts a controller's timers into effect.
func (h *Host) StartTimers(ctx context.Context) error { return h.upkeep(ctx, "timers") }

func (h *Host) upkeep(ctx context.Context, args ...string) error {
	_, err := h.Run(ctx, nil, append([]string{upkeep.ScriptPath}, args...)...)
	return err
}
