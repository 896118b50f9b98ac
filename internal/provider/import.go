package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// importedKey is in the private data of a resource that was imported.
const importedKey = "imported"

// An adopter fills a state that is still null from the machine at an address.
type adopter func(ctx context.Context, address string, state *tfsdk.State, diags *diag.Diagnostics)

func (r *clusterResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	r.session.importState(ctx, req, resp, r.adopt)
}

func (r *nodeResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	r.session.importState(ctx, req, resp, r.adopt)
}

func (s *session) importState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse, adopt adopter) {
	id := types.StringValue(req.ID)
	if req.ID == "" && req.Identity != nil {
		resp.Diagnostics.Append(req.Identity.GetAttribute(ctx, path.Root("address"), &id)...)
	}
	address, err := spec.ParseAddress(id.ValueString())
	if err != nil {
		resp.Diagnostics.AddError("Cannot import", "The id is a machine's address: "+err.Error())
	}
	if resp.Diagnostics.HasError() || !s.ready(&resp.Diagnostics) {
		return
	}
	adopt(ctx, address, &resp.State, &resp.Diagnostics)
	setIdentity(ctx, resp.Identity, &resp.Diagnostics, address)
	resp.Diagnostics.Append(resp.Private.SetKey(ctx, importedKey, []byte("true"))...)
}

func (r *clusterResource) adopt(ctx context.Context, address string, state *tfsdk.State, diags *diag.Diagnostics) {
	adopted, err := r.session.site.AdoptCluster(ctx, address)
	if reportImport(diags, "the cluster at "+address, adopted.Warnings, err) {
		encodeCluster(encoder{ctx, state, diags}, adopted.Cluster, adopted.IsForeign())
	}
}

func (r *nodeResource) adopt(ctx context.Context, address string, state *tfsdk.State, diags *diag.Diagnostics) {
	adopted, err := r.session.site.Adopt(ctx, address)
	if err == nil && adopted.Role != r.role {
		err = fmt.Errorf("the machine is %s %s; import it as a liveboot_%[1]s", adopted.Role, adopted.Name)
	}
	if reportImport(diags, fmt.Sprintf("the %s at %s", r.role, address), adopted.Warnings, err) {
		encodeNode(encoder{ctx, state, diags}, adopted.Managed)
	}
}

func reportImport(diags *diag.Diagnostics, what string, warnings []notice.Warning, err error) bool {
	warn(diags, "Importing "+what, warnings)
	if err != nil {
		diags.AddError("Cannot import "+what, err.Error())
	}
	return err == nil
}

// keepImportedSpelling plans no change where the configuration only spells an
// attribute otherwise than the import did. Terraform lets a plan keep the prior
// value in place of the configured one, unless either is null.
func keepImportedSpelling(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, differs func(attribute string) bool) {
	if imported, _ := req.Private.GetKey(ctx, importedKey); imported == nil {
		return
	}
	var config, prior, plan map[string]tftypes.Value
	if req.Config.Raw.As(&config) != nil || req.State.Raw.As(&prior) != nil || resp.Plan.Raw.Copy().As(&plan) != nil {
		return
	}
	for name, value := range config {
		if name != "timeouts" && !value.IsNull() && value.IsFullyKnown() && !prior[name].IsNull() && !differs(name) {
			plan[name] = prior[name]
		}
	}
	resp.Plan.Raw = tftypes.NewValue(resp.Plan.Raw.Type(), plan)
}
