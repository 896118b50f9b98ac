// Package lifecycle provisions, updates and retires nodes. Each operation is a
// list of named steps, any of which may be cut short and run again.
package lifecycle

import (
	"context"
	"log/slog"
	"sync"

	"github.com/liveboot/terraform-provider-liveboot/internal/backup"
	"github.com/liveboot/terraform-provider-liveboot/internal/bmc"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

// Config holds the means of reaching a site's machines.
type Config struct {
	SSH            *sshconn.Dialer
	BMCCredentials map[string]bmc.Credentials
	Boot           bootserver.Service
	BackupKeys     backup.Identities
	Log            *slog.Logger
}

// Site carries out the operations of one Terraform run, and keeps those that
// run at the same time out of each other's way.
type Site struct {
	config Config
	world  world

	mu       sync.Mutex
	clusters map[string]*clusterState
}

// clusterState is what the operations on one cluster share.
type clusterState struct {
	turns      turns
	api        apiCache
	suspects   suspects
	preferKeys sync.Once
}

// NewSite does no I/O.
func NewSite(c Config) *Site {
	return &Site{config: c, world: network{c}, clusters: map[string]*clusterState{}}
}

func (s *Site) state(c spec.Cluster) *clusterState {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clusters[c.ID] == nil {
		s.clusters[c.ID] = new(clusterState)
	}
	return s.clusters[c.ID]
}

// dial logs in to a machine of the cluster.
func (s *Site) dial(ctx context.Context, c spec.Cluster, d door) (machine, error) {
	// This puts the authorized keys first. If there are none, the login says so.
	s.state(c).preferKeys.Do(func() { _ = s.world.checkKeys(c.SSHAuthorizedKeys) })
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	h, err := s.world.dial(ctx, d)
	noticeOutage(ctx, err)
	return h, err
}

// CreateCluster permits one controller to run kubeadm init. Nothing else does.
func (s *Site) CreateCluster(ctx context.Context, c spec.Cluster) error {
	return s.config.Boot.GrantPermit(ctx, c.ID)
}

// DeleteCluster takes back a permit that was never used.
func (s *Site) DeleteCluster(ctx context.Context, c spec.Cluster) error {
	return s.config.Boot.DropPermit(ctx, c.ID)
}

// Credentials returns an administrator's credentials, from any controller.
func (s *Site) Credentials(ctx context.Context, c spec.Cluster) (kube.Credentials, error) {
	controller, err := s.findController(ctx, c, "", nil)
	if err != nil {
		return kube.Credentials{}, err
	}
	defer controller.close()
	return controller.credentials, nil
}

// bmcOf returns a node's BMC, or nil if it has none.
func (s *Site) bmcOf(n spec.Node) (power, error) {
	if n.BMC == nil {
		return nil, nil //nolint:nilnil // a machine need not have a BMC
	}
	return s.world.bmcAt(*n.BMC)
}
