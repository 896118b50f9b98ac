package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

// Observe compares a node with its declaration. It is quick, changes nothing on
// the machine, and takes a node that it cannot reach to be there still.
func (s *Site) Observe(ctx context.Context, n Node) Observation {
	o := Observation{Status: Unreachable}
	if n.HostKey == "" {
		// Its creation failed early, and Terraform will replace it.
		return o
	}
	warn := func(what string, err error) {
		o.Warnings = append(o.Warnings, fmt.Sprintf("%s: %s: %v", n.Name, what, err))
	}
	// State is the truth, so an inventory that was lost gets its pins back.
	if err := s.restorePin(ctx, n); err != nil {
		warn("the boot server cannot be used", err)
	}
	nodes := func() ([]kube.Node, error) { return s.recentNodes(ctx, n.Cluster) }

	status, err := briefly(ctx, func(ctx context.Context) (persist.Status, error) {
		h, err := s.dial(ctx, n.Cluster, n.Address, n.HostKey)
		if err != nil {
			return persist.Status{}, err
		}
		defer h.Close()
		return h.Persist.Status(ctx)
	})
	if errors.As(err, new(*sshconn.HostKeyError)) {
		warn("it is kept in state", unexpectedKey(err))
		return o
	}
	if err != nil {
		warn("it does not answer at "+n.Address+", and is kept in state", err)
		o.Drift = s.whyDown(ctx, n, nodes)
		return o
	}

	o.Drift = append(machineDrift(n, status), s.entryDrift(ctx, n)...)
	if list, err := nodes(); err != nil {
		warn("its Node could not be checked", err)
	} else {
		o.Drift = append(o.Drift, nodeDrift(n.Member, list)...)
	}
	if o.Status = InSync; len(o.Drift) > 0 {
		o.Status = Drifted
	}
	return o
}

// restorePin leaves alone the pin of another machine that has taken the address.
func (s *Site) restorePin(ctx context.Context, n Node) error {
	pin, err := s.config.Boot.Pin(ctx, n.Cluster.ID, n.Address)
	if errors.Is(err, inventory.ErrNotFound) || err == nil && pin.MAC == n.MAC {
		return s.rememberPin(ctx, n)
	}
	return err
}

// whyDown lists the causes of a node's silence that a boot would mend.
func (s *Site) whyDown(ctx context.Context, n Node, nodes func() ([]kube.Node, error)) []string {
	causes := s.entryDrift(ctx, n)
	if bmc, err := s.bmcOf(n.Node); err == nil && bmc != nil {
		if info, err := briefly(ctx, bmc.Check); err == nil && !info.On {
			return append(causes, "the machine is switched off, and will be started with a fresh OS")
		}
	}
	list, _ := nodes() // without the API, there is one clue less
	if slices.ContainsFunc(list, func(node kube.Node) bool { return node.Name == n.Name && node.Drained }) {
		causes = append(causes, "an earlier run left the node drained and down, and it will be reset")
	}
	return causes
}

// entryDrift concerns a standing server only. An embedded one is given its
// entries before each boot, and every workstation has its own.
func (s *Site) entryDrift(ctx context.Context, n Node) []string {
	if !s.config.Boot.Standing() {
		return nil
	}
	entry, err := s.config.Boot.Entry(ctx, n.MAC)
	switch {
	case n.Install && err == nil:
		return []string{"the boot server still has an entry for the installed machine"}
	case n.Install:
	case errors.Is(err, inventory.ErrNotFound):
		return []string{"the boot server has no entry for the machine"}
	case err == nil && entry.BootDigest != n.bootDigest():
		return []string{"the boot server's entry differs"}
	}
	return nil
}

func machineDrift(n Node, status persist.Status) []string {
	var drift []string
	if status.Config.BootDigest != n.bootDigest() {
		drift = append(drift, "the machine booted with other settings, and will get a fresh OS")
	}
	if n.Install && status.Live {
		return append(drift, "the machine runs the installer, and its install will be finished")
	}
	if status.Record == nil {
		return append(drift, "the persistent partition is not open: "+status.Detail)
	}
	recorded := status.Record.Declared
	recorded.Consent = n.Consent
	if spec.Diff(n.Cluster, recorded, n.Cluster, n.Node).Effect != spec.None {
		drift = append(drift, "an earlier run left other settings on the machine")
	}
	if wanted := n.Cluster.AllExtensions(); !maps.Equal(status.Record.Extensions, wanted) || len(status.Extensions) != len(wanted) {
		drift = append(drift, "the machine has other extensions")
	}
	for _, path := range slices.Concat(status.ChangedFiles, status.ChangedGenerated) {
		drift = append(drift, path+" was changed or removed")
	}
	return drift
}

func nodeDrift(m spec.Member, nodes []kube.Node) []string {
	i := slices.IndexFunc(nodes, func(n kube.Node) bool { return n.Name == m.Name })
	if i < 0 {
		return []string{"the cluster has no Node of this name"}
	}
	drift := nodes[i].Differences(m)
	if nodes[i].Drained {
		drift = append(drift, "an earlier run left the Node cordoned")
	}
	return drift
}
