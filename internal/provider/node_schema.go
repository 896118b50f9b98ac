package provider

import (
	"context"
	"fmt"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// The meanings of the attributes that nodes share with the data sources.
const (
	aboutCluster      = "The `spec` attribute of a `liveboot_cluster`."
	aboutMAC          = "The MAC address of the port that netboots, in any common form."
	aboutAddress      = "The IP address that the site's DHCP server always gives the machine or that `network` sets, or a DNS name for it. A controller's must be among the cluster's `controller_addresses`, and a worker's must not."
	aboutInstall      = "Whether to install Flatcar to disk, rather than run it from RAM."
	aboutPersistDisk  = "The disk for the persistent partition, best as a link in `/dev/disk/by-id`. Default: the smallest fixed, writable, local disk that is large enough."
	aboutInstallDisk  = "The disk for the OS, if `enable_install` is true: at least 16 GiB, with 512-byte sectors. Default: that of the persistent partition."
	aboutOSVersion    = "A Flatcar release for this node alone, such as a canary. Default: the cluster's."
	aboutArchitecture = "The processor: `amd64` or `arm64`."
)

var (
	aboutName         = fmt.Sprintf("The host name, and the name of the Kubernetes Node: up to %d letters, digits, hyphens and dots. Capitals are lowered.", spec.MaxNameLength)
	aboutKernelArgs   = fmt.Sprintf("More kernel arguments, one to an element and up to %d bytes in all, without spaces, quotes or iPXE syntax. Anyone on the network can read them. Default: none.", spec.MaxKernelArgsBytes)
	aboutPersistPaths = fmt.Sprintf("Up to %d more directories to keep on the persistent partition, such as `/var/lib/tailscale`. Each starts empty. One that is dropped keeps its data there. Default: none.", spec.MaxPersistPaths)
	aboutSnippets     = fmt.Sprintf("Up to %d Ignition configs (JSON, spec 3.0 to 3.4) of up to %d KiB, merged in order by Ignition's rules. They cannot partition or format. "+
		"Anyone on the network can read them. Default: none.", spec.MaxSnippets, spec.MaxSnippetBytes>>10)
)

func (r *nodeResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	summary, addressChange := "A machine that runs a cluster's workloads.", rebootsNode
	if r.role == spec.Controller {
		summary, addressChange = "A machine that runs a cluster's control plane and etcd. The first one starts the cluster.",
			" Changing it replaces the controller, which takes another to carry the cluster meanwhile."
	}
	resp.Schema = schema.Schema{
		Version: 1,
		MarkdownDescription: summary + " Creating it netboots the machine and joins it to the cluster. Replacing it, by `taint` or `-replace`, gives it a fresh OS and keeps its persistent partition. " +
			"Destroying it drains the node, erases that partition, removes an installed OS and turns the machine off.",
		Attributes: map[string]schema.Attribute{
			"cluster": schema.StringAttribute{Required: true, MarkdownDescription: aboutCluster + " The node follows changes to that cluster, and cannot move to another."},
			"name":    schema.StringAttribute{Required: true, MarkdownDescription: aboutName + isFixed},
			"mac": schema.StringAttribute{
				Required:            true,
				MarkdownDescription: aboutMAC + " Changing it to another address replaces the node: the old machine is erased and turned off.",
			},
			"address":        schema.StringAttribute{Required: true, MarkdownDescription: aboutAddress + addressChange},
			"bmc":            bmcSchema(),
			"enable_install": flagWithDefault(true, aboutInstall, " Changing it drains and restarts the node, which keeps its identity and its persistent partition."),
			"install_disk":   schema.StringAttribute{Optional: true, MarkdownDescription: aboutInstallDisk + " Changing it reinstalls an installed node, and removes the OS from the old disk."},
			"network":        schema.SingleNestedAttribute{Optional: true, MarkdownDescription: aboutNetwork + rebootsNode, Attributes: networkAttributes()},
			"persist_size": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "The size of the persistent partition, from `4GiB` up, with a unit such as `GiB` or `TB`. The rest of the disk is left free. Default: all that there is. Changing it resizes nothing.",
			},
			"persist_paths": schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: aboutPersistPaths + rebootsNode},
			"persist_disk": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: aboutPersistDisk + " Changing it moves nothing: an existing partition stays where it is.",
			},
			"allow_wipe": flagWithDefault(false, "Whether a chosen disk may be erased if it holds other data. It does not cover the partition of another liveboot cluster's node; see `abandon_cluster`.",
				" Changing it erases nothing on a node that has its partition."),
			"abandon_cluster": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "The `id` of an earlier cluster whose persistent partition on this machine may be erased. The error that asks for it prints the id. Default: none." + rebootsNobody,
			},
			"os_version":        schema.StringAttribute{Optional: true, MarkdownDescription: aboutOSVersion + " The node reboots or is reinstalled when the release in effect changes."},
			"architecture":      withDefault(spec.DefaultArchitecture, aboutArchitecture, rebootsNode),
			"kernel_args":       schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: aboutKernelArgs + rebootsNode},
			"ignition_snippets": schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: aboutSnippets + " Changing more than their layout reboots or reinstalls the node."},
			"id":                schema.StringAttribute{Computed: true, MarkdownDescription: "The MAC address, in lower case with colons."},
			"ignition":          schema.StringAttribute{Computed: true, MarkdownDescription: "The Ignition config, as rendered when its inputs last changed. It holds no secret."},
			"disk":              schema.StringAttribute{Computed: true, MarkdownDescription: "A stable name of the disk that holds the persistent partition."},
		},
	}
	maps.Copy(resp.Schema.Attributes, memberAttributes(ctx, r.role))
}
