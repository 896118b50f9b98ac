package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

type clusterModel struct {
	Name                types.String `tfsdk:"name"`
	Endpoint            types.String `tfsdk:"endpoint"`
	ControllerAddresses types.List   `tfsdk:"controller_addresses"`
	VirtualIP           types.String `tfsdk:"virtual_ip"`
	KubernetesVersion   types.String `tfsdk:"kubernetes_version"`
	OSVersion           types.String `tfsdk:"os_version"`
	OSChannel           types.String `tfsdk:"os_channel"`
	OSSigningKey        types.String `tfsdk:"os_signing_key"`
	SSHAuthorizedKeys   types.List   `tfsdk:"ssh_authorized_keys"`
	PodCIDR             types.String `tfsdk:"pod_cidr"`
	ServiceCIDR         types.String `tfsdk:"service_cidr"`
	KubeProxy           types.Bool   `tfsdk:"kube_proxy"`
	MaxUnavailable      types.Int64  `tfsdk:"max_unavailable"`
	KubeadmPatches      types.List   `tfsdk:"kubeadm_patches"`
	Mirrors             types.Object `tfsdk:"mirrors"`
	CABundle            types.String `tfsdk:"ca_bundle"`
	NTPServers          types.List   `tfsdk:"ntp_servers"`
	Extensions          types.Map    `tfsdk:"extensions"`
	Pools               types.Map    `tfsdk:"pools"`
	Puppet              types.Object `tfsdk:"puppet"`
	SnapshotInterval    types.String `tfsdk:"snapshot_interval"`
	SnapshotsKept       types.Int64  `tfsdk:"snapshots_kept"`
	RestoreFrom         types.String `tfsdk:"restore_from"`
	HealthChecks        types.List   `tfsdk:"health_checks"`
	SecretsKeyVersion   types.Int64  `tfsdk:"secrets_key_version"`
	KubeconfigVersion   types.Int64  `tfsdk:"kubeconfig_version"`
	Proxy               types.Object `tfsdk:"proxy"`
	RegistryLogins      types.Set    `tfsdk:"registry_logins"`
	kernelModel

	ID   types.String `tfsdk:"id"`
	Spec types.String `tfsdk:"spec"`
}

type mirrorsModel struct {
	OS         types.String `tfsdk:"os"`
	Extensions types.String `tfsdk:"extensions"`
	Packages   types.String `tfsdk:"packages"`
	Registries types.Map    `tfsdk:"registries"`
}

