package provider

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func sshWorker(layers ...attrs) string {
	base := attrs{"cluster": "liveboot_cluster.main.spec", "name": `"rented"`, "address": `"203.0.113.9"`}
	return block(`resource "liveboot_ssh_worker" "rented"`, append([]attrs{base}, layers...)...)
}

func (w *workspace) stateLacks(text string) {
	w.t.Helper()
	if state, err := os.ReadFile(filepath.Join(w.dir, "terraform.tfstate")); err != nil || strings.Contains(string(state), text) {
		w.t.Errorf("the state has %q (%v)", text, err)
	}
}

func TestAnSSHWorkersLife(t *testing.T) {
	for _, program := range []string{"terraform", "tofu"} {
		t.Run(program, func(t *testing.T) {
			w := newWorkspace(t, program)
			settings := attrs{
				"user": `"admin"`, "port": "2222", "password_wo": `"canary-1"`, "expected_host_key": `"host ` + publicKey + `\n"`,
				"before_join": `["up\r\n"]`, "before_join_secrets_wo": `{ key = "canary-2" }`, "node_labels": `{ a = "b" }`,
			}
			w.configure(clusterBlock(), sshWorker(settings))
			w.apply()
			w.expect("create lab", "provision rented")
			if r := w.site.request("rented"); r.Password != "canary-1" || r.HookSecrets["key"] != "canary-2" || r.Host.Key != publicKey || r.Host.BeforeJoin[0] != "up\n" {
				t.Errorf("got %+v, with %+v", r, r.Host)
			}
			w.stateLacks("canary")

			w.run("state", "rm", "liveboot_ssh_worker.rented")
			w.run("import", "liveboot_ssh_worker.rented", "admin@203.0.113.9:2222")
			w.run("plan", "-detailed-exitcode")
			w.expect("log in as admin at port 2222")

			w.configure(clusterBlock(attrs{"os_version": `"4593.2.6"`}), sshWorker(settings, attrs{"node_labels": "{}"}))
			w.apply().lacks("reboots")
			w.expect("update rented")

			w.configure(clusterBlock(), sshWorker(settings, attrs{"node_interface": `"tailscale0"`}))
			w.apply().has("must be replaced")
			w.expect("provision rented")
			w.configure(clusterBlock(), sshWorker(settings, attrs{"address": `"203.0.113.10"`}))
			w.apply()
			w.expect("retire rented", "provision rented")

			w.configure(gate(1), clusterBlock(), sshWorker(settings, attrs{"address": later(`"203.0.113.10"`)}))
			w.run("apply", "-auto-approve").has("was left as it is")
			w.expect("provision rented")
			w.run("destroy", "-auto-approve")
			w.expect("retire rented", "delete lab")
		})
	}
}

func TestEditingAPoolPlansOnlyItsWorkers(t *testing.T) {
	w := newWorkspace(t, "terraform")
	labelled := func(value string, more ...string) {
		w.configure(append(more, clusterBlock(attrs{"pools": `{ a = { node_labels = { v = "` + value + `" } }, b = {} }`}),
			controller(), worker(2, attrs{"pool": `"a"`}), worker(3, attrs{"pool": `"b"`}), sshWorker(attrs{"pool": `"a"`}))...)
	}
	labelled("1")
	w.apply()
	w.expect("create lab", "provision n1", "provision n2", "provision n3", "provision rented")
	labelled("2")
	w.apply().has("0 to add, 3 to change")
	w.expect("update n2", "update rented")
	w.run("plan", "-detailed-exitcode")

	unsure := worker(4, attrs{"node_labels": later("{}")})
	labelled("2", gate(1), unsure)
	w.apply()
	labelled("3", gate(2), unsure)
	w.apply()
	w.expect("provision n4", "update n2", "update rented")

	labelled("2", worker(4, attrs{"pool": `"c"`}))
	w.fail("plan").has("the cluster has no pool")
}

