package provider

import (
	"encoding/json"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const wayToRename = "set it back, or remove the node from the configuration, apply, and declare it again"

func TestANewNameIsRefusedHoweverTheNodeIsReplaced(t *testing.T) {
	for _, program := range []string{"terraform", "tofu"} {
		t.Run(program, func(t *testing.T) {
			w := newWorkspace(t, program)
			w.configure(clusterBlock(), controller(), worker(2))
			w.apply()
			w.expect("create lab", "provision n1", "provision n2")

			first, second := attrs{"name": `"first"`}, attrs{"name": `"second"`}
			refusals := []string{"Cannot change name of controller n1", "Cannot change name of worker n2", wayToRename}
			w.configure(clusterBlock(), controller(first), worker(2, second))
			w.fail("plan", "-replace=liveboot_controller.n1", "-replace=liveboot_worker.n2").has(refusals...)
			w.run("taint", "liveboot_controller.n1")
			w.run("taint", "liveboot_worker.n2")
			w.fail("plan").has(refusals...)

			// With no refresh, the plan sees only a new node.
			w.fail("apply", "-auto-approve", "-refresh=false").has("Cannot destroy controller n1", "Cannot destroy worker n2", wayToRename)
			w.run("state", "list").has("liveboot_controller.n1", "liveboot_worker.n2")

			w.write("main_override.tf", "resource \"liveboot_worker\" \"n2\" {\n lifecycle { create_before_destroy = true }\n}\n")
			w.fail("plan").has(refusals...)
			w.remove("main_override.tf")
			w.expect()

			// Each node takes one of the two ways.
			w.configure(clusterBlock(), controller())
			w.apply()
			w.expect("provision n1", "retire n2")
			w.configure(clusterBlock(), controller(), worker(2, second))
			w.apply()
			w.expect("provision second")
		})
	}
}

func TestAReplacementsNameMustBeKnown(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock(), worker(2))
	w.apply()
	w.expect("create lab", "provision n2")
	w.run("taint", "liveboot_worker.n2")
	w.configure(gate(1), clusterBlock(), worker(2, attrs{"name": later(`"n2"`)}))
	w.fail("plan").has("name is not known", "-target")
	w.apply("-target=terraform_data.gate")
	w.apply()
	w.expect("provision n2")
}

func TestANodeThatIsErasedMayComeBackWithANewName(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock(), controller(), worker(2), sshWorker())
	w.apply()
	w.expect("create lab", "provision n1", "provision n2", "provision rented")

	w.run("taint", "liveboot_worker.n2")
	moved := attrs{"name": `"second"`, "mac": `"52:54:00:00:00:22"`}
	w.configure(clusterBlock(attrs{"controller_addresses": `["192.0.2.9"]`}), controller(attrs{"name": `"first"`, "address": `"192.0.2.9"`}),
		worker(2, moved), sshWorker(attrs{"name": `"third"`}))
	w.apply()
	w.expect("retire n1", "provision first", "retire n2", "provision second", "retire rented", "provision third")

	w.run("taint", "liveboot_worker.n2")
	w.configure(clusterBlock(), worker(2, moved, attrs{"name": `"fourth"`, "abandon_cluster": `"` + w.site.request("second").Cluster.ID + `"`}))
	w.apply("-replace=liveboot_cluster.main")
	w.expect("retire first", "retire third", "delete lab", "create lab", "provision fourth")
}

func TestAMarkOfTheFirstReleaseRenamesNothing(t *testing.T) {
	var m mark
	if err := json.Unmarshal([]byte(`{"format":1,"intent":"create","mac":"52:54:00:00:00:02","address":"192.0.2.2"}`), &m); err != nil || m.Format != markFormat {
		t.Fatalf("got %+v, %v", m, err)
	}
	own := spec.Managed{Facts: spec.Facts{Generation: "1"}}
	own.Name, own.Role, own.MAC = "n2", spec.Worker, m.MAC
	if err := m.checkName(own); err != nil {
		t.Error(err)
	}
}

func TestAClusterIsRenamedByTheWayThatItsErrorNames(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock())
	w.apply()
	renamed := clusterBlock(attrs{"name": `"other"`})
	w.configure(renamed)
	w.fail("plan").has("set it back. For another value, destroy the cluster after that")
	w.configure(clusterBlock())
	w.run("destroy", "-auto-approve")
	w.configure(renamed)
	w.apply()
	w.expect("create lab", "delete lab", "create other")
}
