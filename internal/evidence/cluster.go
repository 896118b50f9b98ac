package evidence

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// Cluster is what has been seen of a control plane.
type Cluster struct {
	// Controllers may be only one, if that is a witness.
	Controllers []Controller
	Nodes       Fact[[]kube.Node]
	// EndpointAnswers is true if an API server answers at the endpoint, and no controller lets us in.
	EndpointAnswers bool
	// Permit is true from the cluster's creation, or leave to restore it, until it has started.
	Permit Fact[bool]
	// Pinned lists the addresses of the controllers that have a pinned host key.
	Pinned Fact[[]string]
}

// Controller is what has been seen at one of the controllers' addresses.
type Controller struct {
	Address string
	IP      netip.Addr
	// LetIn is true if it has let us in under its pinned key, whether or not it has joined.
	LetIn bool
	// Recorded is what its partition says of its etcd member.
	Recorded nodeapi.Etcd
	// Etcd is the view of its own member. It is known only if we are logged in.
	Etcd Fact[etcd.View]
	// Impostor is true if that member has started a cluster of its own.
	Impostor bool
	// Serving is true if an API server answers there that may have etcd's quorum behind it.
	Serving Fact[bool]
}

// IsImpostor recognises a member that has lost its data and started anew. The first
// controller of an old cluster then has the same cluster id as before, and lacks only the content.
func IsImpostor(view etcd.View, recorded nodeapi.Etcd, declared int) bool {
	alone := view.Members.Voters() == 1
	return alone && (!view.HasKubernetes || declared > 1 && recorded.ClusterID != "" && recorded.ClusterID != view.ClusterID)
}

// view leaves out an impostor, and a member that has taken an impostor's list for its own.
func (c Controller) view() (etcd.View, bool) {
	view, err := c.Etcd.Get()
	_, listed := view.Members.Find("", c.IP)
	return view, err == nil && !c.Impostor && (listed || view.Members.Voters() > 1)
}

// IsWitness is true if we are logged in to it, and its etcd has a quorum and is this cluster's.
func (c Controller) IsWitness() bool {
	view, ok := c.view()
	return ok && view.HasKubernetes && view.Members.HasQuorum()
}

// Witness returns the view of a witness. Where controllers have outlived a restore, the
// restored cluster is the true one, and has the higher revision.
func (c Cluster) Witness() (best etcd.View, found bool) {
	for _, controller := range c.Controllers {
		if view, _ := controller.view(); controller.IsWitness() && (!found || view.Revision > best.Revision) {
			best, found = view, true
		}
	}
	return best, found
}

// Without leaves one controller out.
func (c Cluster) Without(address string) Cluster {
	c.Controllers = slices.DeleteFunc(slices.Clone(c.Controllers), func(other Controller) bool { return other.Address == address })
	return c
}

// At returns what was seen at an address.
func (c Cluster) At(address string) Controller {
	if i := slices.IndexFunc(c.Controllers, func(other Controller) bool { return other.Address == address }); i >= 0 {
		return c.Controllers[i]
	}
	return Controller{Address: address}
}

// MembersSeenBy returns one controller's list of members, which may have no quorum behind it.
func (c Cluster) MembersSeenBy(address string) (etcd.Members, bool) {
	view, ok := c.At(address).view()
	return view.Members, ok
}

// CheckStopped returns nil if no API server answers anywhere, and otherwise why that cannot be said.
func (c Cluster) CheckStopped() error {
	if c.EndpointAnswers {
		return errors.New("an API server answers at the cluster's endpoint")
	}
	for _, controller := range c.Controllers {
		switch serving, err := controller.Serving.Get(); {
		case err != nil:
			return fmt.Errorf("whether an API server answers at %s is unknown: %w", controller.Address, err)
		case serving:
			return fmt.Errorf("an API server answers at %s", controller.Address)
		}
	}
	return nil
}

// WhyNoWitness explains, with a line for each controller.
func (c Cluster) WhyNoWitness() error {
	reasons := []error{errors.New("no controller can be used")}
	for _, controller := range c.Controllers {
		reason := controller.Etcd.Err()
		switch {
		case controller.Impostor:
			reason = errors.New("its etcd has lost the cluster's data")
		case controller.IsWitness():
			reason = c.Nodes.Err()
		case reason == nil:
			reason = errors.New("its etcd has no quorum")
		}
		if reason != nil {
			reasons = append(reasons, fmt.Errorf("%s: %w", controller.Address, reason))
		}
	}
	return errors.Join(reasons...)
}
