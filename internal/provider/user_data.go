package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/userdata"
)

type userDataSource struct{}

type userDataModel struct {
	Cluster  types.String `tfsdk:"cluster"`
	Rendered types.String `tfsdk:"rendered"`
}

func (userDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_user_data"
}

func (userDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "A cloud-config for the Debian or Ubuntu host of a `liveboot_ssh_worker`. It installs and sets up containerd and the cluster's version of Kubernetes. It joins nothing, holds no secret, and uses neither the cluster's `proxy` nor its `ntp_servers`.",
		Attributes: map[string]schema.Attribute{
			"cluster":  schema.StringAttribute{Required: true, Sensitive: true, MarkdownDescription: aboutCluster},
			"rendered": schema.StringAttribute{Computed: true, MarkdownDescription: "The cloud-config. It changes with `kubernetes_version`, `ca_bundle` and the `mirrors` of packages and registries. It is not sensitive, even if they are."},
		},
	}
}

func (userDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var c spec.Cluster
	d := newDecoder(&resp.Diagnostics)
	m, ok := load[userDataModel](ctx, req.Config, d.diags)
	if !ok || !required(d, path.Root("cluster"), m.Cluster, spec.DecodeCluster, &c) {
		return
	}
	rendered, err := userdata.Packages(c)
	if d.check(path.Root("cluster"), err) {
		m.Rendered = types.StringValue(rendered)
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
	}
}
