package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/ignition"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const aboutContainerdConfig = "Settings for containerd, as TOML of its config version 2, up to 64 KiB. They are merged into liveboot's, table by table. " +
	"They are part of the boot data, and so cannot hold a secret. Default: none."

// bootModel is all that a node's boot data depends on, besides its role.
type bootModel struct {
	Cluster          types.String `tfsdk:"cluster"`
	Name             types.String `tfsdk:"name"`
	MAC              types.String `tfsdk:"mac"`
	Address          types.String `tfsdk:"address"`
	EnableInstall    types.Bool   `tfsdk:"enable_install"`
	PersistDisk      types.String `tfsdk:"persist_disk"`
	PersistPaths     types.Set    `tfsdk:"persist_paths"`
	Volumes          types.Map    `tfsdk:"volumes"`
	InstallDisk      types.String `tfsdk:"install_disk"`
	Network          types.Object `tfsdk:"network"`
	OSVersion        types.String `tfsdk:"os_version"`
	Architecture     types.String `tfsdk:"architecture"`
	KernelArgs       types.List   `tfsdk:"kernel_args"`
	IgnitionSnippets types.List   `tfsdk:"ignition_snippets"`
	ContainerdConfig types.String `tfsdk:"containerd_config"`
}

// disruptiveAttributes are those for which a change is a reboot, or worse.
var disruptiveAttributes = []string{
	"cluster", "name", "mac", "address", "enable_install", "install_disk", "persist_paths", "volumes", "network", "os_version", "architecture", "kernel_args", "ignition_snippets",
	"containerd_config",
}

func decodeBoot(ctx context.Context, d *decoder, m bootModel, c *spec.Cluster, n *spec.Node) {
	d.clusterSpec(path.Root("cluster"), m.Cluster, c)
	required(d, path.Root("name"), m.Name, spec.ParseName, &n.Name)
	required(d, path.Root("mac"), m.MAC, spec.ParseMAC, &n.MAC)
	required(d, path.Root("address"), m.Address, spec.ParseAddress, &n.Address)
	d.flag(path.Root("enable_install"), m.EnableInstall, true, &n.Install)
	optional(d, path.Root("persist_disk"), m.PersistDisk, spec.ParseDisk, &n.PersistDisk)
	sequence(d, path.Root("persist_paths"), m.PersistPaths, spec.ParsePersistPath, spec.ParsePersistPaths, &n.PersistPaths)
	decodeVolumes(ctx, d, m.Volumes, &n.Volumes)
	optional(d, path.Root("install_disk"), m.InstallDisk, spec.ParseDisk, &n.InstallDisk)
	decodeNetwork(ctx, d, m.Network, &n.Network)
	optional(d, path.Root("os_version"), m.OSVersion, spec.ParseOSVersion, &n.OSVersion)
	required(d, path.Root("architecture"), orDefault(m.Architecture, spec.DefaultArchitecture), spec.ParseArchitecture, &n.Architecture)
	sequence(d, path.Root("kernel_args"), m.KernelArgs, spec.ParseKernelArg, spec.ParseKernelArgs, &n.KernelArgs)
	counted(d, path.Root("ignition_snippets"), m.IgnitionSnippets, "snippets", spec.MaxSnippets, spec.ParseIgnitionSnippet, &n.IgnitionSnippets)
	optional(d, path.Root("containerd_config"), m.ContainerdConfig, ignition.ParseContainerdConfig, &n.ContainerdConfig)
}

// hasBoot reports whether the boot data can be rendered.
func (d *decoder) hasBoot() bool { return d.has(disruptiveAttributes...) && d.has("persist_disk") }

// checkAddress refuses an address that does not fit the cluster, or the network.
func (d *decoder) checkAddress(c spec.Cluster, n spec.Node) {
	if d.has("cluster", "role", "address") {
		d.check(path.Root("address"), c.CheckAddress(n.Role, n.Address))
		d.check(path.Root("address"), c.CheckOutsideCIDRs(n.Address))
	}
	if d.has("address", "network") {
		d.check(path.Root("network"), n.Network.Check(n.Address))
	}
	if d.has("mac", "network") {
		d.check(path.Root("network"), n.CheckBond())
	}
}

// render returns the node's Ignition config.
func (d *decoder) render(c spec.Cluster, n spec.Node) types.String {
	rendered, err := ignition.Render(c, n)
	if err != nil && len(n.IgnitionSnippets) == 0 {
		d.diags.AddError("Cannot render the Ignition config of "+n.Name, err.Error())
	} else {
		d.check(path.Root("ignition_snippets"), err)
	}
	return types.StringValue(string(rendered))
}