// decodeCluster decodes all but the id.
func decodeCluster(ctx context.Context, d *decoder, m clusterModel, c *spec.Cluster) {
	required(d, path.Root("name"), m.Name, spec.ParseName, &c.Name)
	required(d, path.Root("endpoint"), m.Endpoint, spec.ParseEndpoint, &c.Endpoint)
	if p := path.Root("controller_addresses"); d.present(p, m.ControllerAddresses) {
		sequence(d, p, m.ControllerAddresses, spec.ParseAddress, spec.ParseControllerAddresses, &c.ControllerAddresses)
	}
	optional(d, path.Root("virtual_ip"), m.VirtualIP, spec.ParseIP, &c.VirtualIP)
	required(d, path.Root("kubernetes_version"), m.KubernetesVersion, spec.ParseKubernetesVersion, &c.KubernetesVersion)
	required(d, path.Root("os_version"), m.OSVersion, spec.ParseOSVersion, &c.OSVersion)
	required(d, path.Root("os_channel"), orDefault(m.OSChannel, spec.DefaultOSChannel), spec.ParseOSChannel, &c.OSChannel)
	optional(d, path.Root("os_signing_key"), m.OSSigningKey, spec.ParseSigningKey, &c.OSSigningKey)
	if p := path.Root("ssh_authorized_keys"); d.present(p, m.SSHAuthorizedKeys) {
		variadic(d, p, m.SSHAuthorizedKeys, spec.ParseAuthorizedKeys, &c.SSHAuthorizedKeys)
	}
	required(d, path.Root("pod_cidr"), orDefault(m.PodCIDR, spec.DefaultPodCIDR), spec.ParsePodCIDR, &c.PodCIDR)
	required(d, path.Root("service_cidr"), orDefault(m.ServiceCIDR, spec.DefaultServiceCIDR), spec.ParseServiceCIDR, &c.ServiceCIDR)
	d.flag(path.Root("kube_proxy"), m.KubeProxy, true, &c.KubeProxy)
	d.number(path.Root("max_unavailable"), m.MaxUnavailable, spec.DefaultMaxUnavailable, spec.CheckMaxUnavailable, &c.MaxUnavailable)
	variadic(d, path.Root("kubeadm_patches"), m.KubeadmPatches, spec.ParsePatches, &c.KubeadmPatches)
	decodeMirrors(ctx, d, m.Mirrors, &c.Mirrors)
	optional(d, path.Root("ca_bundle"), m.CABundle, spec.ParseCABundle, &c.CABundle)
	counted(d, path.Root("ntp_servers"), m.NTPServers, "NTP servers", spec.MaxNTPServers, spec.ParseNTPServer, &c.NTPServers)
	decodeExtensions(d, path.Root("extensions"), m.Extensions, &c.Extensions)
	decodePools(ctx, d, m.Pools, &c.Pools)
	decodePuppet(ctx, d, m.Puppet, c)
	required(d, path.Root("snapshot_interval"), orDefault(m.SnapshotInterval, spec.DefaultSnapshotInterval), spec.ParseInterval, &c.SnapshotInterval)
	d.number(path.Root("snapshots_kept"), m.SnapshotsKept, spec.DefaultSnapshotsKept, spec.CheckSnapshotsKept, &c.SnapshotsKept)
	optional(d, path.Root("restore_from"), m.RestoreFrom, parseLocalPath, &c.RestoreFrom)
	decodeHealthChecks(ctx, d, m.HealthChecks, &c.HealthChecks)
	d.number(path.Root("secrets_key_version"), m.SecretsKeyVersion, 0, spec.CheckCounter, &c.SecretsKeyVersion)
	d.number(path.Root("kubeconfig_version"), m.KubeconfigVersion, 0, spec.CheckCounter, &c.KubeconfigVersion)
	decodeNodeSettings(ctx, d, m, c)

	if d.has("kubeadm_patches", "secrets_key_version") {
		d.check(path.Root("kubeadm_patches"), c.CheckEncryption())
	}
	if !d.has("pod_cidr", "service_cidr") {
		return
	}
	if d.has("controller_addresses") {
		for _, address := range c.ControllerAddresses {
			d.check(path.Root("controller_addresses"), c.CheckOutsideCIDRs(address))
		}
	}
	if d.has("endpoint") {
		d.check(path.Root("endpoint"), c.CheckOutsideCIDRs(c.Endpoint.Host))
	}
	if d.has("virtual_ip", "endpoint", "controller_addresses") {
		d.check(path.Root("virtual_ip"), c.CheckVirtualIP())
	}
	d.check(path.Root("service_cidr"), spec.CheckCIDRs(c.PodCIDR, c.ServiceCIDR))
}

func decodeMirrors(ctx context.Context, d *decoder, v types.Object, into *spec.Mirrors) {
	p := path.Root("mirrors")
	m, known := object[mirrorsModel](ctx, d, p, v)
	if !known {
		return
	}
	optional(d, p.AtName("os"), m.OS, spec.ParseMirror, &into.OS)
	optional(d, p.AtName("extensions"), m.Extensions, spec.ParseMirror, &into.Extensions)
	optional(d, p.AtName("packages"), m.Packages, spec.ParseMirror, &into.Packages)
	dictionary(d, p.AtName("registries"), m.Registries, spec.ParseRegistry, spec.ParseMirror, &into.Registries)
	d.check(p.AtName("registries"), spec.CheckCount("registries", len(m.Registries.Elements()), spec.MaxRegistries))
}
