package provider

import (
	"fmt"
	"testing"
)

func TestPoolsAndNodesHaveTheirOwnExtensions(t *testing.T) {
	w := newWorkspace(t, "terraform")
	declare := func(pool, own string) {
		inPool := attrs{"pool": `"gpu"`}
		w.configure(clusterBlock(attrs{"extensions": `{ a = "1", b = "1" }`, "pools": `{ gpu = { extensions = ` + pool + ` } }`}),
			controller(), worker(2, inPool, attrs{"extensions": own}), sshWorker(inPool))
	}
	wants := func(want string) {
		t.Helper()
		if got := fmt.Sprint(w.site.request("n2").WantedExtensions()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	declare("null", "")
	w.apply().lacks("do not reach")
	w.expect("create lab", "provision n1", "provision n2", "provision rented")

	declare(`{ b = "v2", c = "2" }`, "")
	w.apply().has("The extensions of pool gpu do not reach", "If it needs b, c,").lacks("reboot")
	w.expect("update n2", "update rented")
	wants("map[a:1 b:2 c:2 kubernetes:1.34.3]")

	declare(`{ b = "v2", c = "2" }`, `{ C = "3" }`)
	w.apply().lacks("update reboots", "may reboot", "do not reach")
	w.expect("update n2")
	wants("map[a:1 b:2 c:3 kubernetes:1.34.3]")

	declare(`{ b = "v2", c = "2" }`, `{ for i in range(30) : "e${i}" => "1" }`)
	w.fail("plan").has("there are 33 extensions")
	declare(`{ b = "latest" }`, `{ kubernetes = "1.35.0" }`)
	w.fail("validate").has(`Invalid pools["gpu"].extensions["b"]`)
	declare("null", `{ kubernetes = "1.35.0" }`)
	w.fail("validate").has("every node has this extension")
}
