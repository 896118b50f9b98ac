package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/liveboot/terraform-provider-liveboot/internal/lifecycle"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	createTimeout = 45 * time.Minute
	updateTimeout = 45 * time.Minute
	deleteTimeout = 15 * time.Minute
)

var (
	_ resource.ResourceWithConfigure      = (*nodeResource)(nil)
	_ resource.ResourceWithImportState    = (*nodeResource)(nil)
	_ resource.ResourceWithIdentity       = (*nodeResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*nodeResource)(nil)
	_ resource.ResourceWithValidateConfig = (*nodeResource)(nil)
)

// nodeResource is liveboot_controller or liveboot_worker.
type nodeResource struct {
	role    spec.Role
	session *session
}

func (r *nodeResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + string(r.role)
	resp.ResourceBehavior.MutableIdentity = true
}

func (r *nodeResource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.session = sessionOf(req.ProviderData)
}

func (r *nodeResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	d := newDecoder(&resp.Diagnostics)
	d.checkNode(r.decode(ctx, d, req.Config))
}

func (r *nodeResource) decode(ctx context.Context, d *decoder, from source) (nodeModel, lifecycle.Node) {
	var n lifecycle.Node
	m, ok := load[nodeModel](ctx, from, d.diags)
	n.Role, n.Facts = r.role, m.facts()
	if ok {
		d.node(ctx, m, &n)
	}
	return m, n
}

func secretsOf(ctx context.Context, d *decoder, config tfsdk.Config) []spec.File {
	m, _ := load[nodeModel](ctx, config, d.diags)
	return d.secrets(m)
}

func (r *nodeResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	d := newDecoder(&resp.Diagnostics)
	m, n := r.decode(ctx, d, req.Plan)
	secrets := secretsOf(ctx, d, req.Config)
	timeout, diags := m.Timeouts.Create(ctx, createTimeout)
	resp.Diagnostics.Append(diags...)
	if resp.Diagnostics.HasError() || !r.session.ready(&resp.Diagnostics) {
		return
	}

	r.session.claims.created(n.MAC)
	outcome, err := r.session.site.Provision(ctx, lifecycle.Request{Node: n, Secrets: secrets, Timeout: timeout})
	report(&resp.Diagnostics, "create", n, outcome.Warnings, err)
	if err != nil {
		if outcome.Generation == "" {
			return
		}
		// Terraform saves the node as tainted, so that a destroy can clean up.
		m.setStatus(lifecycle.Drifted, "provisioning did not finish")
	}
	m.setFacts(outcome.Facts)
	m.setExpiry(outcome.CertificatesExpire)
	m.identify(ctx, resp.Identity, &resp.Diagnostics)
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}

// Read never fails, since that would stop even the plan that replaces a dead
// machine, and never removes: unreachable is not gone.
func (r *nodeResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var problems diag.Diagnostics
	m, n := r.decode(ctx, newDecoder(&problems), req.State)
	m.identify(ctx, resp.Identity, &resp.Diagnostics)
	if r.session.site == nil {
		return
	}
	if problems.HasError() {
		for _, problem := range problems {
			resp.Diagnostics.AddWarning(fmt.Sprintf("Cannot refresh %s %s", r.role, m.Name.ValueString()), problem.Summary()+" in state: "+problem.Detail())
		}
		return
	}

	observation := r.session.site.Observe(ctx, n)
	report(&resp.Diagnostics, "refresh", n, observation.Warnings, nil)
	m.setStatus(observation.Status, observation.Drift...)
	m.setExpiry(observation.CertificatesExpire)
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}

// Update saves nothing when it fails, so that the next plan tries again.
func (r *nodeResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	d := newDecoder(&resp.Diagnostics)
	prior, old := r.decode(ctx, d, req.State)
	prior.identify(ctx, resp.Identity, &resp.Diagnostics)
	m, n := r.decode(ctx, d, req.Plan)
	secrets := secretsOf(ctx, d, req.Config)
	timeout, diags := m.Timeouts.Update(ctx, updateTimeout)
	resp.Diagnostics.Append(diags...)
	if resp.Diagnostics.HasError() {
		return
	}
	if old.IsForeign() {
		m.identify(ctx, resp.Identity, &resp.Diagnostics)
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
		return
	}
	change := spec.Diff(old.Cluster, old.Node, n.Cluster, n.Node)
	refuse(&resp.Diagnostics, old, change)
	if resp.Diagnostics.HasError() || !r.session.ready(&resp.Diagnostics) {
		return
	}

	m.CertificatesExpire = prior.CertificatesExpire
	if change.Effect != spec.None || prior.drifted() {
		outcome, err := r.session.site.Update(ctx, old, lifecycle.Request{Node: n, Secrets: secrets, Timeout: timeout})
		report(&resp.Diagnostics, "update", n, outcome.Warnings, err)
		if err != nil {
			return
		}
		m.setExpiry(outcome.CertificatesExpire)
	}
	m.identify(ctx, resp.Identity, &resp.Diagnostics)
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}

func (r *nodeResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	m, n := r.decode(ctx, newDecoder(&resp.Diagnostics), req.State)
	timeout, diags := m.Timeouts.Delete(ctx, deleteTimeout)
	resp.Diagnostics.Append(diags...)
	if resp.Diagnostics.HasError() {
		return
	}
	planned := readMark(ctx, req.Private)
	leaves, err := planned.leaves(n.Node)
	report(&resp.Diagnostics, "destroy", n, planned.doubts(n.MAC), err)
	if err != nil || !r.session.ready(&resp.Diagnostics) {
		return
	}

	var outcome lifecycle.Outcome
	switch {
	case !leaves:
		// The creation that follows has no state, and neither do those beside it.
		err = r.session.site.Remember(ctx, n)
	case n.IsForeign():
		outcome.Warnings = []string{"liveboot did not build this machine, so it was only forgotten. It is still a node of its cluster."}
		err = r.session.site.Forget(ctx, n)
	default:
		outcome, err = r.session.site.Retire(ctx, lifecycle.Request{Node: n, Timeout: timeout, Replaced: planned.Intent == intentCreate})
	}
	report(&resp.Diagnostics, "destroy", n, outcome.Warnings, err)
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
