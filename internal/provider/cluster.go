package provider

import (
	"context"
	"crypto/rand"
	"encoding/hex"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

var (
	_ resource.ResourceWithConfigure      = (*clusterResource)(nil)
	_ resource.ResourceWithImportState    = (*clusterResource)(nil)
	_ resource.ResourceWithIdentity       = (*clusterResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*clusterResource)(nil)
	_ resource.ResourceWithValidateConfig = (*clusterResource)(nil)
)

type clusterResource struct{ session *session }

func (r *clusterResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_cluster"
	resp.ResourceBehavior.MutableIdentity = true
}

func (r *clusterResource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.session = sessionOf(req.ProviderData)
}

func (r *clusterResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	if m, ok := load[clusterModel](ctx, req.Config, &resp.Diagnostics); ok {
		newDecoder(&resp.Diagnostics).cluster(ctx, m, &spec.Cluster{})
	}
}

func (r *clusterResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	if req.State.Raw.IsNull() {
		r.session.claims.addPendingCluster()
		return
	}
	m, change := planClusterUpdate(ctx, req.State, req.Plan, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	if m.Spec.IsUnknown() {
		r.session.claims.addPendingCluster()
	}
	resp.Diagnostics.Append(resp.Plan.Set(ctx, m)...)
	keepImportedSpelling(ctx, req, resp, change.Touches)
}

func planClusterUpdate(ctx context.Context, state tfsdk.State, plan tfsdk.Plan, diags *diag.Diagnostics) (clusterModel, spec.Change) {
	prior, old, ok := storedCluster(ctx, state, diags)
	m, loaded := load[clusterModel](ctx, plan, diags)
	if !ok || !loaded {
		return m, spec.Change{}
	}
	d, c := newDecoder(diags), old
	d.cluster(ctx, m, &c)
	change := spec.DiffCluster(old, c)
	for _, reason := range change.Reasons {
		if reason.Effect == spec.Refused {
			diags.AddAttributeError(path.Root(reason.Attribute), "Cannot change "+reason.Attribute+" of cluster "+old.Name, reason.Text)
		}
	}
	m.ID = prior.ID
	switch {
	case len(d.unknown) > 0:
		m.Spec = types.StringUnknown()
	case c.Encode() == old.Encode():
		// The stored text stays, even if this release would encode it otherwise.
		m.Spec = prior.Spec
	default:
		m.Spec = types.StringValue(c.Encode())
	}
	return m, change
}

func storedCluster(ctx context.Context, state tfsdk.State, diags *diag.Diagnostics) (m clusterModel, c spec.Cluster, ok bool) {
	m, ok = load[clusterModel](ctx, state, diags)
	if ok && m.Spec.IsNull() {
		// The import of a foreign cluster could not learn all that a spec needs.
		c.ID = m.ID.ValueString()
		newDecoder(diags).cluster(ctx, m, &c)
		return m, c, !diags.HasError()
	}
	ok = ok && required(newDecoder(diags), path.Root("spec"), m.Spec, spec.DecodeCluster, &c)
	return m, c, ok
}

func (r *clusterResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	m, ok := load[clusterModel](ctx, req.Plan, &resp.Diagnostics)
	if !ok {
		return
	}
	c := spec.Cluster{ID: newClusterID()}
	newDecoder(&resp.Diagnostics).cluster(ctx, m, &c)
	if resp.Diagnostics.HasError() || !r.session.ready(&resp.Diagnostics) {
		return
	}
	if err := r.session.site.CreateCluster(ctx, c); err != nil {
		resp.Diagnostics.AddError("Cannot create cluster "+c.Name, err.Error())
		return
	}
	m.ID, m.Spec = types.StringValue(c.ID), types.StringValue(c.Encode())
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
	m.identify(ctx, resp.Identity, &resp.Diagnostics)
}

func newClusterID() string {
	id := make([]byte, 8)
	_, _ = rand.Read(id) // documented never to fail
	return hex.EncodeToString(id)
}

// Read has nothing to look at: the nodes observe what there is.
func (r *clusterResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	if m, ok := load[clusterModel](ctx, req.State, &resp.Diagnostics); ok {
		m.identify(ctx, resp.Identity, &resp.Diagnostics)
	}
}

// Update only records the change. The nodes carry it out.
func (r *clusterResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	m, _ := planClusterUpdate(ctx, req.State, req.Plan, &resp.Diagnostics)
	if !resp.Diagnostics.HasError() {
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
		m.identify(ctx, resp.Identity, &resp.Diagnostics)
	}
}

func (r *clusterResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	_, c, ok := storedCluster(ctx, req.State, &resp.Diagnostics)
	if !ok || !r.session.ready(&resp.Diagnostics) {
		return
	}
	if err := r.session.site.DeleteCluster(ctx, c); err != nil {
		resp.Diagnostics.AddError("Cannot destroy cluster "+c.Name, err.Error())
	}
}
