package provider

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/manifests"
	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

type manifestsModel struct {
	Cluster       types.String `tfsdk:"cluster"`
	Name          types.String `tfsdk:"name"`
	Manifests     types.List   `tfsdk:"manifests"`
	Secrets       types.List   `tfsdk:"secret_manifests_wo"`
	SecretVersion types.Int64  `tfsdk:"secret_manifests_wo_version"`
	Namespace     types.String `tfsdk:"namespace"`
	WaitForReady  types.Bool   `tfsdk:"wait_for_ready"`
	WaitForNodes  types.Bool   `tfsdk:"wait_for_nodes"`
	AllowDelete   types.Set    `tfsdk:"allow_delete"`
	KeepOnDestroy types.Bool   `tfsdk:"keep_on_destroy"`
	Timeouts      types.Object `tfsdk:"timeouts"`
	Generation    types.String `tfsdk:"generation"`
	Status        types.String `tfsdk:"status"`
	Drift         types.List   `tfsdk:"drift"`
}

func (m *manifestsModel) setStatus(status plan.Status, drift ...string) {
	var lines []attr.Value
	for _, line := range drift {
		lines = append(lines, types.StringValue(line))
	}
	m.Status, m.Drift = types.StringValue(string(status)), types.ListValueMust(types.StringType, lines)
}

func (m *manifestsModel) limits(ctx context.Context, d *decoder) timeouts {
	return decodeTimeoutsOver(ctx, d, m.Timeouts, timeouts{manifestsTimeout, manifestsTimeout, manifestsTimeout})
}

// decodeManifests returns what is known of a set, and the Helm hooks that are no part of it.
func decodeManifests(d *decoder, m manifestsModel) (manifests.Set, []manifests.Ref) {
	set := manifests.Set{
		Generation: m.Generation.ValueString(), SecretVersion: int(m.SecretVersion.ValueInt64()),
		WaitForReady: m.WaitForReady.ValueBool(), WaitForNodes: m.WaitForNodes.ValueBool(), KeepOnDestroy: m.KeepOnDestroy.ValueBool(),
	}
	// It takes a cluster as it is, since it changes no node.
	newReader(d.diags).clusterSpec(path.Root("cluster"), m.Cluster, &set.Cluster)
	required(d, path.Root("name"), m.Name, spec.ParseName, &set.Name)
	sequence(d, path.Root("allow_delete"), m.AllowDelete, manifests.ParseGuardedKind, func(texts []string) (kinds []string, _ error) {
		for _, text := range texts {
			kind, _ := manifests.ParseGuardedKind(text)
			kinds = append(kinds, kind)
		}
		return kinds, nil
	}, &set.AllowDelete)

	var reader manifests.Reader
	if !required(d, path.Root("namespace"), orDefault(m.Namespace, defaultNamespace), manifests.ParseNamespace, &reader.Namespace) {
		return set, nil
	}
	edition := sha256.New()
	fmt.Fprintln(edition, reader.Namespace, set.SecretVersion)
	readTexts(d, "manifests", m.Manifests, func(text string) error {
		fmt.Fprintln(edition, len(text), text)
		return reader.Read(text, false)
	})
	readTexts(d, "secret_manifests_wo", m.Secrets, func(text string) error { return reader.Read(text, true) })
	set.Objects, set.Edition = reader.Objects, hex.EncodeToString(edition.Sum(nil))
	return set, reader.Hooks
}

// readTexts puts no problem against the attribute, since Terraform would print its source, which may hold a secret.
func readTexts(d *decoder, name string, texts types.List, read func(string) error) {
	p := path.Root(name)
	if !d.known(p, texts) {
		return
	}
	for i, element := range texts.Elements() {
		text, ok := element.(types.String)
		if !ok || text.IsNull() || !d.known(p, text) {
			continue
		}
		if err := read(text.ValueString()); err != nil && !d.accepts {
			d.invalid[name] = true
			d.diags.AddError("Invalid "+p.AtListIndex(i).String(), err.Error())
			return
		}
	}
}

func checkManifestsConfig(d *decoder, config manifestsModel) {
	if config.Manifests.IsNull() && config.Secrets.IsNull() {
		d.check(path.Root("manifests"), errors.New("give manifests, secret_manifests_wo or both; to prune every object, set manifests = []"))
	}
	switch p, version := path.Root("secret_manifests_wo_version"), config.SecretVersion; {
	case version.IsNull() && slices.ContainsFunc(config.Secrets.Elements(), hasText):
		d.check(p, errors.New("secret_manifests_wo needs a version, since Terraform cannot see it change; set it to 1, and raise it with each change"))
	case !version.IsNull() && !version.IsUnknown() && version.ValueInt64() < 1:
		d.check(p, fmt.Errorf("%d is not a version; use 1 or more", version.ValueInt64()))
	}
}

func hasText(v attr.Value) bool {
	text, ok := v.(types.String)
	return ok && !unset(text)
}

func joinRefs(refs []manifests.Ref) string {
	var names []string
	for _, ref := range refs {
		names = append(names, ref.String())
	}
	return strings.Join(names, ", ")
}
