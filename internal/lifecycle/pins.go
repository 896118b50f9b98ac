package lifecycle

import (
	"context"
	"errors"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
)

// The inventory's pins share a node's host key with the jobs of other nodes,
// which do not see its state.

func (s *Site) rememberPin(ctx context.Context, n Node) error {
	return s.config.Boot.SetPin(ctx, inventory.Pin{ClusterID: n.Cluster.ID, Address: n.Address, MAC: n.MAC, HostKey: n.HostKey, Foreign: n.IsForeign()})
}

// Remember gives a node's pin back to an inventory that has lost it. It leaves
// alone that of another machine, which has taken the address.
func (s *Site) Remember(ctx context.Context, n Node) error {
	if n.HostKey == "" || n.Cluster.ID == "" {
		return nil
	}
	pin, err := s.config.Boot.Pin(ctx, n.Cluster.ID, n.Address)
	// A foreign machine's MAC is a guess until the user has declared it.
	if errors.Is(err, inventory.ErrNotFound) || err == nil && pin.Foreign && n.IsForeign() {
		return s.rememberPin(ctx, n)
	}
	return err
}

// Forget drops a node's pin, and no other machine's.
func (s *Site) Forget(ctx context.Context, n Node) error {
	pin, err := s.config.Boot.Pin(ctx, n.Cluster.ID, n.Address)
	if err == nil && pin.MAC == n.MAC {
		return s.config.Boot.DropPin(ctx, n.Cluster.ID, n.Address)
	}
	if errors.Is(err, inventory.ErrNotFound) {
		return nil
	}
	return err
}
