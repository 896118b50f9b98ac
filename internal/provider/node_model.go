package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/lifecycle"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

var defaultFileMode = fmt.Sprintf("%04o", uint32(spec.DefaultFileMode))

type nodeModel struct {
	bootModel
	BMC            types.Object   `tfsdk:"bmc"`
	PersistSize    types.String   `tfsdk:"persist_size"`
	AllowWipe      types.Bool     `tfsdk:"allow_wipe"`
	AbandonCluster types.String   `tfsdk:"abandon_cluster"`
	Files          types.Map      `tfsdk:"files"`
	StaticPods     types.Map      `tfsdk:"static_pods"`
	SecretFiles    types.Map      `tfsdk:"secret_files_wo"`
	SecretsVersion types.Int64    `tfsdk:"secret_files_wo_version"`
	Labels         types.Map      `tfsdk:"node_labels"`
	Taints         types.Set      `tfsdk:"node_taints"`
	WaitForReady   types.Bool     `tfsdk:"wait_for_ready"`
	Timeouts       timeouts.Value `tfsdk:"timeouts"`

	ID                 types.String `tfsdk:"id"`
	Generation         types.String `tfsdk:"generation"`
	Ignition           types.String `tfsdk:"ignition"`
	HostKey            types.String `tfsdk:"ssh_host_key"`
	Disk               types.String `tfsdk:"disk"`
	CertificatesExpire types.String `tfsdk:"certificates_expire"`
	Status             types.String `tfsdk:"status"`
	Drift              types.List   `tfsdk:"drift"`
}

type fileModel struct {
	Content types.String `tfsdk:"content"`
	Mode    types.String `tfsdk:"mode"`
}

func (m nodeModel) facts() lifecycle.Facts {
	return lifecycle.Facts{Generation: m.Generation.ValueString(), HostKey: m.HostKey.ValueString(), Disk: m.Disk.ValueString()}
}

func (m *nodeModel) setFacts(f lifecycle.Facts) {
	m.Generation, m.HostKey, m.Disk = types.StringValue(f.Generation), types.StringValue(f.HostKey), types.StringValue(f.Disk)
}

func (m *nodeModel) setStatus(status lifecycle.Status, drift ...string) {
	elements := make([]attr.Value, len(drift))
	for i, difference := range drift {
		elements[i] = types.StringValue(difference)
	}
	m.Status, m.Drift = types.StringValue(string(status)), types.ListValueMust(types.StringType, elements)
}

// setExpiry keeps what was known before, if nothing is now.
func (m *nodeModel) setExpiry(at time.Time) {
	switch {
	case !at.IsZero():
		m.CertificatesExpire = types.StringValue(at.UTC().Format(time.RFC3339))
	case m.CertificatesExpire.IsUnknown():
		m.CertificatesExpire = types.StringNull()
	}
}

func (m nodeModel) drifted() bool { return len(m.Drift.Elements()) > 0 }

// node decodes what the user declares, but for the secret files.
func (d *decoder) node(ctx context.Context, m nodeModel, n *lifecycle.Node) {
	d.boot(ctx, m.bootModel, &n.Cluster, &n.Node)
	d.bmc(ctx, m.BMC, &n.BMC)
	optional(d, path.Root("persist_size"), m.PersistSize, spec.ParsePersistSize, &n.PersistBytes)
	d.flag(path.Root("allow_wipe"), m.AllowWipe, false, &n.Consent.AllowWipe)
	optional(d, path.Root("abandon_cluster"), m.AbandonCluster, spec.ParseClusterID, &n.Consent.AbandonCluster)
	d.files(ctx, m.Files, &n.Files)
	dictionary(d, path.Root("static_pods"), m.StaticPods, spec.ParseStaticPodName, spec.ParseStaticPod, &n.StaticPods)
	if d.known(path.Root("secret_files_wo_version"), m.SecretsVersion) {
		n.SecretsVersion = m.SecretsVersion.ValueInt64()
	}
	d.labels(m.Labels, &n.Labels)
	sequence(d, path.Root("node_taints"), m.Taints, spec.ParseTaint, spec.ParseTaints, &n.Taints)
	d.flag(path.Root("wait_for_ready"), m.WaitForReady, false, &n.WaitForReady)
}

