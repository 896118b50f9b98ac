// Package cluster works on a control plane: it finds a controller or a witness, and
// looks after etcd's membership, tokens and backups. Kubernetes and etcd are reached through a
// controller's SSH connection, and never through the endpoint, whose balancer may still be empty.
package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/access"
	"github.com/liveboot/terraform-provider-liveboot/internal/backup"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/trust"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

// Service is safe for concurrent use.
type Service struct {
	Network    access.Network
	Trust      trust.Store
	BackupKeys backup.Identities

	mu     sync.Mutex
	shared map[string]*shared
}

// shared is what the operations on one cluster have in common.
type shared struct {
	preferKeys sync.Once

	search  wait.Mutex
	current *Controller
	// failure is the result of the search that ended at failedAt.
	failure  error
	failedAt time.Time
}

func (s *Service) of(c spec.Cluster) *shared {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shared == nil {
		s.shared = map[string]*shared{}
	}
	if s.shared[c.ID] == nil {
		s.shared[c.ID] = &shared{search: wait.NewMutex()}
	}
	return s.shared[c.ID]
}

// Login logs in to a machine of the cluster.
func (s *Service) Login(ctx context.Context, c spec.Cluster, t access.Target) (access.Session, error) {
	// This puts the authorized keys first. If there are none, the login says so.
	s.of(c).preferKeys.Do(func() { _ = s.Network.CheckKeys(c.SSHAuthorizedKeys) })
	return access.Login(ctx, s.Network, t)
}

// Ready returns a controller whose API server is ready. It is shared, and so must not be closed.
func (s *Service) Ready(ctx context.Context, c spec.Cluster) (*Controller, error) {
	shared, asked := s.of(c), time.Now()
	if err := shared.search.Lock(ctx); err != nil {
		return nil, err
	}
	defer shared.search.Unlock()
	if current := shared.current; current != nil {
		err := wait.Briefly(ctx, current.API.Ready)
		if err == nil || ctx.Err() != nil {
			return current, err
		}
		current.Close()
	} else if shared.failedAt.After(asked) {
		return nil, shared.failure
	}
	shared.current, shared.failure = s.Find(ctx, c, "", HoldsCluster)
	if shared.failure != nil && ctx.Err() == nil {
		shared.failedAt = time.Now()
	}
	return shared.current, shared.failure
}

// distrust has Ready look for another controller.
func (s *Service) distrust(ctx context.Context, c spec.Cluster, controller *Controller) {
	shared := s.of(c)
	if shared.search.Lock(ctx) != nil {
		return
	}
	defer shared.search.Unlock()
	if shared.current == controller {
		controller.Close()
		shared.current = nil
	}
}

// Nodes lists them through any controller.
func (s *Service) Nodes(ctx context.Context, c spec.Cluster) ([]kube.Node, error) {
	controller, err := s.Ready(ctx, c)
	if err != nil {
		return nil, err
	}
	return wait.Look(ctx, controller.API.Nodes)
}

// CreateCluster permits one controller to run kubeadm init.
func (s *Service) CreateCluster(ctx context.Context, c spec.Cluster) error {
	return s.Trust.GrantPermit(ctx, c.ID)
}

// DeleteCluster takes back a permit that was never used.
func (s *Service) DeleteCluster(ctx context.Context, c spec.Cluster) error {
	return s.Trust.DropPermits(ctx, c.ID)
}
