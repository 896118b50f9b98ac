package provider

import (
	"context"
	"fmt"
	"net/netip"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/ignition"
	"github.com/liveboot/terraform-provider-liveboot/internal/lifecycle"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// An encoder turns plain values into the state of an import.
type encoder struct {
	ctx   context.Context
	state *tfsdk.State
	diags *diag.Diagnostics
}

func set[T any](e encoder, name string, value T) {
	e.diags.Append(e.state.SetAttribute(e.ctx, path.Root(name), value)...)
}

// orNull gives null for a zero value, which is what the decoder makes of null.
func orNull[T any](value T) *T {
	if reflect.ValueOf(value).IsZero() {
		return nil
	}
	return &value
}

func textOf[T interface {
	IsValid() bool
	fmt.Stringer
}](value T) *string {
	if !value.IsValid() {
		return nil
	}
	return new(value.String())
}

func texts[T any](values []T, text func(T) string) []string {
	var all []string
	for _, value := range values {
		all = append(all, text(value))
	}
	return all
}

func encodeCluster(e encoder, c spec.Cluster, foreign bool) {
	set(e, "id", c.ID)
	set(e, "name", c.Name)
	set(e, "endpoint", c.Endpoint.String())
	set(e, "controller_addresses", c.ControllerAddresses)
	set(e, "kubernetes_version", c.KubernetesVersion)
	set(e, "pod_cidr", c.PodCIDR.String())
	set(e, "service_cidr", c.ServiceCIDR.String())
	set(e, "kube_proxy", c.KubeProxy)
	if foreign {
		return
	}
	set(e, "spec", c.Encode())
	set(e, "virtual_ip", textOf(c.VirtualIP))
	set(e, "os_version", c.OSVersion)
	set(e, "os_channel", c.OSChannel)
	set(e, "os_signing_key", orNull(c.OSSigningKey))
	set(e, "ssh_authorized_keys", c.SSHAuthorizedKeys)
	set(e, "max_unavailable", c.MaxUnavailable)
	set(e, "kubeadm_patches", texts(c.KubeadmPatches, spec.Patch.Document))
	set(e, "extensions", c.Extensions)
	set(e, "snapshot_interval", c.SnapshotInterval)
	set(e, "snapshots_kept", c.SnapshotsKept)
	set(e, "restore_from", orNull(c.RestoreFrom))
	set(e, "ca_bundle", orNull(c.CABundle))
	set(e, "ntp_servers", c.NTPServers)
	set(e, "mirrors", orNull(struct {
		OS         *string           `tfsdk:"os"`
		Extensions *string           `tfsdk:"extensions"`
		Registries map[string]string `tfsdk:"registries"`
	}{orNull(c.Mirrors.OS), orNull(c.Mirrors.Extensions), c.Mirrors.Registries}))
}

func encodeNode(e encoder, n lifecycle.Node) {
	set(e, "id", n.MAC)
	set(e, "name", n.Name)
	set(e, "mac", n.MAC)
	set(e, "address", n.Address)
	set(e, "ssh_host_key", n.HostKey)
	set(e, "drift", []string{})
	if n.IsForeign() {
		set(e, "status", lifecycle.Observed)
		return
	}
	rendered, err := ignition.Render(n.Cluster, n.Node)
	if err != nil {
		e.diags.AddError("Cannot render the Ignition config of "+n.Name, err.Error())
	}
	set(e, "ignition", string(rendered))
	set(e, "status", lifecycle.InSync)
	set(e, "cluster", n.Cluster.Encode())
	set(e, "generation", n.Generation)
	set(e, "disk", n.Disk)
	set(e, "allow_wipe", false)
	encodeMember(e, n.Member)
	encodeMachine(e, n.Machine)
}

func encodeMember(e encoder, m spec.Member) {
	set(e, "static_pods", m.StaticPods)
	set(e, "secret_files_wo_version", orNull(m.SecretsVersion))
	set(e, "node_labels", m.Labels)
	set(e, "wait_for_ready", m.WaitForReady)
	taints := texts(m.Taints, spec.Taint.String)
	// For a controller, null would mean the default taint.
	if taints == nil && m.Role == spec.Controller {
		taints = []string{}
	}
	set(e, "node_taints", taints)
	if len(m.Files) == 0 {
		return
	}
	files := map[string]fileModel{}
	for _, f := range m.Files {
		files[f.Path] = fileModel{Content: types.StringValue(f.Content), Mode: types.StringValue(fmt.Sprintf("%04o", uint32(f.Mode)))}
	}
	set(e, "files", files)
}

func encodeMachine(e encoder, m spec.Machine) {
	set(e, "enable_install", m.Install)
	set(e, "install_disk", orNull(m.InstallDisk))
	set(e, "persist_disk", orNull(m.PersistDisk))
	set(e, "persist_paths", m.PersistPaths)
	set(e, "os_version", orNull(m.OSVersion))
	set(e, "architecture", m.Architecture)
	set(e, "kernel_args", m.KernelArgs)
	set(e, "ignition_snippets", m.IgnitionSnippets)
	if m.PersistBytes > 0 {
		set(e, "persist_size", fmt.Sprintf("%dMiB", m.PersistBytes>>20))
	}
	if m.BMC != nil {
		set(e, "bmc", bmcModelOf(*m.BMC))
	}
	n := m.Network
	set(e, "network", orNull(struct {
		CIDR       *string    `tfsdk:"cidr"`
		Gateway    *string    `tfsdk:"gateway"`
		DNSServers []string   `tfsdk:"dns_servers"`
		VLAN       *int       `tfsdk:"vlan"`
		MTU        *int       `tfsdk:"mtu"`
		BondMACs   []spec.MAC `tfsdk:"bond_macs"`
		BondMode   *string    `tfsdk:"bond_mode"`
	}{textOf(n.CIDR), textOf(n.Gateway), texts(n.DNSServers, netip.Addr.String), orNull(n.VLAN), orNull(n.MTU), n.BondMACs, orNull(n.BondMode)}))
}
