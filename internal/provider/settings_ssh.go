package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

// sshLoginModel is what a login to the nodes and one to the bastion both have.
type sshLoginModel struct {
	PrivateKey  types.String `tfsdk:"private_key"`
	Passphrase  types.String `tfsdk:"passphrase"`
	Certificate types.String `tfsdk:"certificate"`
	Port        types.Int64  `tfsdk:"port"`
}

type sshModel struct {
	sshLoginModel
	Agent      types.Bool   `tfsdk:"agent"`
	ImportUser types.String `tfsdk:"import_user"`
	Bastion    types.Object `tfsdk:"bastion"`
}

type bastionModel struct {
	sshLoginModel
	Host    types.String `tfsdk:"host"`
	User    types.String `tfsdk:"user"`
	HostKey types.String `tfsdk:"host_key"`
}

func sshSchema() schema.SingleNestedAttribute {
	bastion := sshLoginAttributes("Default: the nodes' key.")
	bastion["host"] = schema.StringAttribute{Required: true, MarkdownDescription: "Its DNS name or IP address."}
	bastion["user"] = schema.StringAttribute{Required: true, MarkdownDescription: "A user who may forward TCP connections. It needs no shell."}
	bastion["host_key"] = schema.StringAttribute{
		Required:            true,
		MarkdownDescription: "Its host key: lines of a `.pub` file, of `known_hosts` (`@cert-authority` too) or from `ssh-keyscan`, or a `SHA256:` fingerprint.",
	}

	attributes := sshLoginAttributes("Default: none.")
	attributes["import_user"] = schema.StringAttribute{
		Optional:            true,
		MarkdownDescription: "A user to try where `core` is refused, for machines that liveboot did not build. It needs sudo without a password. Default: none.",
	}
	attributes["agent"] = schema.BoolAttribute{
		Optional:            true,
		MarkdownDescription: "Whether to use the keys of the agent at `SSH_AUTH_SOCK`. Default: `true`.",
	}
	attributes["bastion"] = schema.SingleNestedAttribute{
		Optional:            true,
		MarkdownDescription: "A host through which to reach the nodes, Kubernetes, etcd, Redfish and a standing boot server. IPMI cannot pass through it. Default: none.",
		Attributes:          bastion,
	}
	return schema.SingleNestedAttribute{
		Optional:            true,
		MarkdownDescription: "How to log in to nodes, as the user `core`. One of the keys must be in the cluster's `ssh_authorized_keys`. Default: the SSH agent alone.",
		Attributes:          attributes,
	}
}

func sshLoginAttributes(defaultKey string) map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"private_key": schema.StringAttribute{
			Optional: true, Sensitive: true,
			MarkdownDescription: "The content of a private key file, in OpenSSH or PEM format. " + defaultKey,
		},
		"passphrase": schema.StringAttribute{
			Optional: true, Sensitive: true,
			MarkdownDescription: "The passphrase of an encrypted `private_key`. A final newline is dropped. Default: none.",
		},
		"certificate": schema.StringAttribute{
			Optional:            true,
			MarkdownDescription: "The content of a `-cert.pub` file, for `private_key` or for a key in the agent. Default: none.",
		},
		"port": schema.Int64Attribute{
			Optional: true, Validators: isPort,
			MarkdownDescription: "The port that sshd listens on. Default: `22`.",
		},
	}
}

func decodeSSH(ctx context.Context, d *decoder, v types.Object, getenv func(string) string) (c sshconn.Config) {
	p := path.Root("ssh")
	m, _ := object[sshModel](ctx, d, p, v)
	c.PrivateKey, c.Passphrase, c.Certificate, c.Port = decodeSSHLogin(d, p, m.sshLoginModel)
	optional(d, p.AtName("import_user"), m.ImportUser, trimmed, &c.FallbackUser)
	var agent bool
	d.flag(p.AtName("agent"), m.Agent, true, &agent)
	if agent {
		c.AgentSocket = getenv("SSH_AUTH_SOCK")
	}
	if !m.Bastion.IsNull() {
		c.Bastion = decodeBastion(ctx, d, p.AtName("bastion"), m.Bastion)
	}
	return c
}

func decodeBastion(ctx context.Context, d *decoder, p path.Path, v types.Object) *sshconn.Bastion {
	m, known := object[bastionModel](ctx, d, p, v)
	if !known {
		return nil
	}
	var b sshconn.Bastion
	required(d, p.AtName("host"), m.Host, trimmed, &b.Host)
	required(d, p.AtName("user"), m.User, trimmed, &b.User)
	required(d, p.AtName("host_key"), m.HostKey, verbatim, &b.HostKey)
	b.PrivateKey, b.Passphrase, b.Certificate, b.Port = decodeSSHLogin(d, p, m.sshLoginModel)
	return &b
}

func decodeSSHLogin(d *decoder, p path.Path, m sshLoginModel) (key, passphrase, certificate string, port int) {
	keyKnown := optional(d, p.AtName("private_key"), m.PrivateKey, verbatim, &key)
	optional(d, p.AtName("passphrase"), m.Passphrase, oneLine, &passphrase)
	if keyKnown && key == "" && passphrase != "" {
		d.check(p.AtName("passphrase"), errors.New("there is no private_key for it to unlock; set that too, or remove the passphrase"))
	}
	optional(d, p.AtName("certificate"), m.Certificate, verbatim, &certificate)
	d.known(p.AtName("port"), m.Port)
	return key, passphrase, certificate, int(m.Port.ValueInt64())
}
