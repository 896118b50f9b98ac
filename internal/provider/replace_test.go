package provider

import (
	"regexp"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestOnlyAMachineThatLeavesIsRetired(t *testing.T) {
	for _, program := range []string{"terraform", "tofu"} {
		t.Run(program, func(t *testing.T) {
			w := newWorkspace(t, program)
			w.configure(gate(1), clusterBlock(), controller(), worker(2), worker(3), worker(4), worker(5), worker(6), worker(7), worker(8))
			w.apply()
			w.expect("create lab", "provision n1", "provision n2", "provision n3", "provision n4", "provision n5", "provision n6", "provision n7", "provision n8")

			w.run("taint", "liveboot_controller.n1")
			w.run("taint", "liveboot_worker.n5")
			rest := clusterBlock() + controller() +
				worker(2, attrs{"mac": `"52-54-00-AB-CD-02"`}) +
				worker(3, attrs{"mac": `"52:54:00:00:00:33"`}) +
				worker(6, attrs{"mac": later(machine(6)["mac"])}) +
				block(`resource "liveboot_worker" "renamed"`, machine(7)) + block("moved", attrs{"from": "liveboot_worker.n7", "to": "liveboot_worker.renamed"})
			w.configure(gate(2), rest, worker(8))
			w.run("plan", "-out=saved.tfplan", "-replace=liveboot_worker.n2", "-replace=liveboot_worker.n6").has("A new MAC moves worker n3")
			w.run("apply", "saved.tfplan").has("the machine with 52:54:00:ab:cd:06 was neither erased")
			w.expect("provision n1", "provision n2", "retire n3", "provision n3", "retire n4", "retire n5", "provision n6")

			// A failed removal leaves its mark in state.
			w.site.change(func() { w.site.failures["n8"] = failure{} })
			w.configure(gate(2), rest)
			w.fail("apply", "-auto-approve").has("Cannot destroy worker n8")
			w.site.change(func() { clear(w.site.failures) })
			w.configure(gate(2), rest, worker(8))
			w.run("apply", "-auto-approve", "-replace=liveboot_worker.n8")
			w.expect("retire n8", "provision n8")

			w.run("destroy", "-auto-approve")
			w.expect("retire n1", "retire n2", "retire n3", "retire n6", "retire n7", "retire n8", "delete lab")
		})
	}
}

func TestWithoutAMarkTheMachineIsLeftAlone(t *testing.T) {
	for name, m := range map[string]mark{"none": {}, "from an update": {Intent: intentUpdate}} {
		if leaves, err := m.leaves(spec.Node{}); leaves || err == nil {
			t.Errorf("%s: got %t, %v; want a refusal", name, leaves, err)
		}
	}
}

func TestReplacingACluster(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock(), controller(), worker(2))
	w.apply()
	w.expect("create lab", "provision n1", "provision n2")
	first := w.site.request("n1").Cluster.ID

	w.apply("-replace=liveboot_cluster.main", "-replace=liveboot_controller.n1", "-replace=liveboot_worker.n2").has(`abandon_cluster = "` + first + `"`)
	w.expect("delete lab", "create lab", "provision n1", "provision n2")
	if w.site.request("n1").Cluster.ID == first {
		t.Error("the new cluster has the old id")
	}

	w.fail("apply", "-auto-approve", "-replace=liveboot_cluster.main").has("Cannot change cluster of controller n1", "terraform taint")
	w.expect("delete lab", "create lab")
	w.run("destroy", "-auto-approve", "-refresh=false")
	w.expect("retire n1", "retire n2", "delete lab")
}

func TestANewReleaseThatRendersOtherwisePlansNothing(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock(), worker(2))
	w.apply()
	state := regexp.MustCompile(`"ignition": ?"\{`).ReplaceAllString(w.read("terraform.tfstate"), `${0}older release `)
	w.write("terraform.tfstate", state)
	w.run("plan", "-detailed-exitcode")

	w.configure(clusterBlock(), worker(2, attrs{"node_labels": `{ a = "b" }`}))
	w.apply()
	output{t, w.read("terraform.tfstate")}.has("older release")

	w.configure(clusterBlock(), worker(2, attrs{"persist_disk": `"/dev/sdb"`}))
	w.apply().has("The persistent partition of worker n2 does not move").lacks("reboots")
	output{t, w.read("terraform.tfstate")}.lacks("older release")
}

func TestARenameWithoutMovedIsRefused(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock(), worker(2), worker(3))
	w.apply()
	w.expect("create lab", "provision n2", "provision n3")
	for _, edit := range []string{
		block(`resource "liveboot_worker" "renamed"`, machine(2)) + worker(3),
		worker(3, attrs{"mac": machine(2)["mac"]}),
	} {
		w.configure(clusterBlock(), edit)
		w.fail("apply", "-auto-approve").has("would both erase and use the machine 52:54:00:ab:cd:02", "add a moved block")
	}
	w.expect()
}

func TestAControllersNewAddressReplacesIt(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock(), controller())
	w.apply()
	w.expect("create lab", "provision n1")
	w.site.change(func() { w.site.failures["n1"] = failure{} })
	w.configure(clusterBlock(attrs{"controller_addresses": `["192.0.2.9"]`}), controller(attrs{"address": `"192.0.2.9"`}))
	w.fail("apply", "-auto-approve").has("A new address replaces controller n1", "1 to destroy")
	w.expect("retire n1")
	if old := w.site.request("n1"); !old.Replaced || old.Address != "192.0.2.1" {
		t.Errorf("retired the controller at %s, with Replaced = %t", old.Address, old.Replaced)
	}
}
