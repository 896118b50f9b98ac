package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// OpenTofu neither stores identities nor sends them, and the framework refuses
// an answer without one. So Create, Read and Update each set it on every path.

type identityModel struct {
	Address types.String `tfsdk:"address"`
}

func identitySchema(about string) identityschema.Schema {
	return identityschema.Schema{Version: 1, Attributes: map[string]identityschema.Attribute{
		"address": identityschema.StringAttribute{RequiredForImport: true, Description: about},
	}}
}

func (r *clusterResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = identitySchema("The IP address or DNS name of any of the cluster's controllers.")
}

func (r *nodeResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = identitySchema("The node's IP address or DNS name.")
}

func setIdentity(ctx context.Context, identity *tfsdk.ResourceIdentity, diags *diag.Diagnostics, address string) {
	if normal, err := spec.ParseAddress(address); err == nil {
		address = normal
	}
	diags.Append(identity.Set(ctx, identityModel{Address: types.StringValue(address)})...)
}

func (m nodeModel) identify(ctx context.Context, identity *tfsdk.ResourceIdentity, diags *diag.Diagnostics) {
	setIdentity(ctx, identity, diags, m.Address.ValueString())
}

func (m clusterModel) identify(ctx context.Context, identity *tfsdk.ResourceIdentity, diags *diag.Diagnostics) {
	var addresses []string
	if diags.Append(m.ControllerAddresses.ElementsAs(ctx, &addresses, false)...); len(addresses) > 0 {
		setIdentity(ctx, identity, diags, slices.Min(addresses))
	}
}
