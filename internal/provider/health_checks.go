package provider

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

type healthCheckModel struct {
	APIVersion types.String `tfsdk:"api_version"`
	Kind       types.String `tfsdk:"kind"`
	Namespace  types.String `tfsdk:"namespace"`
	Name       types.String `tfsdk:"name"`
	Condition  types.String `tfsdk:"condition"`
	Field      types.String `tfsdk:"field"`
	Values     types.List   `tfsdk:"values"`
	StableFor  types.String `tfsdk:"stable_for"`
	Timeout    types.String `tfsdk:"timeout"`
}

func healthChecksSchema() schema.Attribute {
	// The framework would require, or put a default into, an object that is unknown.
	text := func(about string) schema.Attribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: about}
	}
	return schema.ListNestedAttribute{
		Optional: true,
		MarkdownDescription: fmt.Sprintf("Up to %d checks of Kubernetes objects, such as a storage cluster's health. "+
			"Before a run drains, reboots or removes a node that is in service, all must hold. Each has either `condition` or `field`. Default: none.", spec.MaxHealthChecks),
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"api_version": text("Required. The object's `apiVersion`, such as `ceph.rook.io/v1`."),
			"kind":        text("Required. The object's `kind`, such as `CephCluster`."),
			"namespace":   text("The object's namespace. Default: none."),
			"name":        text("The object's name. Default: every object of the kind must pass."),
			"condition":   text("The type of a condition that must be `True`, such as `Ready`. Default: none."),
			"field":       text("A JSONPath as kubectl takes it, such as `.status.ceph.health`, with or without braces or the leading dot. Default: none."),
			"values": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: fmt.Sprintf("From 1 to %d values of up to %d bytes, required with `field`. Any of them passes.", spec.MaxFieldValues, spec.MaxFieldValueBytes),
			},
			"stable_for": text("How long the check must have held, which may be `0s`. Default: `" + spec.DefaultStableFor + "`."),
			"timeout":    text("How long a run waits for the check, which must be longer than `stable_for`. Default: `" + spec.DefaultHealthTimeout + "`."),
		}},
	}
}

func decodeHealthChecks(ctx context.Context, d *decoder, v types.List, into *[]spec.HealthCheck) {
	root := path.Root("health_checks")
	if !d.known(root, v) {
		return
	}
	var checks []spec.HealthCheck
	for i, element := range v.Elements() {
		p := root.AtListIndex(i)
		if element, ok := element.(types.Object); ok && d.element(p, element) {
			m, _ := object[healthCheckModel](ctx, d, p, element)
			checks = append(checks, decodeHealthCheck(d, p, m))
		}
	}
	d.check(root, spec.CheckCount("health checks", len(v.Elements()), spec.MaxHealthChecks))
	if d.has("health_checks") {
		*into = checks
	}
}

func decodeHealthCheck(d *decoder, p path.Path, m healthCheckModel) (h spec.HealthCheck) {
	mandatory(d, p.AtName("api_version"), m.APIVersion, spec.ParseAPIVersion, &h.APIVersion)
	mandatory(d, p.AtName("kind"), m.Kind, spec.ParseKind, &h.Kind)
	optional(d, p.AtName("namespace"), m.Namespace, spec.ParseNamespace, &h.Namespace)
	optional(d, p.AtName("name"), m.Name, spec.ParseObjectName, &h.Name)
	variadic(d, p.AtName("values"), m.Values, spec.ParseFieldValues, &h.Values)
	decoded := []bool{
		optional(d, p.AtName("condition"), m.Condition, spec.ParseConditionType, &h.Condition),
		optional(d, p.AtName("field"), m.Field, spec.ParseField, &h.Field),
		!m.Values.IsUnknown() && (len(h.Values) > 0 || len(m.Values.Elements()) == 0),
		required(d, p.AtName("stable_for"), orDefault(m.StableFor, spec.DefaultStableFor), spec.ParseStableFor, &h.StableFor),
		required(d, p.AtName("timeout"), orDefault(m.Timeout, spec.DefaultHealthTimeout), spec.ParseTimeout, &h.Timeout),
	}
	if !slices.Contains(decoded, false) {
		d.check(p, h.Validate())
	}
	return h
}

func encodeHealthChecks(e encoder, checks []spec.HealthCheck) {
	type plain struct {
		APIVersion string   `tfsdk:"api_version"`
		Kind       string   `tfsdk:"kind"`
		Namespace  *string  `tfsdk:"namespace"`
		Name       *string  `tfsdk:"name"`
		Condition  *string  `tfsdk:"condition"`
		Field      *string  `tfsdk:"field"`
		Values     []string `tfsdk:"values"`
		StableFor  string   `tfsdk:"stable_for"`
		Timeout    string   `tfsdk:"timeout"`
	}
	var all []plain
	for _, h := range checks {
		all = append(all, plain{
			h.APIVersion, h.Kind, orNull(h.Namespace), orNull(h.Name), orNull(h.Condition), orNull(h.Field), h.Values, h.StableFor.String(), h.Timeout.String(),
		})
	}
	set(e, "health_checks", all)
}
