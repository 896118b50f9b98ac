package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/lifecycle"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// This file holds the work that every kind of node resource shares.

const (
	createTimeout = 45 * time.Minute
	updateTimeout = 45 * time.Minute
	deleteTimeout = 15 * time.Minute
)

// create reports whether there is anything to save. Terraform saves a node that
// failed as tainted, so that a destroy can clean up.
func (s *session) create(ctx context.Context, m *memberModel, r lifecycle.Request, diags *diag.Diagnostics) (facts lifecycle.Facts, save bool) {
	var problems diag.Diagnostics
	r.Timeout, problems = m.Timeouts.Create(ctx, createTimeout)
	if diags.Append(problems...); diags.HasError() || !s.ready(diags) {
		return facts, false
	}
	s.claims.created(r.MAC)
	outcome, err := s.site.Provision(ctx, r)
	report(diags, "create", r.Node, outcome.Warnings, err)
	if err != nil {
		m.setStatus(lifecycle.Drifted, "provisioning did not finish")
	}
	m.Generation, m.HostKey = types.StringValue(outcome.Generation), types.StringValue(outcome.HostKey)
	m.setReadings(outcome.Readings)
	return outcome.Facts, err == nil || outcome.Generation != ""
}

// refresh never fails, since that would stop even the plan that replaces a dead
// machine, and never removes: unreachable is not gone.
func (s *session) refresh(ctx context.Context, m *memberModel, n lifecycle.Node, stateProblems diag.Diagnostics, diags *diag.Diagnostics) (save bool) {
	if s.site == nil {
		return false
	}
	if stateProblems.HasError() {
		for _, problem := range stateProblems {
			diags.AddWarning(fmt.Sprintf("Cannot refresh %s %s", n.Role, n.Name), problem.Summary()+" in state: "+problem.Detail())
		}
		return false
	}
	observation := s.site.Observe(ctx, n)
	report(diags, "refresh", n, observation.Warnings, nil)
	m.setStatus(observation.Status, observation.Drift...)
	m.setReadings(observation.Readings)
	return true
}

// update has nothing saved when it fails, so that the next plan tries again.
func (s *session) update(ctx context.Context, prior memberModel, m *memberModel, old lifecycle.Node, r lifecycle.Request, diags *diag.Diagnostics) (save bool) {
	var problems diag.Diagnostics
	r.Timeout, problems = m.Timeouts.Update(ctx, updateTimeout)
	if diags.Append(problems...); diags.HasError() {
		return false
	}
	change := spec.Diff(old.Cluster, old.Node, r.Cluster, r.Node.Node)
	if refuse(diags, old, change); diags.HasError() || !s.ready(diags) {
		return false
	}
	m.CertificatesExpire, m.PuppetResult = prior.CertificatesExpire, prior.PuppetResult
	if change.Effect == spec.None && !prior.drifted() {
		return true
	}
	outcome, err := s.site.Update(ctx, old, r)
	report(diags, "update", r.Node, outcome.Warnings, err)
	m.setReadings(outcome.Readings)
	return err == nil
}

func (s *session) delete(ctx context.Context, m memberModel, n lifecycle.Node, planned mark, diags *diag.Diagnostics) {
	timeout, problems := m.Timeouts.Delete(ctx, deleteTimeout)
	if diags.Append(problems...); diags.HasError() {
		return
	}
	leaves, err := planned.leaves(n.Node)
	if err == nil {
		err = planned.checkName(n)
	}
	report(diags, "destroy", n, planned.doubts(n.Node), err)
	if err != nil || !s.ready(diags) {
		return
	}

	var outcome lifecycle.Outcome
	switch {
	case !leaves:
		// The creation that follows has no state, and neither do those beside it.
		err = s.site.Remember(ctx, n)
	case n.IsForeign():
		outcome.Warnings = []string{"liveboot did not build this machine, so it was only forgotten. It is still a node of its cluster."}
		err = s.site.Forget(ctx, n)
	default:
		outcome, err = s.site.Retire(ctx, lifecycle.Request{Node: n, Timeout: timeout, Replaced: planned.Intent == intentCreate})
	}
	report(diags, "destroy", n, outcome.Warnings, err)
}

// differsOnlyInOtherPools is true where a plan may keep a node's prior cluster,
// and so show no change. It looks at nothing else, since the apply must agree
// with the plan whatever was unknown then.
func differsOnlyInOtherPools(d *decoder, old, n lifecycle.Node) bool {
	from, to := old.Cluster, n.Cluster
	keepsPool := d.has("cluster", "pool") && old.Pool == n.Pool && from.Pools[old.Pool].Equal(to.Pools[n.Pool])
	edited := from.Encode() != to.Encode()
	from.Pools = to.Pools
	return keepsPool && edited && from.Encode() == to.Encode()
}

// report gives each warning a summary of its own, since Terraform shows only
// the first of those that share one.
func report(diags *diag.Diagnostics, operation string, n lifecycle.Node, warnings []string, err error) {
	for i, warning := range warnings {
		summary := fmt.Sprintf("Note on %s %s (%s)", n.Role, n.Name, operation)
		if len(warnings) > 1 {
			summary += fmt.Sprintf(", %d of %d", i+1, len(warnings))
		}
		diags.AddWarning(summary, warning)
	}
	if err != nil {
		diags.AddError(fmt.Sprintf("Cannot %s %s %s", operation, n.Role, n.Name), err.Error())
	}
}
