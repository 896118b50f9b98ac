package inventory

import (
	"context"
	"errors"
	"fmt"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Pin is the SSH host key that a cluster's node showed at an address.
type Pin struct {
	ClusterID string   `json:"cluster_id"`
	Address   string   `json:"address"`
	MAC       spec.MAC `json:"mac"`
	HostKey   string   `json:"host_key"`
	// Foreign marks a machine that liveboot did not build.
	Foreign bool `json:"foreign,omitempty"`
}

// SetPin stores a pin. It writes nothing if the pin is already there, so a
// plan may call it.
func (s *Store) SetPin(ctx context.Context, p Pin) error {
	if p.ClusterID == "" || p.Address == "" || p.HostKey == "" {
		return errors.New("a host key pin needs a cluster id, an address and a key")
	}
	if old, err := s.Pin(ctx, p.ClusterID, p.Address); err == nil && old == p {
		return nil
	}
	return s.create(ctx, func() error { return writeJSON(s.pinPath(p.ClusterID, p.Address), pinFile{header{format}, p}) })
}

// Pin returns a pin, or ErrNotFound.
func (s *Store) Pin(_ context.Context, clusterID, address string) (Pin, error) {
	if _, err := s.exists(); err != nil {
		return Pin{}, err
	}
	name := s.pinPath(clusterID, address)
	p, err := readJSON[pinFile](name)
	switch {
	case errors.Is(err, ErrNotFound):
		return Pin{}, fmt.Errorf("the host key of %s is %w", address, err)
	case err != nil:
		return Pin{}, err
	case p.HostKey == "":
		// To a caller, an empty pin would mean that any key will do.
		return Pin{}, fmt.Errorf("%s is damaged (it holds no key): restore or delete it", name)
	}
	return p.Pin, nil
}

// DropPin removes a pin, if there is one.
func (s *Store) DropPin(ctx context.Context, clusterID, address string) error {
	return s.amend(ctx, nil, func() error { return removeFile(s.pinPath(clusterID, address)) })
}

func (s directory) pinPath(clusterID, address string) string {
	return s.path(pinsDir, fileName(clusterID, address))
}
