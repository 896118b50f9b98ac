package provider

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestAVolumesLife(t *testing.T) {
	w := newWorkspace(t, "terraform")
	declare := func(volumes string) { w.configure(gate(1), clusterBlock(), worker(2, attrs{"volumes": volumes})) }
	declare("")
	w.apply()
	w.expect("create lab", "provision n2")

	declare(`{ Data = { path = "/srv/", min_size = "960GB", max_size = "1TiB", model = "Samsung*", transport = "NVMe", rotational = false } }`)
	w.apply().has("This update reboots worker n2", "volumes takes effect by a reboot")
	w.expect("update n2")
	want := []spec.Volume{{Name: "data", Path: "/srv", Filesystem: "ext4", MinBytes: 960e9, MaxBytes: 1 << 40, Model: "Samsung*", Transport: "nvme", Rotational: new(false)}}
	if diff := cmp.Diff(want, w.site.request("n2").Volumes); diff != "" {
		t.Errorf("volumes (-want +got):\n%s", diff)
	}

	declare(`{ data = { path = "/srv", disk = "/dev/sdb" } }`)
	w.apply().has("Volume data of worker n2 stays on its disk").lacks("reboot", "~ ignition")
	w.expect("update n2")

	declare(`{ data = { path = "/srv", disk = "/dev/sdb", filesystem = "xfs" } }`)
	w.fail("plan").has("Cannot change volumes of worker n2", "give it a new name to format another disk")

	declare(`{ data = { path = "/data", disk = "/dev/sdb" } }`)
	w.run("plan").has("This update reboots worker n2", "Its data appears at /data")

	declare("")
	w.apply().has("This update reboots worker n2", "Volume data of worker n2 is dropped and keeps its data")
	w.expect("update n2")
}

func TestUnknownVolumesDropNothingAndAreCheckedByTheApply(t *testing.T) {
	w := newWorkspace(t, "terraform")
	declare := func(round int, volumes string) {
		w.configure(gate(round), clusterBlock(), worker(2, attrs{"persist_disk": `"/dev/sda"`, "volumes": volumes}))
	}
	const volume = `{ path = "/srv", rotational = true }`
	declare(1, later(`{ a = `+volume+` }`))
	w.apply()
	w.expect("create lab", "provision n2")
	for i, volumes := range []string{
		`{ a = ` + later(volume) + ` }`,
		`{ a = { path = ` + later(`"/srv"`) + `, filesystem = ` + later("null") + `, rotational = ` + later("true") + ` } }`,
	} {
		declare(i+2, volumes)
		w.apply().has("This update may reboot worker n2").lacks("dropped")
		w.expect()
	}
	declare(4, `{ a = { path = "/srv", disk = `+later(`"/dev/sda"`)+` } }`)
	w.fail("apply", "-auto-approve").has("which is the persist_disk")
	w.expect()
}

func TestBadVolumesAreReportedAtOnce(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock(), worker(2, attrs{"volumes": `{
		"a/b" = { path = "/a", disk = "/dev/sdb" }
		parts = { filesystem = "zfs", disk = "sdb", min_size = "960", max_size = "0GB", model = "[", transport = "ssd" }
		none  = null
		any   = { path = "/a/b" }
		sizes = { path = "/c", disk = "/dev/sdb", min_size = "2TB", max_size = "1TB" }
	}`}), worker(3, attrs{"persist_paths": `["/srv/a"]`, "volumes": `{ etcd = { path = "/var/lib/etcd", model = "a" }, srv = { path = "/srv", model = "a" } }`}))
	out := w.fail("validate").has("cannot be a volume's name", `Invalid volumes["none"] with`, "nothing says which disk", "no disk can match",
		"one cannot lie in another", "both name /dev/sdb", "a worker runs no etcd", "remove that entry, and its data moves to the volume")
	for _, name := range []string{"path", "filesystem", "disk", "min_size", "max_size", "model", "transport"} {
		out.has(`Invalid volumes["parts"].` + name + " with")
	}
}

func TestASnippetThatMountsOverAKeptPathIsRefused(t *testing.T) {
	w := newWorkspace(t, "terraform")
	mounts := attrs{"ignition_snippets": `[jsonencode({ ignition = { version = "3.4.0" }, systemd = { units = [{ name = "srv.mount", contents = "[Mount]\nWhat=/dev/sdb\nWhere=/srv" }] } })]`}
	persisted := attrs{"persist_paths": `["/srv"]`}
	w.configure(clusterBlock(), worker(2, mounts, persisted))
	w.fail("plan").has("a snippet mounts /srv with srv.mount", "declare data disks in volumes")

	w.configure(clusterBlock(), worker(2, mounts))
	w.apply()
	w.expect("create lab", "provision n2")
	w.configure(clusterBlock(), worker(2, mounts, attrs{"volumes": `{ a = { path = "/srv/a", model = "a" } }`}))
	w.fail("plan").has("the path of volume a")
	w.configure(clusterBlock(), block(`data "liveboot_ignition" "n2"`, machine(2), attrs{"bmc": "", "role": `"worker"`}, mounts, persisted))
	w.fail("plan").has("a snippet mounts /srv with srv.mount")

	// The first release took this, and its nodes can still be edited in place and destroyed.
	w.write("terraform.tfstate", strings.Replace(w.read("terraform.tfstate"), `"persist_paths": null`, `"persist_paths": ["/srv"]`, 1))
	w.configure(clusterBlock(), worker(2, mounts, persisted, attrs{"kernel_args": `["quiet"]`}))
	w.fail("plan").has("Invalid ignition_snippets")
	w.configure(clusterBlock(), worker(2, mounts, persisted, attrs{"node_labels": `{ a = "b" }`}))
	w.apply().has("The stored ignition_snippets cannot work")
	w.run("destroy", "-auto-approve")
	w.expect("update n2", "retire n2", "delete lab")
}
