package provider

import (
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

func TestAllBadInputIsReportedAtOnce(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(gate(1),
		clusterBlock(attrs{
			"name": `"no spaces"`, "endpoint": `"http://k8s"`, "controller_addresses": `["192.0.2.1", "192.0.2.300", null, ` + later(`"a"`) + `]`,
			"kubernetes_version": `"1.20.0"`, "os_version": `"current"`, "os_channel": `"edge"`, "os_signing_key": `"x"`, "ssh_authorized_keys": "[]",
			"pod_cidr": `"10.96.0.0/16"`, "max_unavailable": "0", "kubeadm_patches": `["kind: Pod"]`, "ca_bundle": `"x"`, "ntp_servers": `["a b"]`,
			"extensions": `{ kubernetes = "1.0", tool = "latest" }`,
			"mirrors":    `{ os = "ftp://a", extensions = "b", registries = { "docker.io" = "http://a", "Docker.IO" = "http://b", "quay.io" = null } }`,
		}),
		worker(2, attrs{
			"cluster": `"lab"`, "name": `"-"`, "mac": `"52:54"`, "address": `"a/24"`, "persist_disk": `"sda"`, "abandon_cluster": `"?"`,
			"bmc": `{ url = "ftp://a", boot_mode = "fast" }`, "os_version": `"1"`, "architecture": `"mips"`, "kernel_args": `["a", "b c"]`,
			"ignition_snippets": `["{}"]`, "files": `{ "relative" = { content = "" }, "/etc/a" = { content = "", mode = "999" }, "/etc/b" = null, "/etc/c" = {} }`,
			"install_disk": `"sdb"`, "persist_size": `"10"`, "persist_paths": `["/opt/bin"]`,
			"network":     `{ cidr = "a", gateway = "b", dns_servers = ["c"], vlan = 0, mtu = 9, bond_macs = ["d"], bond_mode = "e" }`,
			"static_pods": `{ web = "kind: Job" }`, "secret_files_wo": `{ "/usr/s" = "s" }`,
			"node_labels": `{ "a b" = ` + later(`"c"`) + ` }`, "node_taints": `["a"]`, "timeouts": `{ create = "-1m", delete = "soon" }`,
		}),
		worker(5, attrs{"network": `{ cidr = "192.0.2.6/24", bond_netboot_port = false }`}),
		worker(6, attrs{"network": `{ bond_macs = ["52:54:00:ab:cd:06"], bond_netboot_port = false }`}),
		worker(3, attrs{"files": `{ "/etc/a" = { content = "" } }`, "secret_files_wo": `{ "/etc/a/b" = "s" }`, "secret_files_wo_version": "0"}),
		block(`data "liveboot_ignition" "n4"`, machine(4), attrs{"bmc": "", "role": `"master"`}),
	)
	// Terraform does not look at what depends on an invalid resource.
	w.write("main.tf", strings.ReplaceAll(w.read("main.tf"), "liveboot_cluster.main.spec", "terraform_data.gate.id"))
	out := w.fail("validate").has("make them agree", "bond_netboot_port needs a bond", "lists the netboot port", "needs a version", "0 is not a version", "needs it to be a directory", `"soon"`)
	for _, p := range []string{
		"name", "endpoint", "controller_addresses[1]", "controller_addresses[2]", "kubernetes_version", "os_version", "os_channel", "os_signing_key",
		"ssh_authorized_keys", "service_cidr", "max_unavailable", "kubeadm_patches[0]", "ca_bundle", "ntp_servers[0]",
		"mirrors.os", "mirrors.extensions", `mirrors.registries["docker.io"]`, `mirrors.registries["quay.io"]`,
		"cluster", "mac", "address", "persist_disk", "abandon_cluster", "bmc.url", "bmc.boot_mode", "architecture", "kernel_args[1]", "ignition_snippets[0]",
		`files["relative"]`, `files["/etc/a"].mode`, `files["/etc/b"]`, `files["/etc/c"].content`, `static_pods["web"]`, `secret_files_wo["/usr/s"]`,
		`node_labels["a b"]`, "node_taints", "timeouts.create", "role",
		`extensions["kubernetes"]`, `extensions["tool"]`, "install_disk", "persist_size", "persist_paths", "network.cidr", "network.gateway",
		"network.dns_servers[0]", "network.vlan", "network.mtu", "network.bond_macs", "network.bond_mode",
	} {
		out.has("Invalid " + p + " with ")
	}
	out.lacks("controller_addresses[0]", "controller_addresses[3]", "kernel_args[0]")
}

func TestAnAddressMustFitTheCluster(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock())
	w.apply()
	w.configure(clusterBlock(), controller(attrs{"address": `"192.0.2.9"`}), worker(2, attrs{"address": `"192.0.2.1"`}),
		worker(3, attrs{"address": `"10.244.0.3"`, "abandon_cluster": "liveboot_cluster.main.id"}))
	w.fail("plan").has("192.0.2.9 is not among", "cannot be a worker's", "inside pod_cidr", "the node's own cluster")
}

func TestEveryAttributeIsDescribed(t *testing.T) {
	schemas, err := providerserver.NewProtocol6(newRecorder().provider())().GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil || len(schemas.Diagnostics) > 0 {
		t.Fatal(err, schemas.Diagnostics)
	}
	var walk func(prefix string, attributes []*tfprotov6.SchemaAttribute)
	walk = func(prefix string, attributes []*tfprotov6.SchemaAttribute) {
		for _, a := range attributes {
			if !strings.HasSuffix(a.Description, ".") || strings.Contains(a.Description, "%!") {
				t.Errorf("%s.%s has the description %q", prefix, a.Name, a.Description)
			}
			if a.NestedType != nil {
				walk(prefix+"."+a.Name, a.NestedType.Attributes)
			}
		}
	}
	walk("provider", schemas.Provider.Block.Attributes)
	for _, kind := range []map[string]*tfprotov6.Schema{schemas.ResourceSchemas, schemas.DataSourceSchemas, schemas.EphemeralResourceSchemas} {
		for name, schema := range kind {
			walk(name, schema.Block.Attributes)
		}
	}
}
