package provider

import (
	"strings"
	"testing"
)

func TestActionsTakeAWholeNodeAndShowProgress(t *testing.T) {
	w := newWorkspace(t, "terraform")
	declare := func(header string, a attrs) string { return "action " + header + " {\n" + block("config", a) + "}\n" }
	w.configure(everything(),
		declare(`"liveboot_power" "off"`, attrs{"node": "liveboot_worker.n2", "state": `"off"`, "force": "true"}),
		declare(`"liveboot_reprovision" "n1"`, attrs{"node": "liveboot_controller.n1"}),
		declare(`"liveboot_reprovision" "name"`, attrs{"node": "liveboot_controller.n1.name"}))
	w.apply()
	w.expect("create lab", "provision n1", "provision n2", "provision n3")

	w.run("apply", "-auto-approve", "-invoke=action.liveboot_power.off").has("n2: a step")
	w.run("apply", "-auto-approve", "-invoke=action.liveboot_reprovision.n1").has("n1: a step")
	w.fail("apply", "-auto-approve", "-invoke=action.liveboot_reprovision.name").has("give a whole resource")
	w.expect("power off force=true n2", "reprovision controller n1")
	w.run("plan", "-detailed-exitcode")

	w.write("main.tf", strings.Replace(w.read("main.tf"), `state = "off"`, `state = "cycle"`, 1))
	w.fail("validate").has("value must be one of")
}
