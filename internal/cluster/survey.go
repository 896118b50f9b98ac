package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/liveboot/terraform-provider-liveboot/internal/access"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

// probeTimeout bounds the search for an API server.
const probeTimeout = wait.LookTimeout / 2

// Glance looks through one controller, whose connection is kept.
func (s *Service) Glance(ctx context.Context, c spec.Cluster) evidence.Cluster {
	controller, err := s.Ready(ctx, c)
	if err != nil {
		return evidence.Cluster{Nodes: evidence.Unknown[[]kube.Node](err)}
	}
	seen := controller.Examine(ctx, c)
	if seen.Impostor {
		s.distrust(ctx, c, controller)
		return evidence.Cluster{Controllers: []evidence.Controller{seen}, Nodes: evidence.Unknown[[]kube.Node](errImpostor)}
	}
	return evidence.Cluster{Controllers: []evidence.Controller{seen}, Nodes: evidence.Of(wait.Look(ctx, controller.API.Nodes))}
}

var errImpostor = errors.New("the controller's etcd has lost the cluster's data")

// Examine asks a controller's own etcd member and API server.
func (c *Controller) Examine(ctx context.Context, cluster spec.Cluster) evidence.Controller {
	seen := evidence.Controller{Address: c.Address, LetIn: true}
	if c.Record != nil && c.Record.Joined {
		seen.Recorded = c.Record.Etcd
	}
	seen.IP, _ = access.Resolve(ctx, c.Address) // the login has done so too
	seen.Etcd = evidence.Of(c.viewEtcd(ctx))
	view, err := seen.Etcd.Get()
	seen.Impostor = err == nil && evidence.IsImpostor(view, seen.Recorded, len(cluster.ControllerAddresses))
	switch {
	case !seen.Impostor && wait.Briefly(ctx, c.API.Ready) == nil:
		seen.Serving = evidence.Known(true)
	case seen.Impostor, err == nil && !view.Members.HasQuorum():
		seen.Serving = evidence.Known(false)
	}
	return seen
}

func (c *Controller) viewEtcd(ctx context.Context) (etcd.View, error) {
	client, err := wait.Look(ctx, c.Session.Etcd)
	if err != nil {
		return etcd.View{}, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*wait.LookTimeout)
	defer cancel()
	return client.View(ctx)
}

// Survey looks at every controller. With probe, it also looks for the API servers that a
// login has told nothing of: from here, from each controller, and from these other places.
func (s *Service) Survey(ctx context.Context, c spec.Cluster, probe bool, from ...access.Prober) evidence.Cluster {
	seen := evidence.Cluster{Controllers: make([]evidence.Controller, len(c.ControllerAddresses))}
	sessions, opened := make([]access.Session, len(seen.Controllers)), make([]*Controller, len(seen.Controllers))
	var group sync.WaitGroup
	for i, address := range c.ControllerAddresses {
		group.Go(func() { sessions[i], opened[i], seen.Controllers[i] = s.visit(ctx, c, address) })
	}
	group.Wait()

	from = append(slices.Clone(from), s.Network)
	for i, session := range sessions {
		if session != nil {
			from = append(from, session)
			defer session.Close()
		}
		if opened[i] != nil {
			defer opened[i].API.Close()
		}
	}
	seen.Nodes = evidence.Unknown[[]kube.Node](errors.New("no API server is ready"))
	witness, _ := seen.Witness()
	for i, controller := range seen.Controllers {
		view, _ := controller.Etcd.Get()
		if ready, _ := controller.Serving.Get(); ready && controller.IsWitness() && view.ClusterID == witness.ClusterID && seen.Nodes.Err() != nil {
			seen.Nodes = evidence.Of(wait.Look(ctx, opened[i].API.Nodes))
		}
	}
	if !probe {
		return seen
	}
	for i, controller := range seen.Controllers {
		if controller.Serving.Err() != nil {
			group.Go(func() { seen.Controllers[i].Serving = answers(ctx, c.Endpoint.On(controller.Address), from) })
		}
	}
	// A controller that has no quorum may answer there, and only its own login would tell.
	if !slices.ContainsFunc(sessions, func(s access.Session) bool { return s != nil }) && !slices.Contains(c.ControllerAddresses, c.Endpoint.Host) {
		group.Go(func() { seen.EndpointAnswers, _ = answers(ctx, c.Endpoint.String(), from).Get() })
	}
	group.Wait()
	return seen
}

// visit returns a session even for a controller that has not joined, as a place to look from.
func (s *Service) visit(ctx context.Context, c spec.Cluster, address string) (session access.Session, controller *Controller, seen evidence.Controller) {
	err := wait.Briefly(ctx, func(ctx context.Context) (err error) {
		var pin inventory.Pin
		if session, pin, err = s.loginByPin(ctx, c, address); err == nil {
			controller, err = enter(ctx, c, session, pin)
		}
		return err
	})
	if err == nil {
		return session, controller, controller.Examine(ctx, c)
	}
	seen = evidence.Controller{Address: address, LetIn: session != nil, Etcd: evidence.Unknown[etcd.View](err)}
	seen.IP, _ = access.Resolve(ctx, address) // without one, it is found in no list of members
	return session, nil, seen
}

// answers is unknown if nobody got an answer, and somebody could not look.
func answers(ctx context.Context, server string, from []access.Prober) evidence.Fact[bool] {
	probeCtx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var (
		group    sync.WaitGroup
		found    atomic.Bool
		failures = make([]error, len(from))
	)
	for i, prober := range from {
		group.Go(func() {
			var serves bool
			if serves, failures[i] = prober.Serves(probeCtx, server); serves {
				found.Store(true)
				cancel()
			}
		})
	}
	if group.Wait(); found.Load() {
		return evidence.Known(true)
	}
	return evidence.Of(false, errors.Join(append(failures, ctx.Err())...))
}

// CheckStopped returns nil if no API server answers at the address of any controller but one.
// It logs in nowhere, and so counts one that has no quorum too.
func (s *Service) CheckStopped(ctx context.Context, c spec.Cluster, except string, from ...access.Prober) error {
	seen := evidence.Cluster{Controllers: make([]evidence.Controller, len(c.ControllerAddresses))}
	from = append(slices.Clone(from), s.Network)
	var group sync.WaitGroup
	for i, address := range c.ControllerAddresses {
		if seen.Controllers[i].Address = address; address != except {
			group.Go(func() { seen.Controllers[i].Serving = answers(ctx, c.Endpoint.On(address), from) })
		}
	}
	group.Wait()
	return seen.Without(except).CheckStopped()
}
