package provider

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
)

// inTurn returns, for each attribute, a layer that makes it alone unknown.
func inTurn(values attrs) []attrs {
	var layers []attrs
	for _, name := range slices.Sorted(maps.Keys(values)) {
		layers = append(layers, attrs{name: later(values[name])})
	}
	return layers
}

func TestAnyAttributeMayBeUnknown(t *testing.T) {
	var blocks, created []string

	clusterLayers := append(inTurn(attrs{
		"name": `"lab"`, "endpoint": `"k8s.example.com"`, "controller_addresses": `["192.0.2.1"]`, "kubernetes_version": `"1.34.3"`,
		"os_version": `"4593.2.5"`, "os_channel": `"beta"`, "os_signing_key": "null", "ssh_authorized_keys": `["` + publicKey + `"]`,
		"pod_cidr": `"10.8.0.0/16"`, "service_cidr": "null", "kube_proxy": "false", "max_unavailable": "2", "ca_bundle": "null",
		"kubeadm_patches": `["kind: KubeletConfiguration\nmaxPods: 50"]`, "mirrors": `{ os = "http://mirror.example.com" }`, "ntp_servers": `["192.0.2.200"]`,
		"pools": `{ a = { node_labels = { a = "b" } } }`, "puppet": "null", "snapshot_interval": `"1h"`, "snapshots_kept": "0", "restore_from": "null", "virtual_ip": `"192.0.2.100"`, "extensions": `{ tailscale = "1.80.0" }`,
	}),
		attrs{"pools": `{ a = { kubelet_config = ` + later(`"maxPods: 9"`) + `, files = { "/etc/a" = { content = ` + later(`"a"`) + ` } } } }`},
		attrs{"pools": `{ a = { extensions = { a = ` + later(`"1"`) + ` } } }`},
		attrs{"extensions": `{ puppet = "8" }`, "puppet": `{ repository = "https://example.com/a", tag = ` + later(`"v1"`) + ` }`},
		attrs{"health_checks": later(`[{ api_version = "v1", kind = "Node", condition = "Ready" }]`)},
		attrs{"health_checks": `[` + later(`{ api_version = "v1", kind = "Node", condition = "Ready" }`) + `]`},
		attrs{"health_checks": `[{ api_version = "v1", kind = ` + later(`"Pod"`) + `, field = ".a", values = ` + later(`["a"]`) + ` }]`},
		attrs{"health_checks": `[{ api_version = "v1", kind = "Pod", condition = ` + later(`"Ready"`) + `, field = ` + later("null") + `, timeout = ` + later(`"1h"`) + ` }]`},
		attrs{"controller_addresses": `["192.0.2.1", ` + later(`"192.0.2.100"`) + `]`},
		attrs{"mirrors": `{ extensions = ` + later(`"http://mirror.example.com"`) + ` }`},
		attrs{"mirrors": `{ registries = { "docker.io" = ` + later(`"http://mirror.example.com"`) + ` } }`},
	)
	for i, layer := range clusterLayers {
		blocks, created = append(blocks, namedCluster(fmt.Sprint("c", i), layer)), append(created, "create lab")
	}

	var nodeLayers []attrs
	for _, name := range slices.Sorted(maps.Keys(machine(0))) {
		nodeLayers = append(nodeLayers, attrs{name: later(machine(len(nodeLayers) + 2)[name])})
	}
	nodeLayers = append(nodeLayers, inTurn(attrs{
		"persist_disk": `"/dev/sdb"`, "allow_wipe": "true", "abandon_cluster": `"0123"`, "os_version": `"4593.2.6"`, "architecture": "null",
		"kernel_args": `["quiet"]`, "ignition_snippets": "[" + snippet + "]", "files": `{ "/etc/a" = { content = "a" } }`,
		"static_pods": "{ web = " + staticPod + " }", "secret_files_wo": `{ "/etc/s" = "s" }`, "secret_files_wo_version": "2",
		"install_disk": `"/dev/sdc"`, "persist_size": `"9GiB"`, "persist_paths": `["/srv"]`, "network": `{ vlan = 7 }`,
		"volumes": `{ a = { path = "/data", model = "a" } }`, "extensions": `{ a = "1" }`,
		"pool": "null", "kubelet_config": `"maxPods: 9"`, "startup_taints": `["s:NoSchedule"]`, "puppet_values": `"a: 1"`,
		"node_labels": `{ a = "b" }`, "node_taints": `["a:NoSchedule"]`, "wait_for_ready": "true", "timeouts": `{ create = "1h" }`,
	})...)
	nodeLayers = append(nodeLayers,
		attrs{"bmc": `{ url = ` + later(`"203.0.113.1"`) + ` }`},
		attrs{"bmc": `{ url = "203.0.113.2", credentials = ` + later(`"default"`) + `, boot_mode = ` + later("null") + ` }`},
		attrs{"bmc": `{ url = "203.0.113.3", cipher_suite = ` + later("17") + `, expected_uuid = ` + later(`"00112233445566778899aabbccddeeff"`) + ` }`},
		attrs{"bmc": `{ url = "redfish://203.0.113.4", insecure = ` + later("true") + `, fingerprint = ` + later("null") + `, ca_bundle = ` + later("null") + ` }`},
		attrs{"files": `{ "/etc/a" = ` + later(`{ content = "a" }`) + `, "/etc/b" = { content = "b", mode = null } }`},
		attrs{"files": `{ "/etc/a" = { content = ` + later(`"a"`) + `, mode = ` + later(`"600"`) + ` } }`},
		attrs{"network": `{ mtu = ` + later("9000") + `, bond_mode = "lacp", bond_macs = [` + later(`"52:54:00:00:00:01"`) + `] }`},
		attrs{"kernel_args": `["quiet", ` + later(`"nosmt"`) + `]`},
		attrs{"node_labels": `{ a = ` + later(`"b"`) + ` }`, "node_taints": `["a:NoSchedule", ` + later(`"b:NoExecute"`) + `]`},
		attrs{"secret_files_wo": `{ "/etc/s" = ` + later(`"s"`) + ` }`, "timeouts": `{ delete = ` + later(`"1h"`) + ` }`},
	)
	for i, layer := range nodeLayers {
		blocks, created = append(blocks, worker(i+2, attrs{"secret_files_wo_version": "1"}, layer)), append(created, fmt.Sprint("provision n", i+2))
	}

	site := newRecorder()
	config := clusterBlock() + controller(attrs{"node_taints": later("null")}) + strings.Join(blocks, "")
	unitTest(t, site, resource.TestStep{
		Config: gate(1) + config,
		Check:  site.called(t, append(created, "create lab", "provision n1")...),
	}, resource.TestStep{
		// Each unknown turns out as before, so no machine may be touched.
		PreConfig: func() {
			site.change(func() { site.observations["n2"] = plan.Report{Status: plan.Unreachable} })
		},
		Config: gate(2) + config,
		Check:  resource.ComposeAggregateTestCheckFunc(site.called(t), resource.TestCheckResourceAttr("liveboot_worker.n2", "status", "unreachable")),
	})
}

