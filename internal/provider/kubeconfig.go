package provider

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	ephemeralschema "github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/cluster"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

var (
	_ datasource.DataSourceWithConfigure            = (*kubeconfigDataSource)(nil)
	_ datasource.DataSourceWithValidateConfig       = (*kubeconfigDataSource)(nil)
	_ ephemeral.EphemeralResourceWithConfigure      = (*kubeconfigEphemeral)(nil)
	_ ephemeral.EphemeralResourceWithValidateConfig = (*kubeconfigEphemeral)(nil)
)

// Kubeconfigs is a cluster.Kubeconfigs.
type Kubeconfigs interface {
	StoredKubeconfig(context.Context, spec.Cluster) (cluster.Kubeconfig, error)
	RunKubeconfig(ctx context.Context, c spec.Cluster, lifetime time.Duration) (cluster.Kubeconfig, error)
	RevokeKubeconfigs(context.Context, spec.Cluster) ([]notice.Warning, error)
	RevocationHolds(context.Context, spec.Cluster) (bool, error)
}

const aboutKubeconfig = "An [administrator's credential](../guides/kubeconfig.md), which raising the cluster's `kubeconfig_version` revokes. " +
	"It takes a login to a controller, so give it `depends_on` the controllers."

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

type runKubeconfigModel struct {
	kubeconfigModel
	Lifetime types.String `tfsdk:"lifetime"`
}

func (m *kubeconfigModel) decode(diags *diag.Diagnostics) (c spec.Cluster, ok bool) {
	ok = required(newDecoder(diags), path.Root("cluster"), m.Cluster, spec.ReadCluster, &c)
	return c, ok
}

func (m *runKubeconfigModel) decode(diags *diag.Diagnostics) (c spec.Cluster, lifetime time.Duration, ok bool) {
	c, ok = m.kubeconfigModel.decode(diags)
	ok = required(newDecoder(diags), path.Root("lifetime"), orDefault(m.Lifetime, spec.DefaultRunLifetime), spec.ParseRunLifetime, &lifetime) && ok
	return c, lifetime, ok
}

func (m *kubeconfigModel) fill(diags *diag.Diagnostics, c spec.Cluster, k cluster.Kubeconfig, err error) bool {
	warnOfCluster(diags, c, k.Warnings)
	if err != nil {
		diags.AddError("Cannot read the kubeconfig of cluster "+c.Name, err.Error())
		return false
	}
	m.Kubeconfig = types.StringValue(k.Kubeconfig)
	m.Host = types.StringValue(k.Host)
	m.CACertificate = types.StringValue(k.CACertificate)
	m.ClientCertificate = types.StringValue(k.ClientCertificate)
	m.ClientKey = types.StringValue(k.ClientKey)
	return true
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
		MarkdownDescription: aboutKubeconfig + " This one is the same at every plan, lasts as long as the cluster's CA, and is stored in state. The ephemeral resource of the same name is short-lived, and is not stored.",
		Attributes:          attributes,
	}
}

func (k *kubeconfigDataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	k.session = sessionOf(req.ProviderData)
}

func (k *kubeconfigDataSource) ValidateConfig(ctx context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	if m, ok := load[kubeconfigModel](ctx, req.Config, &resp.Diagnostics); ok {
		m.decode(&resp.Diagnostics)
	}
}

func (k *kubeconfigDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	m, _ := load[kubeconfigModel](ctx, req.Config, &resp.Diagnostics)
	c, ok := m.decode(&resp.Diagnostics)
	if !ok || !k.session.ready(&resp.Diagnostics) {
		return
	}
	if made, err := k.session.site.StoredKubeconfig(ctx, c); m.fill(&resp.Diagnostics, c, made, err) {
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
	}
}

type kubeconfigEphemeral struct{ session *session }

func (k *kubeconfigEphemeral) Metadata(_ context.Context, req ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_kubeconfig"
}

func (k *kubeconfigEphemeral) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	attributes := map[string]ephemeralschema.Attribute{
		"cluster": ephemeralschema.StringAttribute{Required: true, MarkdownDescription: aboutCluster},
		"lifetime": ephemeralschema.StringAttribute{
			Optional:            true,
			MarkdownDescription: "How long the credential lasts, from `1m` to `7d`. It is not renewed during a run, so allow for your longest apply. Default: `" + spec.DefaultRunLifetime + "`.",
		},
	}
	for _, output := range kubeconfigOutputs {
		attributes[output.name] = ephemeralschema.StringAttribute{Computed: true, Sensitive: output.sensitive, MarkdownDescription: output.about}
	}
	resp.Schema = ephemeralschema.Schema{
		MarkdownDescription: aboutKubeconfig + " Each plan and each apply makes a new, short-lived one. It is stored in neither state nor plan, and suits the `helm` and `kubernetes` providers.",
		Attributes:          attributes,
	}
}

func (k *kubeconfigEphemeral) Configure(_ context.Context, req ephemeral.ConfigureRequest, _ *ephemeral.ConfigureResponse) {
	k.session = sessionOf(req.ProviderData)
}

func (k *kubeconfigEphemeral) ValidateConfig(ctx context.Context, req ephemeral.ValidateConfigRequest, resp *ephemeral.ValidateConfigResponse) {
	if m, ok := load[runKubeconfigModel](ctx, req.Config, &resp.Diagnostics); ok {
		m.decode(&resp.Diagnostics)
	}
}

func (k *kubeconfigEphemeral) Open(ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	if k.session.site == nil {
		// Unlike a data source, it is opened again for the apply.
		for _, output := range kubeconfigOutputs {
			resp.Diagnostics.Append(resp.Result.SetAttribute(ctx, path.Root(output.name), types.StringUnknown())...)
		}
		return
	}
	m, _ := load[runKubeconfigModel](ctx, req.Config, &resp.Diagnostics)
	c, lifetime, ok := m.decode(&resp.Diagnostics)
	if !ok {
		return
	}
	if made, err := k.session.site.RunKubeconfig(ctx, c, lifetime); m.fill(&resp.Diagnostics, c, made, err) {
		resp.Diagnostics.Append(resp.Result.Set(ctx, m)...)
	}
}
