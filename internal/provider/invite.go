package provider

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/cluster"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const defaultInviteTimeout = "10m"

// inviteModel is what the join token and the bootstrap data both take.
type inviteModel struct {
	Cluster  types.String `tfsdk:"cluster"`
	Lifetime types.String `tfsdk:"lifetime"`
	Timeout  types.String `tfsdk:"timeout"`
}

type inviteOrder struct {
	cluster           spec.Cluster
	lifetime, timeout time.Duration
}

func inviteAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"cluster":  schema.StringAttribute{Required: true, MarkdownDescription: aboutCluster},
		"lifetime": schema.StringAttribute{Optional: true, MarkdownDescription: "How long the token lasts, from `10s` to `24h`. Default: `" + spec.DefaultTokenLifetime + "`."},
		"timeout":  schema.StringAttribute{Optional: true, MarkdownDescription: "How long to wait for the control plane to answer. Default: `" + defaultInviteTimeout + "`."},
	}
}

func decodeInvite(d *decoder, m inviteModel) (o inviteOrder) {
	required(d, path.Root("cluster"), m.Cluster, spec.DecodeCluster, &o.cluster)
	required(d, path.Root("lifetime"), orDefault(m.Lifetime, spec.DefaultTokenLifetime), spec.ParseLifetime, &o.lifetime)
	required(d, path.Root("timeout"), orDefault(m.Timeout, defaultInviteTimeout), spec.ParseTimeout, &o.timeout)
	return o
}

func (s *session) invite(ctx context.Context, o inviteOrder, role spec.Role, diags *diag.Diagnostics) (cluster.Invitation, bool) {
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	invitation, err := s.site.Invite(ctx, o.cluster, role, o.lifetime)
	warnOfCluster(diags, o.cluster, invitation.Warnings)
	if err != nil {
		diags.AddError("Cannot make a token for cluster "+o.cluster.Name, err.Error())
	}
	return invitation, err == nil
}

func warnOfCluster(diags *diag.Diagnostics, c spec.Cluster, warnings []notice.Warning) {
	warn(diags, "Cluster "+c.Name, warnings)
}
