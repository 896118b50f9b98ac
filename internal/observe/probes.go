package observe

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/access"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

// Terraform refreshes ten nodes at a time, and a dead one holds its place for all
// of the login's timeout. So a refresh probes at once every Node that is not Ready,
// for just as long, and a node that was silent need not be waited for again.
// The cluster's word alone condemns nobody, and only a refresh looks here.

const (
	// maxProbes stays below the usual limits on open files and on neighbours.
	maxProbes = 512
	// probeLife lasts until the probe that follows the next list of Nodes has ended.
	probeLife = glanceLife + 2*access.LoginTimeout
)

// probes are those of one cluster's nodes, by name.
type probes struct {
	mu       sync.Mutex
	byName   map[string]*probe
	observed map[string]bool
}

type probe struct {
	ip    netip.Addr
	began time.Time
	done  chan struct{}
	// silence is nil unless a login would only have waited in vain.
	silence error
}

// start does not wait. The probes outlast ctx, which is that of one node's refresh.
func (s *probes) start(ctx context.Context, network access.Network, nodes []kube.Node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	earlier := s.byName
	s.byName = map[string]*probe{}
	for _, node := range nodes {
		if node.Ready || s.observed[node.Name] || len(node.Addresses) == 0 || len(s.byName) == maxProbes {
			continue
		}
		ip, err := netip.ParseAddr(node.Addresses[0])
		if err != nil {
			continue
		}
		p := &probe{ip: ip, began: time.Now(), done: make(chan struct{})}
		if s.byName[node.Name] = p; earlier[node.Name].isFresh() {
			s.byName[node.Name] = earlier[node.Name]
		}
		go func() {
			p.run(context.WithoutCancel(ctx), network)
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.byName[node.Name] != nil {
				s.byName[node.Name] = p
			}
		}()
	}
}

func (p *probe) run(ctx context.Context, network access.Network) {
	defer close(p.done)
	ctx, cancel := context.WithTimeout(ctx, access.LoginTimeout)
	defer cancel()
	// A quick failure costs nothing to repeat, and may have passed by then.
	if err := network.ProbeSSH(ctx, p.ip.String()); !sshconn.IsBastionError(err) && time.Since(p.began) > time.Second {
		p.silence = err
	}
}

func (p *probe) isFresh() bool { return p != nil && time.Since(p.began) < probeLife }

func (p *probe) wasAnswered() bool {
	select {
	case <-p.done:
		return p.silence == nil
	default:
		return false
	}
}

// take returns a recent probe of just where a login to the node would go, or nil.
func (s *probes) take(ctx context.Context, n spec.Managed) *probe {
	s.mu.Lock()
	if s.observed == nil {
		s.observed = map[string]bool{}
	}
	p := s.byName[n.Name]
	s.observed[n.Name] = true
	delete(s.byName, n.Name)
	s.mu.Unlock()

	// A hosted node has a port of its own.
	if !p.isFresh() || n.IsHosted() {
		return nil
	}
	if ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", n.Address); err != nil || len(ips) != 1 || ips[0].Unmap() != p.ip {
		return nil
	}
	return p
}

// await returns the silence, if there was a probe and it met with that.
func (p *probe) await(ctx context.Context) error {
	if p == nil {
		return nil
	}
	select {
	case <-p.done:
		return p.silence
	case <-ctx.Done():
		return ctx.Err()
	}
}
