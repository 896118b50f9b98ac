package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

type puppetModel struct {
	Repository types.String `tfsdk:"repository"`
	Tag        types.String `tfsdk:"tag"`
	Manifest   types.String `tfsdk:"manifest"`
	Enforce    types.Bool   `tfsdk:"enforce"`
	Interval   types.String `tfsdk:"interval"`
	Values     types.String `tfsdk:"values"`
}

func puppetSchema() schema.Attribute {
	return schema.SingleNestedAttribute{
		Optional:            true,
		MarkdownDescription: "Masterless Puppet on every node. Flatcar needs `puppet` among the `extensions` for it. Default: none.",
		Attributes: map[string]schema.Attribute{
			"repository": schema.StringAttribute{Required: true, MarkdownDescription: "The URL of a git repository that the nodes can reach, with no password in it."},
			"tag":        schema.StringAttribute{Required: true, MarkdownDescription: "The git tag to apply."},
			"manifest":   withDefault(spec.DefaultPuppetManifest, "The file or directory to apply, within the repository."),
			"enforce":    flagWithDefault(false, "Whether Puppet changes anything, rather than only report what it would."),
			"interval":   withDefault(spec.DefaultPuppetInterval, "The average time between runs, in whole minutes or hours."),
			"values": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "The top layer of Hiera, as a mapping in YAML or JSON, such as `yamlencode` gives. [Unquoted values](../guides/puppet.md#values-and-facts) are read as Puppet reads them. It is stored in state. Default: none.",
			},
		},
	}
}

func decodePuppet(ctx context.Context, d *decoder, v types.Object, c *spec.Cluster) {
	if v.IsNull() {
		c.Puppet = spec.Puppet{}
		return
	}
	p := path.Root("puppet")
	m, known := object[puppetModel](ctx, d, p, v)
	if !known {
		return
	}
	required(d, p.AtName("repository"), m.Repository, spec.ParseGitRepository, &c.Puppet.Repository)
	required(d, p.AtName("tag"), m.Tag, spec.ParseGitTag, &c.Puppet.Tag)
	required(d, p.AtName("manifest"), orDefault(m.Manifest, spec.DefaultPuppetManifest), spec.ParsePuppetManifest, &c.Puppet.Manifest)
	d.flag(p.AtName("enforce"), m.Enforce, false, &c.Puppet.Enforce)
	required(d, p.AtName("interval"), orDefault(m.Interval, spec.DefaultPuppetInterval), spec.ParseInterval, &c.Puppet.Interval)
	// An empty mapping is stored for a text with no values, which is no edit.
	if c.Puppet.Values != "{}" || !unset(m.Values) {
		optional(d, p.AtName("values"), m.Values, spec.ParseHieraValues, &c.Puppet.Values)
	}
	if d.has("extensions") && c.Extensions[spec.PuppetExtension] == "" {
		d.check(p, errors.New("Flatcar has no Puppet of its own; build the extension as the Puppet guide says, and add puppet to extensions")) //nolint:staticcheck // it begins with a name
	}
}

func encodePuppet(e encoder, p spec.Puppet) {
	if p != (spec.Puppet{}) {
		set(e, "puppet", puppetModel{
			Repository: types.StringValue(p.Repository), Tag: types.StringValue(p.Tag), Manifest: types.StringValue(p.Manifest),
			Enforce: types.BoolValue(p.Enforce), Interval: types.StringValue(p.Interval), Values: types.StringPointerValue(orNull(p.Values)),
		})
	}
}
