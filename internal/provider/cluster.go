package provider

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"strconv"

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
		decodeCluster(ctx, newDecoder(&resp.Diagnostics), m, &spec.Cluster{})
	}
}

func storedCluster(ctx context.Context, state tfsdk.State, diags *diag.Diagnostics) (m clusterModel, c spec.Cluster, ok bool) {
	m, ok = load[clusterModel](ctx, state, diags)
	if ok && m.Spec.IsNull() {
		// The import of a foreign cluster could not learn all that a spec needs.
		c.ID = m.ID.ValueString()
		decodeCluster(ctx, newReader(diags), m, &c)
		return m, c, !diags.HasError()
	}
	ok = ok && newReader(diags).clusterSpec(path.Root("spec"), m.Spec, &c)
	return m, c, ok
}

func (r *clusterResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	m, ok := load[clusterModel](ctx, req.Plan, &resp.Diagnostics)
	if !ok {
		return
	}
	var c spec.Cluster
	decodeCluster(ctx, newDecoder(&resp.Diagnostics), m, &c)
	if resp.Diagnostics.HasError() || !r.session.ready(&resp.Diagnostics) {
		return
	}
	if err := r.create(ctx, &c); err != nil {
		resp.Diagnostics.AddError("Cannot create cluster "+c.Name, err.Error())
		return
	}
	m.ID, m.Spec = types.StringValue(c.ID), types.StringValue(c.Encode())
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
	m.identify(ctx, resp.Identity, &resp.Diagnostics)
}

// create gives a restored cluster its old id, by which its nodes know their partitions.
func (r *clusterResource) create(ctx context.Context, c *spec.Cluster) (err error) {
	if c.RestoreFrom == "" {
		c.ID = newClusterID()
		return r.session.site.CreateCluster(ctx, *c)
	}
	if c.ID, err = r.session.site.CheckBackup(*c); err != nil {
		return err
	}
	return r.session.site.PermitRestore(ctx, *c)
}

func newClusterID() string {
	id := make([]byte, 8)
	_, _ = rand.Read(id) // documented never to fail
	return hex.EncodeToString(id)
}

// Read looks only at the revocation of kubeconfigs: the nodes observe the rest.
func (r *clusterResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	r.session.claims.hasRefreshedCluster.Store(true)
	if m, ok := load[clusterModel](ctx, req.State, &resp.Diagnostics); ok {
		m.identify(ctx, resp.Identity, &resp.Diagnostics)
		r.refreshRevocation(ctx, m, resp)
	}
}

// Update revokes kubeconfigs, and records any other change, which the nodes carry out.
func (r *clusterResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	prior, ok := load[clusterModel](ctx, req.State, &resp.Diagnostics)
	if ok {
		prior.identify(ctx, resp.Identity, &resp.Diagnostics)
	}
	earlierMinor, _ := req.Private.GetKey(ctx, earlierMinorKey)
	u := planClusterUpdate(ctx, req.State, req.Plan, string(earlierMinor), &resp.Diagnostics)
	if !resp.Diagnostics.HasError() && u.change.Touches("restore_from") && r.session.ready(&resp.Diagnostics) {
		// Left behind, a permit to restore would pass for one to start afresh. It is all that a deletion removes.
		permit := r.session.site.DeleteCluster
		if u.to.RestoreFrom != "" {
			permit = r.session.site.PermitRestore
		}
		if err := permit(ctx, u.to); err != nil {
			resp.Diagnostics.AddAttributeError(path.Root("restore_from"), "Cannot change restore_from of cluster "+u.to.Name, err.Error())
		}
	}
	if !resp.Diagnostics.HasError() && u.change.Touches("secrets_key_version") && u.to.EncryptsSecrets() && r.session.ready(&resp.Diagnostics) {
		warnings, err := r.session.site.CheckRotation(ctx, u.to)
		if warnOfCluster(&resp.Diagnostics, u.to, warnings); err != nil {
			resp.Diagnostics.AddAttributeError(path.Root("secrets_key_version"), "Cannot replace the Secrets' key of cluster "+u.to.Name, err.Error())
		}
	}
	if !resp.Diagnostics.HasError() && !prior.KubeconfigVersion.Equal(u.model.KubeconfigVersion) {
		r.revoke(ctx, u.to, &resp.Diagnostics)
	}
	if resp.Diagnostics.HasError() {
		return
	}
	if minor := spec.Minor(u.from.KubernetesVersion); minor != spec.Minor(u.to.KubernetesVersion) {
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, earlierMinorKey, []byte(strconv.Itoa(minor)))...)
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, u.model)...)
	u.model.identify(ctx, resp.Identity, &resp.Diagnostics)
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