func (d *decoder) labels(v types.Map, into *map[string]string) {
	p := path.Root("node_labels")
	dictionary(d, p, v, verbatim, verbatim, into)
	for key, value := range entries[types.String](d, p, v) {
		// An unknown value reads as empty, which is valid, so its key is still checked.
		d.check(p.AtMapKey(key), spec.CheckLabel(key, value.ValueString()))
	}
	d.check(p, spec.CheckCount("labels", len(v.Elements()), spec.MaxLabels))
}

func parseContent(s string) (string, error) { return s, spec.CheckFileContent(s) }

func (d *decoder) files(ctx context.Context, v types.Map, into *[]spec.File) {
	root := path.Root("files")
	var files []spec.File
	for spelling, element := range entries[types.Object](d, root, v) {
		p := root.AtMapKey(spelling)
		var f spec.File
		required(d, p, types.StringValue(spelling), spec.ParseFilePath, &f.Path)
		if d.element(p, element) {
			m, _ := object[fileModel](ctx, d, p, element)
			member(d, p.AtName("content"), m.Content, parseContent, &f.Content)
			required(d, p.AtName("mode"), orDefault(m.Mode, defaultFileMode), spec.ParseFileMode, &f.Mode)
		}
		files = append(files, f)
	}
	if d.has("files") {
		spec.SortFiles(files)
		*into = files
	}
}

// secrets decodes the secret files, which only a configuration holds.
func (d *decoder) secrets(config nodeModel) []spec.File {
	var contents map[string]string
	dictionary(d, path.Root("secret_files_wo"), config.SecretFiles, spec.ParseFilePath, parseContent, &contents)
	var files []spec.File
	for p, content := range contents {
		files = append(files, spec.File{Path: p, Content: content, Mode: spec.DefaultSecretFileMode})
	}
	spec.SortFiles(files)
	return files
}

// checkNode holds the rules for a new declaration. They do not apply to state,
// so that a stricter release can still read and destroy what an older one made.
func (d *decoder) checkNode(config nodeModel, n lifecycle.Node) {
	d.checkAddress(n.Cluster, n.Node)
	if d.has("cluster") && n.Consent.AbandonCluster == n.Cluster.ID {
		d.check(path.Root("abandon_cluster"), errors.New("this is the id of the node's own cluster; give the id of the earlier cluster, or remove the attribute"))
	}

	secrets := d.secrets(config)
	switch p, version := path.Root("secret_files_wo_version"), config.SecretsVersion; {
	case version.IsNull() && len(config.SecretFiles.Elements()) > 0:
		d.check(p, errors.New("secret_files_wo needs a version, since Terraform cannot see the files change; set it to 1, and raise it with each change"))
	case !version.IsNull() && !version.IsUnknown() && version.ValueInt64() < 1:
		d.check(p, fmt.Errorf("%d is not a version; use 1 or more", version.ValueInt64()))
	}
	switch err := n.CheckFiles(secrets); {
	case len(n.Files) > 0:
		d.check(path.Root("files"), err)
	case len(n.StaticPods) > 0:
		d.check(path.Root("static_pods"), err)
	default:
		d.check(path.Root("secret_files_wo"), err)
	}

	for operation, v := range config.Timeouts.Attributes() {
		text, _ := v.(types.String)
		if limit, err := time.ParseDuration(text.ValueString()); err == nil && limit <= 0 {
			d.check(path.Root("timeouts").AtName(operation), fmt.Errorf("nothing can be done in %s; give a positive duration, like 45m", limit))
		}
	}
}
