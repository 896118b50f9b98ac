package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

type poolModel struct {
	Labels        types.Map    `tfsdk:"node_labels"`
	Taints        types.Set    `tfsdk:"node_taints"`
	StartupTaints types.Set    `tfsdk:"startup_taints"`
	KubeletConfig types.String `tfsdk:"kubelet_config"`
	Files         types.Map    `tfsdk:"files"`
	Extensions    types.Map    `tfsdk:"extensions"`
	kernelModel
}

func poolsSchema() schema.Attribute {
	const asOnAWorker = "As on a worker. Default: none."
	return schema.MapNestedAttribute{
		Optional:            true,
		MarkdownDescription: fmt.Sprintf("Settings by name, for the workers whose `pool` has that name, up to %d KiB in all. Default: none.", spec.MaxPoolsBytes>>10),
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"node_labels":    schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: asOnAWorker},
			"node_taints":    schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: asOnAWorker},
			"startup_taints": schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: asOnAWorker},
			"kubelet_config": schema.StringAttribute{Optional: true, MarkdownDescription: asOnAWorker},
			"sysctls":        schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: asOnAWorker},
			"kernel_modules": schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: asOnAWorker},
			"files":          schema.MapNestedAttribute{Optional: true, NestedObject: fileObject(), MarkdownDescription: asOnAWorker},
			"extensions": schema.MapAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "As on a `liveboot_worker`. A `liveboot_ssh_worker` in the pool gets none, and its plan warns of that. Default: none.",
			},
		}},
	}
}

func decodePools(ctx context.Context, d *decoder, v types.Map, into *map[string]spec.Pool) {
	root := path.Root("pools")
	pools := map[string]spec.Pool{}
	for spelling, element := range entries[types.Object](d, root, v) {
		p := root.AtMapKey(spelling)
		var name string
		required(d, p, types.StringValue(spelling), spec.ParseName, &name)
		if _, taken := pools[name]; taken && name != "" {
			d.check(p, errors.New("another pool's name is a different spelling of this one; keep one of them"))
		}
		if !d.element(p, element) {
			continue
		}
		var pool spec.Pool
		m, _ := object[poolModel](ctx, d, p, element)
		decodeLabels(d, p.AtName("node_labels"), m.Labels, &pool.Labels)
		decodeTaints(d, p.AtName("node_taints"), m.Taints, &pool.Taints)
		decodeTaints(d, p.AtName("startup_taints"), m.StartupTaints, &pool.StartupTaints)
		optional(d, p.AtName("kubelet_config"), m.KubeletConfig, spec.ParseKubeletConfig, &pool.KubeletConfig)
		decodeFiles(ctx, d, p.AtName("files"), m.Files, &pool.Files)
		decodeExtensions(d, p.AtName("extensions"), m.Extensions, &pool.Extensions)
		decodeKernel(d, p, m.kernelModel, &pool.Kernel)
		pools[name] = pool
	}
	if d.has("pools") && d.check(root, spec.CheckPools(pools)) {
		*into = pools
	}
}

func encodePools(e encoder, pools map[string]spec.Pool) {
	type plain struct {
		Labels        map[string]string    `tfsdk:"node_labels"`
		Taints        []string             `tfsdk:"node_taints"`
		StartupTaints []string             `tfsdk:"startup_taints"`
		KubeletConfig *string              `tfsdk:"kubelet_config"`
		Files         map[string]fileModel `tfsdk:"files"`
		Extensions    map[string]string    `tfsdk:"extensions"`
		Sysctls       map[string]string    `tfsdk:"sysctls"`
		KernelModules []string             `tfsdk:"kernel_modules"`
	}
	if len(pools) == 0 {
		return
	}
	all := map[string]plain{}
	for name, p := range pools {
		all[name] = plain{p.Labels, texts(p.Taints, spec.Taint.String), texts(p.StartupTaints, spec.Taint.String), orNull(p.KubeletConfig), fileModels(p.Files), p.Extensions, p.Kernel.Sysctls, p.Kernel.Modules}
	}
	set(e, "pools", all)
}
