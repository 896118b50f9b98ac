package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// nodeClusterAttribute is sensitive in its own right, since a spec loses that
// mark in remote state. The schema cannot require it as well: the configuration
// that Terraform generates for an import has null for all that is sensitive.
func nodeClusterAttribute() schema.Attribute {
	return schema.StringAttribute{Optional: true, Computed: true, Sensitive: true, MarkdownDescription: "Required. " + aboutCluster}
}

// requireCluster reports whether the plan has a cluster, or needs none. An
// imported node that is given none keeps the one that its machine recorded.
func requireCluster(ctx context.Context, req *resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) bool {
	if req.Plan.Raw.IsNull() {
		return true
	}
	p := path.Root("cluster")
	var declared, stored types.String
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, p, &declared)...)
	if !declared.IsNull() {
		return true
	}
	if imported, _ := req.Private.GetKey(ctx, importedKey); imported != nil && !req.State.Raw.IsNull() {
		resp.Diagnostics.Append(req.State.GetAttribute(ctx, p, &stored)...)
	}
	const advice = "Set cluster to the spec attribute of a liveboot_cluster, like liveboot_cluster.main.spec."
	if stored.IsNull() {
		resp.Diagnostics.AddAttributeError(p, "Missing cluster", "A node needs its cluster. "+advice)
		return false
	}
	resp.Diagnostics.AddAttributeWarning(p, "An imported node does not follow its cluster yet",
		"It keeps the cluster's settings as they are in its state, gets no edit to them, and cannot be replaced. "+advice)
	resp.Diagnostics.Append(req.Plan.SetAttribute(ctx, p, stored)...)
	return !resp.Diagnostics.HasError()
}
