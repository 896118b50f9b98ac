package provider

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/lifecycle"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

var (
	_ action.ActionWithConfigure = (*powerAction)(nil)
	_ action.ActionWithConfigure = (*reprovisionAction)(nil)
)

// nodeAction is what the actions share. An action cannot read state, so it is
// handed a whole resource.
type nodeAction struct{ session *session }

func (a *nodeAction) Configure(_ context.Context, req action.ConfigureRequest, _ *action.ConfigureResponse) {
	a.session = sessionOf(req.ProviderData)
}

func nodeAttribute() schema.Attribute {
	return schema.DynamicAttribute{Required: true, MarkdownDescription: "A whole `liveboot_controller` or `liveboot_worker`, such as `liveboot_worker.all[\"w1\"]`. Its `timeouts.update` limits the action."}
}

func (a *nodeAction) request(ctx context.Context, node types.Dynamic, resp *action.InvokeResponse) (r lifecycle.Request, ok bool) {
	d := newDecoder(&resp.Diagnostics)
	state, err := stateOf(ctx, node)
	if !d.check(path.Root("node"), err) {
		return r, false
	}
	m, n := (&nodeResource{role: spec.Worker}).decode(ctx, d, state)
	if slices.Contains(n.Cluster.ControllerAddresses, n.Address) {
		n.Role = spec.Controller
	}
	if n.Generation == "" || n.HostKey == "" {
		d.check(path.Root("node"), errors.New("liveboot has not provisioned this machine, and leaves it alone; taint the resource and apply"))
	}
	timeout, diags := m.Timeouts.Update(ctx, updateTimeout)
	resp.Diagnostics.Append(diags...)
	progress := func(message string) { resp.SendProgress(action.InvokeProgressEvent{Message: message}) }
	return lifecycle.Request{Node: n, Timeout: timeout, Progress: progress}, !resp.Diagnostics.HasError() && a.session.ready(&resp.Diagnostics)
}

func stateOf(ctx context.Context, node types.Dynamic) (tfsdk.State, error) {
	var described resource.SchemaResponse
	new(nodeResource).Schema(ctx, resource.SchemaRequest{}, &described)
	raw, err := node.ToTerraformValue(ctx)
	if err != nil || raw.IsNull() || !raw.Type().Equal(described.Schema.Type().TerraformType(ctx)) {
		return tfsdk.State{}, errors.New(`this is not one node; give a whole resource, like liveboot_worker.all["w1"]`)
	}
	return tfsdk.State{Schema: described.Schema, Raw: raw}, nil
}

type powerAction struct{ nodeAction }

type powerModel struct {
	Node  types.Dynamic `tfsdk:"node"`
	State types.String  `tfsdk:"state"`
	Force types.Bool    `tfsdk:"force"`
}

func (a *powerAction) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_power"
}

func (a *powerAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Switches a node on or off, or resets it, through its BMC and without a drain. After `on` and `reset` it waits for the node to rejoin. " +
			"A node that is off counts as drift, so the next apply starts it again.",
		Attributes: map[string]schema.Attribute{
			"node": nodeAttribute(),
			"state": schema.StringAttribute{
				Required: true, MarkdownDescription: "`on`, `off` or `reset`. A reset starts a machine that is off.",
				Validators: []validator.String{stringvalidator.OneOf(string(lifecycle.PowerOn), string(lifecycle.PowerOff), string(lifecycle.PowerReset))},
			},
			"force": schema.BoolAttribute{Optional: true, MarkdownDescription: "Whether to go ahead even if that costs etcd its quorum, or exceeds `max_unavailable`. Default: `false`."},
		},
	}
}

func (a *powerAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	m, ok := load[powerModel](ctx, req.Config, &resp.Diagnostics)
	if !ok {
		return
	}
	if r, ok := a.request(ctx, m.Node, resp); ok {
		outcome, err := a.session.site.Power(ctx, r, lifecycle.PowerOrder(m.State.ValueString()), m.Force.ValueBool())
		report(&resp.Diagnostics, "power "+m.State.ValueString(), r.Node, outcome.Warnings, err)
	}
}

type reprovisionAction struct{ nodeAction }

func (a *reprovisionAction) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_reprovision"
}

func (a *reprovisionAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Drains a node and gives it a fresh OS, as a taint does, and shows each step. It changes nothing in state, and so cannot help a node that has lost its persistent partition.",
		Attributes:          map[string]schema.Attribute{"node": nodeAttribute()},
	}
}

func (a *reprovisionAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	var node types.Dynamic
	if resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("node"), &node)...); resp.Diagnostics.HasError() {
		return
	}
	if r, ok := a.request(ctx, node, resp); ok {
		outcome, err := a.session.site.Reprovision(ctx, r)
		report(&resp.Diagnostics, "reprovision", r.Node, outcome.Warnings, err)
	}
}
