// Package observe does all the looking, and returns it as evidence. It changes no machine.
package observe

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"

	"github.com/liveboot/terraform-provider-liveboot/internal/access"
	"github.com/liveboot/terraform-provider-liveboot/internal/bmc"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/cluster"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/trust"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

// Observer is safe for concurrent use.
type Observer struct {
	Network  access.Network
	Boot     bootserver.Service
	Trust    trust.Store
	Clusters *cluster.Service

	mu     sync.Mutex
	recent map[string]*recent
}

// Power asks a BMC, which may be nil.
func Power(ctx context.Context, b access.BMC) evidence.Fact[bmc.Info] {
	if b == nil {
		return evidence.Unknown[bmc.Info](errors.New("it has no bmc"))
	}
	return evidence.Of(b.Check(ctx))
}

// WithEntry adds what the boot server knows of the machine.
func (ob *Observer) WithEntry(ctx context.Context, o evidence.Observation) evidence.Observation {
	o.EntryLasts, o.BootedAt = ob.Boot.Standing(), netip.Addr{}
	switch entry, err := ob.Boot.Entry(ctx, o.MAC); {
	case errors.Is(err, bootserver.ErrExternal):
		o.Entry, o.EntryLasts = evidence.Known[*inventory.Entry](nil), false
	case errors.Is(err, inventory.ErrNotFound):
		o.Entry = evidence.Known[*inventory.Entry](nil)
	default:
		o.Entry = evidence.Of(&entry, err)
		if err == nil && !o.LetIn() {
			o.BootedAt = ob.movedTo(ctx, o)
		}
	}
	return o
}

// movedTo returns another address at which the node shows its own host key, if
// there is one. The boot server only suggests it: anyone may fetch a node's config.
func (ob *Observer) movedTo(ctx context.Context, o evidence.Observation) netip.Addr {
	progress, _ := ob.Boot.Progress(ctx, o.MAC) // it only explains a silence
	if o.Pin == "" || !progress.Address.IsValid() || progress.Address == o.IP {
		return netip.Addr{}
	}
	ctx, cancel := context.WithTimeout(ctx, wait.LookTimeout)
	defer cancel()
	session, err := ob.Clusters.Login(ctx, o.Cluster, access.Target{Address: progress.Address.String(), Pin: o.Pin})
	if err != nil {
		return netip.Addr{}
	}
	_ = session.Close()
	return progress.Address
}

// WithPeers adds a fresh look at the cluster. session is the node's own, or nil.
func (ob *Observer) WithPeers(ctx context.Context, o evidence.Observation, session access.Session) evidence.Observation {
	c := o.Cluster
	if !o.IsController() {
		o.Peers = ob.Clusters.Glance(ctx, c)
	}
	if _, found := o.Peers.Witness(); o.IsController() || !found {
		permit := evidence.Of(ob.Boot.HasPermit(ctx, c.ID))
		var from []access.Prober
		if session != nil {
			from = append(from, session)
		}
		// A new cluster's machines would each wait for the others' silence.
		isNew, _ := permit.Get()
		o.Peers = ob.Clusters.Survey(ctx, c, !isNew || o.Pin != "" || o.Liveness() != evidence.Off, from...)
		o.Peers.Permit, o.Peers.Pinned = permit, evidence.Of(ob.Trust.Pinned(ctx, c))
	}
	o.Namesake = evidence.Fact[bool]{}
	if node, _ := o.KubeNode(); node != nil {
		o.Namesake = evidence.Of(ob.IsNamesake(ctx, o, *node))
	}
	return o
}

// IsNamesake reports whether a Node of this node's name is Ready, and is some other machine.
func (ob *Observer) IsNamesake(ctx context.Context, o evidence.Observation, n kube.Node) (bool, error) {
	isOwn := func(address string) bool {
		ip, err := netip.ParseAddr(address)
		return err == nil && (ip == o.IP || slices.Contains(o.Login.Identity.Addresses, ip))
	}
	// Only the machine itself could confirm another address: that of a host's tunnel, one
	// that someone else gave its kubelet, or the one that its name led to before.
	mayDiffer := o.IsHosted() || o.PinIsForeign || o.Pin != "" && o.Address != o.IP.String()
	if !n.Ready || len(n.Addresses) == 0 || slices.ContainsFunc(n.Addresses, isOwn) || o.LetIn() && n.BootID == o.Login.Identity.BootID || mayDiffer && !o.LetIn() {
		return false, nil
	}
	pinned, err := ob.Trust.IsPinnedAt(ctx, o.Managed, n.Addresses)
	return !pinned, err
}
