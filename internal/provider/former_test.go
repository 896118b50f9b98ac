package provider

import (
	"strings"
	"testing"
)

// rewriteHistory makes it as if the first release had applied another text.
func (w *workspace) rewriteHistory(from, to string) {
	for _, name := range []string{"main.tf", "terraform.tfstate"} {
		w.write(name, strings.ReplaceAll(w.read(name), from, to))
	}
}

func TestAWorkerThatPodCIDRNeverHadRoomForCanBeReplacedAndDestroyed(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock(attrs{"pod_cidr": `"10.244.0.0/23"`, "controller_addresses": `["192.0.2.1"]`}), worker(2))
	w.apply()
	w.rewriteHistory("10.244.0.0/23", "10.244.0.0/24")
	w.run("plan", "-replace=liveboot_worker.n2", "-out=saved")
	w.run("apply", "saved").has("1 added")
	w.run("taint", "liveboot_worker.n2")
	w.run("destroy", "-auto-approve").has("2 destroyed")
}

func TestStoredHieraValuesThatAreEmptyAreNoEdit(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock(attrs{
		"extensions": `{ puppet = "8.10.0" }`,
		"puppet":     `{ repository = "https://example.com/site.git", tag = "v1", values = "#nothing" }`,
	}), worker(2))
	w.apply()
	w.rewriteHistory("#nothing", "")
	w.run("plan").has("No changes")
}