func bootstrapData(layers ...attrs) string {
	return block(`ephemeral "liveboot_bootstrap_data" "a"`, append([]attrs{{"cluster": "liveboot_cluster.main.spec"}}, layers...)...)
}

func TestARoleThatContradictsItsConfigurationIsRefused(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock())
	w.apply()
	w.expect("create lab")
	for phrase, settings := range map[string]attrs{
		"needs an address":                {"role": `"controller"`},
		"is not among the cluster's":      {"role": `"init"`, "address": `"192.0.2.99"`},
		"cannot be a worker's":            {"role": `"worker"`, "address": `"192.0.2.1"`},
		"of the kind JoinConfiguration":   {"role": `"worker"`, "kubeadm_patches": `["kind: ClusterConfiguration"]`},
		"of the kind InitConfiguration":   {"role": `"init"`, "address": `"192.0.2.1"`, "kubeadm_patches": `["kind: JoinConfiguration"]`},
		"holds no token":                  {"role": `"init"`, "address": `"192.0.2.1"`, "lifetime": `"5m"`},
		"nodeRegistration.name":           {"role": `"worker"`, "kubeadm_patches": `["kind: JoinConfiguration\nnodeRegistration: {name: a}"]`},
		"give a duration from 10s to 24h": {"role": `"worker"`, "lifetime": `"0s"`},
		"give a positive duration":        {"role": `"worker"`, "timeout": `"-1m"`},
	} {
		w.configure(clusterBlock(), bootstrapData(settings))
		w.fail("plan").has(phrase)
	}
	w.expect()
}

func TestTokensAndBootstrapDataAreMadeForEachRunAndNeverStored(t *testing.T) {
	w := newWorkspace(t, "terraform")
	holds := func(expression, part string) attrs {
		return attrs{"lifecycle": "", "\nlifecycle {\npostcondition {\nerror_message = \"no\"\ncondition": "strcontains(" + expression + `, "` + part + `")` + "\n}\n}"}
	}
	w.configure(clusterBlock(), bootstrapData(attrs{"role": `"worker"`, "format": `"ignition"`, "lifetime": `"5m"`}, holds("self.rendered", "canary.token")),
		block(`ephemeral "liveboot_join_token" "a"`, attrs{"cluster": "liveboot_cluster.main.spec"}, holds("self.command", "kubeadm join 'k8s.example.com:6443' --token canary.token")))
	w.apply()
	w.expect("create lab", "invite a worker for 5m0s", "invite a worker for 1h0m0s")
	w.stateLacks("canary")

	w.configure(clusterBlock(), bootstrapData(attrs{"role": `"init"`, "address": `"192.0.2.1"`}, holds("self.rendered", "#cloud-config")))
	w.run("plan")
	w.expect("permit 192.0.2.1 with [" + controlPlaneTaint + "]")
}

func TestPuppetNeedsItsExtensionAndRunsOnAnyKindOfNode(t *testing.T) {
	w := newWorkspace(t, "terraform")
	settings := attrs{"puppet": `{ repository = "https://git.example.com/site", tag = "v1" }`}
	w.configure(clusterBlock(settings))
	w.fail("validate").has("add puppet to extensions")

	action := func(name, node string) string {
		return `action "liveboot_puppet" "` + name + `" {` + "\n" + block("config", attrs{"node": node}) + "}\n"
	}
	w.configure(clusterBlock(settings, attrs{"extensions": `{ puppet = "8.10.0" }`}), controller(), sshWorker(),
		action("a", "liveboot_controller.n1"), action("b", "liveboot_ssh_worker.rented"))
	w.apply()
	for _, name := range []string{"a", "b"} {
		w.run("apply", "-auto-approve", "-invoke=action.liveboot_puppet."+name)
	}
	w.expect("create lab", "provision n1", "provision rented", "run Puppet on n1", "run Puppet on rented")
}
