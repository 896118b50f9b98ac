package provider

import (
	"context"
	"fmt"

	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const aboutNetwork = "How the OS sets up the port with `mac`, or a bond. The firmware still netboots by DHCP. Default: DHCP, which all other ports use in any case."

type networkModel struct {
	CIDR            types.String `tfsdk:"cidr"`
	Gateway         types.String `tfsdk:"gateway"`
	DNSServers      types.List   `tfsdk:"dns_servers"`
	VLAN            types.Int64  `tfsdk:"vlan"`
	MTU             types.Int64  `tfsdk:"mtu"`
	BondMACs        types.Set    `tfsdk:"bond_macs"`
	BondMode        types.String `tfsdk:"bond_mode"`
	BondNetbootPort types.Bool   `tfsdk:"bond_netboot_port"`
}

func networkAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"cidr":    schema.StringAttribute{Optional: true, MarkdownDescription: "The node's `address` with its subnet's prefix length, such as `192.0.2.10/24`, to set it statically. Default: DHCP."},
		"gateway": schema.StringAttribute{Optional: true, MarkdownDescription: "The default router, with `cidr`. One outside that subnet is taken to be on the same link. Default: none."},
		"dns_servers": schema.ListAttribute{
			Optional: true, ElementType: types.StringType,
			MarkdownDescription: fmt.Sprintf("Up to %d name servers' IP addresses. Default: those from DHCP, and so none with `cidr`.", spec.MaxDNSServers),
		},
		"vlan": schema.Int64Attribute{Optional: true, MarkdownDescription: "The id of a tagged VLAN, 1 to 4094, to put the address on. Its link is named `vlanID`. Default: untagged."},
		"mtu":  schema.Int64Attribute{Optional: true, MarkdownDescription: "The MTU in bytes, 1280 to 65535. Default: that from DHCP, or else the port's."},
		"bond_macs": schema.SetAttribute{
			Optional: true, ElementType: types.StringType,
			MarkdownDescription: fmt.Sprintf("Up to %d ports to bond, as `bond0`, with the one that has `mac`. The machine may netboot from any of them. Default: no bond.", spec.MaxBondPorts),
		},
		"bond_netboot_port": schema.BoolAttribute{
			Optional:            true,
			MarkdownDescription: "Whether the bond includes the port with `mac`. With `false` that port uses DHCP on its own, and the bond has the lowest of `bond_macs` as its address. Default: `true`.",
		},
		"bond_mode": schema.StringAttribute{
			Optional:            true,
			MarkdownDescription: "`active-backup`, `802.3ad` (or `lacp`), `balance-rr`, `balance-xor`, `balance-tlb`, `balance-alb` or `broadcast`. Default: `" + spec.DefaultBondMode + "`.",
		},
	}
}

// forDataSource gives a resource's attributes to a data source. Both kinds of schema
// take one interface.
func forDataSource(ofResource map[string]schema.Attribute) map[string]dataschema.Attribute {
	attributes := map[string]dataschema.Attribute{}
	for name, attribute := range ofResource {
		attributes[name] = attribute
	}
	return attributes
}

func decodeNetwork(ctx context.Context, d *decoder, v types.Object, into *spec.Network) {
	p := path.Root("network")
	m, known := object[networkModel](ctx, d, p, v)
	if !known {
		return
	}
	var n spec.Network
	optional(d, p.AtName("cidr"), m.CIDR, spec.ParseStaticCIDR, &n.CIDR)
	optional(d, p.AtName("gateway"), m.Gateway, spec.ParseIP, &n.Gateway)
	sequence(d, p.AtName("dns_servers"), m.DNSServers, spec.ParseIP, spec.ParseDNSServers, &n.DNSServers)
	d.number(p.AtName("vlan"), m.VLAN, 0, spec.CheckVLAN, &n.VLAN)
	d.number(p.AtName("mtu"), m.MTU, 0, spec.CheckMTU, &n.MTU)
	sequence(d, p.AtName("bond_macs"), m.BondMACs, spec.ParseMAC, spec.ParseBondMACs, &n.BondMACs)
	if len(n.BondMACs) > 0 {
		m.BondMode = orDefault(m.BondMode, spec.DefaultBondMode)
	}
	optional(d, p.AtName("bond_mode"), m.BondMode, spec.ParseBondMode, &n.BondMode)
	bonded := true
	d.flag(p.AtName("bond_netboot_port"), m.BondNetbootPort, true, &bonded)
	n.NetbootApart = !bonded
	if d.has("network") {
		*into = n
	}
}
