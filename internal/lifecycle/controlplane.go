package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// controller is a way into the cluster. Kubernetes and etcd are reached through
// its SSH connection, and never through the endpoint, whose load balancer may
// still be empty.
type controller struct {
	address     string
	host        machine
	credentials kube.Credentials
	api         kubernetes
}

func (c *controller) close() {
	c.api.Close()
	_ = c.host.Close()
}

func (c *controller) ready(ctx context.Context) error { return c.api.Ready(ctx) }

func (c *controller) runsEtcd(ctx context.Context) error {
	client, err := c.host.openEtcd(ctx)
	if err != nil {
		return err
	}
	return client.Close()
}

// openController trusts nothing but a pinned host key, since it fetches the
// cluster's credentials.
func (s *Site) openController(ctx context.Context, c spec.Cluster, address string) (_ *controller, err error) {
	pin, err := s.config.Boot.Pin(ctx, c.ID, address)
	if errors.Is(err, inventory.ErrNotFound) {
		return nil, errors.New("no host key is known for it; if it is in Terraform's state, a run with refresh brings the key back, and otherwise the subcommand join-command pins it")
	}
	if err != nil {
		return nil, err
	}
	h, err := s.dial(ctx, c, door{address: address, pin: pin.HostKey})
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = h.Close()
		}
	}()

	if err := requireMember(ctx, h, pin, c.ID); err != nil {
		return nil, err
	}
	api, credentials, err := h.openAPI(ctx, c, address)
	if err != nil {
		return nil, err
	}
	return &controller{address: address, host: h, credentials: credentials, api: api}, nil
}

func requireMember(ctx context.Context, h machine, pin inventory.Pin, clusterID string) error {
	errOutside := errors.New("it has not joined this cluster")
	if pin.Foreign {
		membership, err := h.Membership(ctx)
		if err == nil && membership.ClusterID != clusterID {
			return errOutside
		}
		return err
	}
	record, err := h.Record(ctx)
	switch {
	case err != nil:
		return err
	case record == nil || record.ClusterID != clusterID:
		return errOutside
	case record.Joined:
		return nil
	}
	// kubeadm may have finished after the run that started it was killed.
	if _, err := h.ReadFile(ctx, host.DoneFlag); err != nil {
		return errOutside
	}
	return nil
}

// findController tries all controllers but one at once, and returns the first
// that passes the check, which may be nil. The caller closes it.
func (s *Site) findController(ctx context.Context, c spec.Cluster, except string, check func(*controller, context.Context) error) (*controller, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*probeTimeout)
	defer cancel()
	var (
		group    sync.WaitGroup
		once     sync.Once
		found    *controller
		failures = make([]error, len(c.ControllerAddresses))
	)
	for i, address := range c.ControllerAddresses {
		if address == except {
			continue
		}
		group.Go(func() {
			candidate, err := briefly(ctx, func(ctx context.Context) (*controller, error) { return s.openController(ctx, c, address) })
			if err == nil && check != nil {
				err = check(candidate, ctx)
			}
			won := false
			if err == nil {
				once.Do(func() { found, won = candidate, true })
				cancel()
			} else {
				failures[i] = fmt.Errorf("%s: %w", address, err)
			}
			if candidate != nil && !won {
				candidate.close()
			}
		})
	}
	group.Wait()
	if found == nil {
		return nil, errors.Join(append([]error{errors.New("no controller can be used")}, failures...)...)
	}
	return found, nil
}

// withEtcd hands use a client and the membership, from the first controller
// whose etcd member answers.
func (s *Site) withEtcd(ctx context.Context, c spec.Cluster, except string, use func(voters, etcd.Members) error) error {
	controller, err := s.findController(ctx, c, except, (*controller).runsEtcd)
	if err != nil {
		return err
	}
	defer controller.close()
	client, err := briefly(ctx, controller.host.openEtcd)
	if err != nil {
		return err
	}
	defer client.Close()
	members, err := briefly(ctx, client.Members)
	if err != nil {
		return err
	}
	return use(client, members)
}

func (s *Site) etcdMembers(ctx context.Context, c spec.Cluster) (members etcd.Members, err error) {
	err = s.withEtcd(ctx, c, "", func(_ voters, found etcd.Members) error {
		members = found
		return nil
	})
	return members, err
}

func (j *job) servingElsewhere(ctx context.Context) (address string, found bool) {
	return j.site.serving(ctx, j.Cluster, j.Address)
}

// serving looks for an API server at the addresses of all controllers but one.
func (s *Site) serving(ctx context.Context, c spec.Cluster, except string) (address string, found bool) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout/2)
	defer cancel()
	answers := make(chan string, len(c.ControllerAddresses))
	var group sync.WaitGroup
	for _, other := range c.ControllerAddresses {
		if other == except {
			continue
		}
		group.Go(func() {
			if s.world.serves(ctx, c.Endpoint.On(other)) {
				answers <- other
			}
		})
	}
	group.Wait()
	close(answers)
	address, found = <-answers
	return address, found
}
