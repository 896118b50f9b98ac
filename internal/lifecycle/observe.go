package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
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
	if err := s.Remember(ctx, n); err != nil {
		warn("the boot server cannot be used", err)
	}
	if s.hasNewerEntry(ctx, n) {
		return superseded(n)
	}
	nodes := func() ([]kube.Node, error) { return s.recentNodes(ctx, n.Cluster) }

	power := s.askPower(ctx, n)
	defer power.leave()
	status, err := s.statusOf(ctx, n, power)
	if errors.As(err, new(*sshconn.HostKeyError)) {
		warn("it is kept in state", unexpectedKey(err))
		return o
	}
	if err != nil {
		warn("it does not answer at "+n.Address+", and is kept in state", err)
		if err := s.strayed(ctx, n); err != nil {
			o.Drift = []string{err.Error()}
		} else if !n.IsForeign() && !n.IsHosted() {
			power.giveUpOnSilence(ctx)
			o.Drift = s.causesOfSilence(ctx, n, power, nodes)
		}
		return o
	}
	if n.IsForeign() {
		o.Status = Observed
		return o
	}
	if status.Record != nil && status.Record.Generation > n.Generation {
		return superseded(n)
	}
	// The machine has just proved this key, whatever the inventory has.
	if err := s.rememberPin(ctx, n); err != nil && len(o.Warnings) == 0 {
		warn("the boot server cannot be used", err)
	}

	o.Readings = n.readings(status)
	o.Drift = slices.Concat(machineDrift(n, status), certificateDrift(status), s.entryDrift(ctx, n))
	if ip, err := resolve(ctx, n.Address); err == nil && !n.IsHosted() && hasMoved(status.Record, ip) {
		o.Drift = append(o.Drift, fmt.Sprintf("the node joined with the address %s, and now has %s", status.Record.IP, ip))
	}
	if list, err := nodes(); err != nil {
		warn("its Node could not be checked", err)
	} else {
		o.Drift = append(o.Drift, nodeDrift(n.member(), list)...)
	}
	if o.Status = InSync; len(o.Drift) > 0 {
		o.Status = Drifted
	}
	return o
}

func (s *Site) statusOf(ctx context.Context, n Node, power *powerQuestion) (persist.Status, error) {
	h, err := s.reach(ctx, n, power)
	if err != nil {
		return persist.Status{}, err
	}
	defer h.Close()
	if n.IsForeign() {
		return persist.Status{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return h.Status(ctx)
}

const supersededAdvice = "the machine has been provisioned again since this resource was created. " +
	"If another resource has it now, remove this one; if the state is out of date, use terraform state rm and import the node"

func superseded(n Node) Observation {
	return Observation{Status: Superseded, Warnings: []string{n.Name + ": " + supersededAdvice}}
}

func (s *Site) hasNewerEntry(ctx context.Context, n Node) bool {
	entry, err := s.config.Boot.Entry(ctx, n.MAC)
	return err == nil && entry.Generation > n.Generation
}

func hasJoined(status persist.Status) bool { return status.Record != nil && status.Record.Joined }

func hasMoved(record *persist.Record, ip netip.Addr) bool {
	return record != nil && record.Joined && record.IP.IsValid() && record.IP != ip
}

// strayed says where a machine last booted, if that was not at its address.
func (s *Site) strayed(ctx context.Context, n Node) error {
	progress, err := s.config.Boot.Progress(ctx, n.MAC)
	ip, resolveErr := resolve(ctx, n.Address)
	if err != nil || resolveErr != nil || !progress.Address.IsValid() || progress.Address == ip {
		return nil //nolint:nilerr // there is nothing to go by
	}
	return fmt.Errorf("the machine last booted with the address %s, and its address is %s. Correct the DHCP server, or the node's address", progress.Address, ip)
}

// whyDown lists the causes of a node's silence that a boot would mend.
func (s *Site) whyDown(ctx context.Context, n Node, nodes func() ([]kube.Node, error)) []string {
	power := s.askPower(ctx, n)
	defer power.leave()
	return s.causesOfSilence(ctx, n, power, nodes)
}

func (s *Site) causesOfSilence(ctx context.Context, n Node, power *powerQuestion, nodes func() ([]kube.Node, error)) []string {
	causes := s.entryDrift(ctx, n)
	if power.isOff() {
		return append(causes, "the machine is switched off, and will be started with a fresh OS")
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
	if !s.config.Boot.Standing() || n.IsHosted() {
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
	if status.Config.BootDigest != n.bootDigest() && !n.IsHosted() {
		drift = append(drift, "the machine booted with other settings, and will get a fresh OS")
	}
	if n.Install && status.Live {
		return append(drift, "the machine runs the installer, and its install will be finished")
	}
	if status.Record == nil {
		return append(drift, "the persistent partition is not open: "+status.Detail)
	}
	if hasOldPrograms(status) {
		drift = append(drift, "the machine has the programs of an earlier release of liveboot, which will be replaced while it runs")
	}
	recorded, itsCluster := status.Record.Declared, n.Cluster
	recorded.Consent, itsCluster.Pools = n.Consent, status.Record.Cluster.Pools
	if spec.Diff(itsCluster, recorded, n.Cluster, n.Node).Effect != spec.None {
		drift = append(drift, "an earlier run left other settings on the machine")
	}
	if wanted := n.Cluster.ExtensionsOf(n.Role); !n.IsHosted() && (!maps.Equal(status.Record.Extensions, wanted) || len(status.Extensions) != len(wanted)) {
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
