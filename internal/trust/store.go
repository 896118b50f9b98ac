// Package trust says whose machine this is, and keeps what that rests on: pinned
// host keys, permits and generations.
package trust

import (
	"context"
	"errors"
	"net/netip"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

// Store shares a node's host key with the operations on other nodes, which do not see its state.
type Store struct{ bootserver.Trust }

// Subject gathers what is known of a node without asking it.
func (s Store) Subject(ctx context.Context, n spec.Managed, ip netip.Addr) (evidence.Subject, error) {
	subject := evidence.Subject{Managed: n, IP: ip, Pin: n.HostKey}
	if n.HostKey != "" {
		return subject, nil
	}
	pin, err := s.find(ctx, n.Cluster.ID, n.Address)
	if pin != nil && pin.MAC == n.MAC {
		subject.Pin, subject.PinIsForeign = pin.HostKey, pin.Foreign
	}
	return subject, err
}

func (s Store) find(ctx context.Context, clusterID, address string) (*inventory.Pin, error) {
	pin, err := s.Pin(ctx, clusterID, address)
	if err != nil {
		if errors.Is(err, inventory.ErrNotFound) {
			err = nil
		}
		return nil, err
	}
	return &pin, nil
}

// PinNode stores a key that the machine has just shown.
func (s Store) PinNode(ctx context.Context, n spec.Managed) error {
	return s.SetPin(ctx, inventory.Pin{ClusterID: n.Cluster.ID, Address: n.Address, MAC: n.MAC, HostKey: n.HostKey, Foreign: n.IsForeign()})
}

// Remember gives a node's pin back to an inventory that has lost it. It leaves
// alone that of another machine, which has taken the address.
func (s Store) Remember(ctx context.Context, n spec.Managed) error {
	if n.HostKey == "" || n.Cluster.ID == "" {
		return nil
	}
	pin, err := s.find(ctx, n.Cluster.ID, n.Address)
	// A foreign machine's MAC is a guess until the user has declared it.
	if err == nil && (pin == nil || pin.Foreign && n.IsForeign()) {
		return s.PinNode(ctx, n)
	}
	return err
}

// Forget drops a node's pin, and no other machine's.
func (s Store) Forget(ctx context.Context, n spec.Managed) error {
	pin, err := s.find(ctx, n.Cluster.ID, n.Address)
	if pin != nil && pin.MAC == n.MAC {
		return s.DropPin(ctx, n.Cluster.ID, n.Address)
	}
	return err
}

// Pinned lists the addresses of the controllers that have a pin.
func (s Store) Pinned(ctx context.Context, c spec.Cluster) (addresses []string, err error) {
	for _, address := range c.ControllerAddresses {
		pin, err := s.find(ctx, c.ID, address)
		if err != nil {
			return nil, err
		}
		if pin != nil {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

// IsPinnedAt reports whether the node's machine is known at one of these addresses.
func (s Store) IsPinnedAt(ctx context.Context, n spec.Managed, addresses []string) (bool, error) {
	for _, address := range addresses {
		pin, err := s.find(ctx, n.Cluster.ID, address)
		if err != nil || pin != nil && pin.MAC == n.MAC {
			return err == nil, err
		}
	}
	return false, nil
}

// FirstUse is the warning for a key that is pinned unseen.
func FirstUse(n spec.Managed) notice.Warning {
	return notice.Warn("a host key is trusted on first use", "No host key was known for %s, so the one that it showed is trusted from now on: %s. "+
		"To check it, run ssh-keygen -lf on that key's file in /etc/ssh, at the machine's console.", n.Address, sshconn.Describe(n.HostKey))
}
