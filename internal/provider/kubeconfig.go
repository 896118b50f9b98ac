package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	ephemeralschema "github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

var (
	_ datasource.DataSourceWithConfigure            = (*kubeconfigDataSource)(nil)
	_ datasource.DataSourceWithValidateConfig       = (*kubeconfigDataSource)(nil)
	_ ephemeral.EphemeralResourceWithConfigure      = (*kubeconfigEphemeral)(nil)
	_ ephemeral.EphemeralResourceWithValidateConfig = (*kubeconfigEphemeral)(nil)
)

const aboutKubeconfig = "The cluster's administrator credential, read over SSH from a controller. Give it `depends_on` the controllers, so that it is not read before they exist."

var kubeconfigOutputs = []struct {
	name, about string
	sensitive   bool
}{
	{"kubeconfig", "A whole kubeconfig file, with the cluster, user and context named for the cluster.", true},
	{"host", "The API's URL, from the cluster's `endpoint`.", false},
	{"cluster_ca_certificate", "The cluster's CA certificate, in PEM.", false},
	{"client_certificate", "The administrator's certificate, in PEM.", false},
	{"client_key", "The administrator's private key, in PEM.", true},
}

type kubeconfigModel struct {
	Cluster           types.String `tfsdk:"cluster"`
	Kubeconfig        types.String `tfsdk:"kubeconfig"`
	Host              types.String `tfsdk:"host"`
	CACertificate     types.String `tfsdk:"cluster_ca_certificate"`
	ClientCertificate types.String `tfsdk:"client_certificate"`
	ClientKey         types.String `tfsdk:"client_key"`
}

func decodeKubeconfig(ctx context.Context, config tfsdk.Config, diags *diag.Diagnostics) (m kubeconfigModel, c spec.Cluster, ok bool) {
	m, ok = load[kubeconfigModel](ctx, config, diags)
	ok = ok && required(newDecoder(diags), path.Root("cluster"), m.Cluster, spec.ReadCluster, &c)
	return m, c, ok
}

func (s *session) kubeconfig(ctx context.Context, config tfsdk.Config, diags *diag.Diagnostics) (kubeconfigModel, bool) {
	m, c, ok := decodeKubeconfig(ctx, config, diags)
	if !ok || !s.ready(diags) {
		return m, false
	}
	credentials, err := s.site.Credentials(ctx, c)
	if err != nil {
		diags.AddError("Cannot read the kubeconfig of cluster "+c.Name, err.Error())
		return m, false
	}
	m.Kubeconfig = types.StringValue(credentials.Kubeconfig)
	m.Host = types.StringValue(credentials.Host)
	m.CACertificate = types.StringValue(credentials.CACertificate)
	m.ClientCertificate = types.StringValue(credentials.ClientCertificate)
	m.ClientKey = types.StringValue(credentials.ClientKey)
	return m, true
}

type kubeconfigDataSource struct{ session *session }

func (k *kubeconfigDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_kubeconfig"
}

func (k *kubeconfigDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	attributes := map[string]dataschema.Attribute{"cluster": dataschema.StringAttribute{Required: true, Sensitive: true, MarkdownDescription: aboutCluster}}
	for _, output := range kubeconfigOutputs {
		attributes[output.name] = dataschema.StringAttribute{Computed: true, Sensitive: output.sensitive, MarkdownDescription: output.about}
	}
	resp.Schema = dataschema.Schema{
		MarkdownDescription: aboutKubeconfig + " This data source stores the credential in state; the ephemeral resource of the same name does not.",
		Attributes:          attributes,
	}
}

func (k *kubeconfigDataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	k.session = sessionOf(req.ProviderData)
}

func (k *kubeconfigDataSource) ValidateConfig(ctx context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	decodeKubeconfig(ctx, req.Config, &resp.Diagnostics)
}

func (k *kubeconfigDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	if m, ok := k.session.kubeconfig(ctx, req.Config, &resp.Diagnostics); ok {
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
	}
}

type kubeconfigEphemeral struct{ session *session }

func (k *kubeconfigEphemeral) Metadata(_ context.Context, req ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_kubeconfig"
}

func (k *kubeconfigEphemeral) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	attributes := map[string]ephemeralschema.Attribute{"cluster": ephemeralschema.StringAttribute{Required: true, MarkdownDescription: aboutCluster}}
	for _, output := range kubeconfigOutputs {
		attributes[output.name] = ephemeralschema.StringAttribute{Computed: true, Sensitive: output.sensitive, MarkdownDescription: output.about}
	}
	resp.Schema = ephemeralschema.Schema{
		MarkdownDescription: aboutKubeconfig + " It is stored in neither state nor plan, and suits the `helm` and `kubernetes` providers.",
		Attributes:          attributes,
	}
}

func (k *kubeconfigEphemeral) Configure(_ context.Context, req ephemeral.ConfigureRequest, _ *ephemeral.ConfigureResponse) {
	k.session = sessionOf(req.ProviderData)
}

func (k *kubeconfigEphemeral) ValidateConfig(ctx context.Context, req ephemeral.ValidateConfigRequest, resp *ephemeral.ValidateConfigResponse) {
	decodeKubeconfig(ctx, req.Config, &resp.Diagnostics)
}

func (k *kubeconfigEphemeral) Open(ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	if k.session.site == nil {
		// Unlike a data source, it is opened again for the apply.
		for _, output := range kubeconfigOutputs {
			resp.Diagnostics.Append(resp.Result.SetAttribute(ctx, path.Root(output.name), types.StringUnknown())...)
		}
		return
	}
	if m, ok := k.session.kubeconfig(ctx, req.Config, &resp.Diagnostics); ok {
		resp.Diagnostics.Append(resp.Result.Set(ctx, m)...)
	}
}
