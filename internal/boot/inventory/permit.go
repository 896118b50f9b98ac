package inventory

import (
	"context"
	"errors"
	"fmt"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// ErrNoPermit means that no machine may start this cluster.
var ErrNoPermit = errors.New("there is no permit to start this cluster")

// PermitTakenError means that another machine has begun to start the cluster.
type PermitTakenError struct{ MAC spec.MAC }

func (e *PermitTakenError) Error() string {
	return fmt.Sprintf("the permit to start this cluster belongs to the machine %s", e.MAC)
}

// GrantPermit lets one machine start a cluster. Granting it again does not
// undo a claim.
func (s *Store) GrantPermit(ctx context.Context, clusterID string) error {
	if clusterID == "" {
		return errors.New("a permit needs a cluster id")
	}
	name := s.permitPath(clusterID)
	return s.create(ctx, func() error {
		if _, err := readJSON[permitFile](name); !errors.Is(err, ErrNotFound) {
			return err
		}
		return writeJSON(name, permitFile{header: header{format}, ClusterID: clusterID})
	})
}

// ClaimPermit gives the permit to the first machine that asks, in any process,
// and to that machine again. Others get a *PermitTakenError.
func (s *Store) ClaimPermit(ctx context.Context, clusterID string, mac spec.MAC) error {
	if err := checkMAC(mac); err != nil {
		return err
	}
	name := s.permitPath(clusterID)
	return s.amend(ctx, ErrNoPermit, func() error {
		p, err := readJSON[permitFile](name)
		switch {
		case errors.Is(err, ErrNotFound):
			return ErrNoPermit
		case err != nil:
			return err
		case p.ClusterID != clusterID:
			return fmt.Errorf("%s is damaged (it does not name cluster %s): restore or delete it", name, clusterID)
		case p.ClaimedBy == mac:
			return nil
		case p.ClaimedBy != "":
			return &PermitTakenError{MAC: p.ClaimedBy}
		}
		return writeJSON(name, permitFile{header: header{format}, ClusterID: clusterID, ClaimedBy: mac})
	})
}

// HasPermit reports whether there is a permit, claimed or not.
func (s *Store) HasPermit(_ context.Context, clusterID string) (bool, error) {
	if _, err := s.exists(); err != nil {
		return false, err
	}
	_, err := readJSON[permitFile](s.permitPath(clusterID))
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// DropPermit removes a permit, claimed or not, if there is one.
func (s *Store) DropPermit(ctx context.Context, clusterID string) error {
	return s.amend(ctx, nil, func() error { return removeFile(s.permitPath(clusterID)) })
}

func (s directory) permitPath(clusterID string) string {
	return s.path(permitsDir, fileName(clusterID))
}
