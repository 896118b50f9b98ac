package provider

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/ignition"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

var _ datasource.DataSourceWithValidateConfig = ignitionDataSource{}

type ignitionDataSource struct{}

type ignitionModel struct {
	bootModel
	Role types.String `tfsdk:"role"`

	Rendered      types.String `tfsdk:"rendered"`
	KernelCmdline types.String `tfsdk:"kernel_cmdline"`
	KernelURL     types.String `tfsdk:"kernel_url"`
	InitrdURL     types.String `tfsdk:"initrd_url"`
}

func (ignitionDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_ignition"
}

func (ignitionDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "A node's boot data, for a boot server of your own (`boot_server.external`). Give it the same values as the node. It contacts nothing.",
		Attributes: map[string]schema.Attribute{
			"cluster":           schema.StringAttribute{Required: true, Sensitive: true, MarkdownDescription: aboutCluster},
			"role":              schema.StringAttribute{Required: true, MarkdownDescription: "`controller` or `worker`."},
			"name":              schema.StringAttribute{Required: true, MarkdownDescription: aboutName},
			"mac":               schema.StringAttribute{Required: true, MarkdownDescription: aboutMAC},
			"address":           schema.StringAttribute{Required: true, MarkdownDescription: aboutAddress},
			"enable_install":    schema.BoolAttribute{Optional: true, MarkdownDescription: aboutInstall + " Default: `true`."},
			"persist_disk":      schema.StringAttribute{Optional: true, MarkdownDescription: aboutPersistDisk},
			"persist_paths":     schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: aboutPersistPaths},
			"volumes":           volumesDataSchema(),
			"install_disk":      schema.StringAttribute{Optional: true, MarkdownDescription: aboutInstallDisk},
			"network":           schema.SingleNestedAttribute{Optional: true, MarkdownDescription: aboutNetwork, Attributes: forDataSource(networkAttributes())},
			"os_version":        schema.StringAttribute{Optional: true, MarkdownDescription: aboutOSVersion},
			"architecture":      schema.StringAttribute{Optional: true, MarkdownDescription: aboutArchitecture + " Default: `" + spec.DefaultArchitecture + "`."},
			"kernel_args":       schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: aboutKernelArgs},
			"ignition_snippets": schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: aboutSnippets},
			"containerd_config": schema.StringAttribute{Optional: true, MarkdownDescription: aboutContainerdConfig},

			"rendered": schema.StringAttribute{Computed: true, Sensitive: true, MarkdownDescription: "The Ignition config, as JSON of spec 3.4.0. " + whyBootDataIsSensitive},
			"kernel_cmdline": schema.StringAttribute{
				Computed: true,
				MarkdownDescription: "The kernel's arguments, separated by spaces. The boot server must add `ignition.config.url=` with where it serves `rendered`, and for UEFI `initrd=` with the initrd's name. " +
					"It is not sensitive, even if `kernel_args` is.",
			},
			"kernel_url": schema.StringAttribute{Computed: true, MarkdownDescription: "The kernel, on Flatcar's release server or the cluster's mirror. Its signature has `.sig` appended; the boot server must verify it."},
			"initrd_url": schema.StringAttribute{Computed: true, MarkdownDescription: "The initrd, beside the kernel and signed in the same way."},
		},
	}
}

func decodeIgnition(ctx context.Context, d *decoder, config tfsdk.Config) (m ignitionModel, c spec.Cluster, n spec.Node) {
	m, ok := load[ignitionModel](ctx, config, d.diags)
	if ok {
		required(d, path.Root("role"), m.Role, spec.ParseRole, &n.Role)
		decodeBoot(ctx, d, m.bootModel, &c, &n)
		d.checkAddress(c, n)
		d.check(path.Root("volumes"), n.CheckVolumesFit())
		// The cluster answers for its own release.
		if n.OSVersion != "" {
			d.check(path.Root("os_version"), spec.CheckOS(n.OSVersion, c.KubernetesVersion))
		}
	}
	return m, c, n
}

func (ignitionDataSource) ValidateConfig(ctx context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	decodeIgnition(ctx, newDecoder(&resp.Diagnostics), req.Config)
}

func (ignitionDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	d := newDecoder(&resp.Diagnostics)
	m, c, n := decodeIgnition(ctx, d, req.Config)
	d.check(path.Root("ignition_snippets"), errors.Join(n.CheckSnippetMounts()...))
	d.check(path.Root("ignition_snippets"), errors.Join(ignition.CheckSnippetFiles(c, n)...))
	if resp.Diagnostics.HasError() {
		return
	}
	release := flatcar.ReleaseOf(c, n)
	m.Rendered = d.render(c, n)
	m.KernelCmdline = types.StringValue(strings.Join(ignition.KernelArgs(c, n), " "))
	m.KernelURL = types.StringValue(release.URL(flatcar.KernelFile))
	m.InitrdURL = types.StringValue(release.URL(flatcar.InitrdFile))
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}
