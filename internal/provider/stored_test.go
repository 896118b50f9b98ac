package provider

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// store makes the state what a laxer release could have left, by pairs of old and new text.
func (w *workspace) store(pairs ...string) {
	w.t.Helper()
	state := w.read("terraform.tfstate")
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(state, pairs[i]) {
			w.t.Fatalf("the state lacks %s", pairs[i])
		}
		state = strings.ReplaceAll(state, pairs[i], pairs[i+1])
	}
	w.write("terraform.tfstate", state)
}

func TestRefusedValuesInStateAreRefreshedAndDestroyedInTheirNormalForm(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock(attrs{"ntp_servers": `["ntp.example.com"]`}), controller(), sshWorker(attrs{"user": `"admin"`}), worker(2, attrs{
		"bmc": `{ url = "BMC.example.com", boot_mode = "legacy" }`, "kernel_args": `["quiet", "nosmt"]`, "persist_size": `"9GiB"`, "persist_paths": `["/srv/a/"]`,
		"files": `{ "/etc//motto" = { content = "a", mode = "0755" } }`, "node_labels": `{ rack = "a" }`, "node_taints": `["gpu:noschedule"]`,
		"static_pods": "{ web = " + staticPod + " }", "ignition_snippets": `[" ${` + snippet + `}"]`, "network": `{ mtu = 9000 }`,
	}))
	w.apply()
	w.expect("create lab", "provision n1", "provision n2", "provision rented")
	want := w.site.request("n2").Managed

	w.store(`"n2"`, `"N_2"`, "52:54:00:ab:cd:02", "53-54-00-AB-CD-02", `"192.0.2.2"`, `"Node_2.example.com."`, "BMC.example", "BMC_2.example", `"legacy"`, `"Fast"`,
		"nosmt", "root=a", "9GiB", "2GiB", "/srv/a/", "/opt/a/", "//motto", "//hostname", `"0755"`, `"4755"`, `"rack"`, `"a rack"`, "gpu:", "a gpu:",
		`\"Pod\"`, `\"Job\"`, "/etc/motd", "/usr/motd", "9000,", "900,", "ntp.example", "ntp_1.example", "1.34.3", "1.30.3", `"rented"`, `"Rented_1"`, `"admin"`, `"an admin"`)
	want.Name, want.MAC, want.Address, want.BMC = "n_2", "53:54:00:ab:cd:02", "node_2.example.com", &spec.BMC{URL: "ipmi://bmc_2.example.com:623", Credentials: "default", BootMode: "fast"}
	want.KernelArgs, want.PersistBytes, want.PersistPaths, want.Network.MTU = []string{"quiet", "root=a"}, 2<<30, []string{"/opt/a"}, 900
	want.Files, want.Labels = []spec.File{{Path: "/etc/hostname", Content: "a", Mode: 0o4755}}, map[string]string{"a rack": "a"}
	want.Taints = []spec.Taint{{Key: "a gpu", Effect: "NoSchedule"}}
	want.StaticPods["web"] = strings.Replace(want.StaticPods["web"], "Pod", "Job", 1)
	want.IgnitionSnippets[0] = strings.Replace(want.IgnitionSnippets[0], "/etc", "/usr", 1)
	want.Cluster.NTPServers, want.Cluster.KubernetesVersion = []string{"ntp_1.example.com"}, "1.30.3"

	w.site.change(func() {
		for _, name := range []string{"n1", "n_2", "rented_1"} {
			w.site.observations[name] = plan.Report{Status: plan.InSync, Warnings: []notice.Warning{{Title: "it is down", Detail: "looked at " + name}}}
		}
	})
	w.configure()
	w.apply().has("looked at n1", "looked at n_2", "looked at rented_1").lacks("Cannot refresh")
	w.expect("retire n1", "retire n_2", "retire rented_1", "delete lab")
	if diff := cmp.Diff(want, w.site.request("n_2").Managed, cmpopts.EquateComparable(want.Network.CIDR, want.Network.Gateway)); diff != "" {
		t.Errorf("the node (-want +got):\n%s", diff)
	}
	if host := w.site.request("rented_1"); host.MAC != spec.StandInMAC("rented_1", "203.0.113.9") || host.Host.User != "an admin" {
		t.Errorf("the host came as %s, with %+v", host.MAC, host.Host)
	}
}

func TestRefusedValuesInStateAreEditedAndActedOn(t *testing.T) {
	w := newWorkspace(t, "terraform")
	labels := attrs{"node_labels": `{ rack = "a" }`}
	settings := attrs{"extensions": `{ tool = "1.2.3", puppet = "8" }`, "puppet": `{ repository = "https://git.example.com/site", tag = "v1" }`}
	w.configure(clusterBlock(settings), controller(labels), worker(2, labels), sshWorker(labels),
		block(`data "liveboot_kubeconfig" "admin"`, attrs{"cluster": "liveboot_cluster.main.spec"}),
		`action "liveboot_puppet" "n2" {`+"\n"+block("config", attrs{"node": "liveboot_worker.n2"})+"}\n")
	w.apply()
	w.expect("create lab", "provision n1", "provision n2", "provision rented")
	w.store(`"rack"`, `"a rack"`, "1.2.3", "latest")

	w.run("apply", "-auto-approve", "-refresh-only").lacks("Cannot refresh")
	w.run("apply", "-auto-approve", "-invoke=action.liveboot_puppet.n2")
	w.expect("run Puppet on n2")
	if n := w.site.request("n2"); n.Labels["a rack"] != "a" || n.Cluster.Extensions["tool"] != "latest" {
		t.Errorf("the action got %v and %v", n.Labels, n.Cluster.Extensions)
	}

	w.apply().has("0 to add, 4 to change, 0 to destroy").lacks("update reboots")
	w.expect("update n1", "update n2", "update rented")
	w.run("plan", "-detailed-exitcode")
}

// Such a node keeps the spec that it has, even in its plan.
func TestARefusedValueInAnotherPoolStopsNoUpdate(t *testing.T) {
	w := newWorkspace(t, "terraform")
	pools := clusterBlock(attrs{"pools": `{ a = { files = { "/etc/motto" = { content = "a" } } } }`})
	w.configure(pools, worker(2), sshWorker())
	w.apply()
	w.expect("create lab", "provision n2", "provision rented")
	w.store(`\"pools\":{\"a\"`, `\"pools\":{\"a_\"`)

	labels := attrs{"node_labels": `{ rack = "a" }`}
	w.configure(pools, worker(2, labels), sshWorker(labels))
	w.apply()
	w.expect("update n2", "update rented")
}

func TestStateOfANewerFormatIsLeftAlone(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock(), worker(2), sshWorker())
	w.apply()
	w.expect("create lab", "provision n2", "provision rented")
	w.store(`\"format\":1`, `\"format\":99`)
	w.fail("plan").has("upgrade the provider")
	w.configure()
	w.fail("apply", "-auto-approve").has("Cannot refresh worker n2", "upgrade the provider")
	w.expect()
}