func TestProviderSettingsMayBeUnknown(t *testing.T) {
	w := newWorkspace(t, "terraform")
	resources := clusterBlock() + worker(2, attrs{"bmc": `{ url = "198.51.100.2", credentials = "rack" }`})
	w.configure(gate(1), resources, block(`provider "liveboot"`, attrs{
		"ssh": later("{ agent = false }"), "bmc_credentials": later(`{ rack = { username = "u", password = "p" } }`), "boot_server": later("{ external = true }"),
		"force_removal": later("true"),
	}))
	w.apply()
	w.expect("create lab", "provision n2")

	w.site.change(func() {
		w.site.observations["n2"] = plan.Report{Status: plan.Drifted, Drift: []string{"unseen"}}
	})
	w.configure(gate(2), resources, block(`ephemeral "liveboot_kubeconfig" "admin"`, attrs{"cluster": "liveboot_cluster.main.spec"}),
		block(`provider "liveboot"`, attrs{
			"bmc_credentials": `{ rack = { username = "u", password = ` + later(`"p"`) + ` }, spare = ` + later(`{ username = "u", password = "p" }`) + ` }`, "boot_server": "{ external = " + later("true") + " }",
			"ssh": `{ port = ` + later("22") + `, bastion = { host = ` + later(`"192.0.2.9"`) + `, user = "jump", host_key = ` + later(`"`+publicKey+`"`) + ` } }`,
		}))
	w.apply().lacks("liveboot_worker.n2 will be")
	w.expect()
}

func TestUnknownsThatTurnOutDifferently(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(gate(1), clusterBlock(), worker(2), worker(3), worker(4))
	w.apply()
	w.expect("create lab", "provision n2", "provision n3", "provision n4")

	w.configure(gate(2), clusterBlock(),
		worker(2, attrs{"kernel_args": later(`["quiet"]`)}),
		worker(3, attrs{"name": later(`"other"`)}),
		worker(4, attrs{"mac": later(`"52:54:00:00:00:44"`)}))
	w.fail("apply", "-auto-approve").has("This update may reboot worker n2", "Cannot change name of worker n3").lacks("n4 must be replaced")
	w.expect("update n2")
}
