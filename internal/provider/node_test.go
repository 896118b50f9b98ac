package provider

import (
	"regexp"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/terraform-plugin-testing/compare"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/liveboot/terraform-provider-liveboot/internal/node"
	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestDeclarationsReachTheSite(t *testing.T) {
	site := newRecorder()
	full := attrs{
		"bmc":          `{ url = "198.51.100.2", boot_mode = "BIOS" }`,
		"persist_disk": `"/dev/sdb"`, "allow_wipe": "true", "abandon_cluster": `"0123"`, "os_version": `"v4593.2.6"`,
		"architecture": `"aarch64"`, "kernel_args": `["console=ttyS0"]`, "wait_for_ready": "true",
		"files":           `{ "/etc/b" = { content = "b", mode = "755" }, "/etc//a" = { content = "" } }`,
		"secret_files_wo": `{ "/etc/secret" = "s" }`, "secret_files_wo_version": "3",
		"node_labels": `{ rack = "a" }`, "node_taints": `["gpu=yes:NoSchedule"]`, "timeouts": `{ create = "1h" }`,
	}
	unitTest(t, site, resource.TestStep{
		Config: clusterBlock() + controller() + worker(2, full),
		Check: resource.ComposeAggregateTestCheckFunc(
			site.called(t, "create lab", "provision n1", "provision n2"),
			resource.TestCheckResourceAttr("liveboot_cluster.main", "pod_cidr", "10.244.0.0/16"),
			resource.TestCheckResourceAttr("liveboot_worker.n2", "id", "52:54:00:ab:cd:02"),
			resource.TestCheckResourceAttr("liveboot_worker.n2", "ssh_host_key", "ssh-ed25519 n2"),
			resource.TestCheckResourceAttr("liveboot_worker.n2", "disk", "/dev/disk/by-id/n2"),
			resource.TestCheckResourceAttr("liveboot_worker.n2", "status", "in-sync"),
			resource.TestMatchResourceAttr("liveboot_worker.n2", "ignition", regexp.MustCompile(`"version":"3.4.0"`)),
			resource.TestCheckResourceAttrWith("liveboot_cluster.main", "id", func(id string) error {
				checkRequests(t, id, site.request("n1"), site.request("n2"))
				return nil
			}),
		),
	})
	site.expect(t, "retire n1", "retire n2", "delete lab")
	if got := site.request("n2"); got.Timeout != 15*time.Minute || got.HostKey != "ssh-ed25519 n2" || got.Generation == "" {
		t.Errorf("Retire got timeout %s and facts %v", got.Timeout, got.Facts)
	}
}

func checkRequests(t *testing.T, clusterID string, plain, full node.Request) {
	wantPlain := spec.Node{
		Member: spec.Member{Name: "n1", Role: spec.Controller, Address: "192.0.2.1", Taints: []spec.Taint{{Key: "node-role.kubernetes.io/control-plane", Effect: "NoSchedule"}}},
		Machine: spec.Machine{
			MAC: "52:54:00:ab:cd:01", Architecture: "amd64",
			BMC: &spec.BMC{URL: "ipmi://198.51.100.1:623", Credentials: "default", BootMode: "uefi"},
		},
	}
	wantFull := spec.Node{
		Member: spec.Member{
			Name: "n2", Role: spec.Worker, Address: "192.0.2.2", SecretsVersion: 3, WaitForReady: true,
			Labels: map[string]string{"rack": "a"}, Taints: []spec.Taint{{Key: "gpu", Value: "yes", Effect: "NoSchedule"}},
			Files: []spec.File{{Path: "/etc/a", Mode: 0o644}, {Path: "/etc/b", Content: "b", Mode: 0o755}},
		},
		Machine: spec.Machine{
			MAC: "52:54:00:ab:cd:02", Architecture: "arm64", PersistDisk: "/dev/sdb", OSVersion: "4593.2.6", KernelArgs: []string{"console=ttyS0"},
			BMC:     &spec.BMC{URL: "ipmi://198.51.100.2:623", Credentials: "default", BootMode: "legacy"},
			Consent: spec.Consent{AllowWipe: true, AbandonCluster: "0123"},
		},
	}
	if diff := cmp.Diff([]spec.Node{wantPlain, wantFull}, []spec.Node{plain.Node, full.Node}); diff != "" {
		t.Errorf("nodes (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]spec.File{{Path: "/etc/secret", Content: "s", Mode: 0o600}}, full.Secrets); diff != "" {
		t.Errorf("secrets (-want +got):\n%s", diff)
	}
	if plain.Timeout != 45*time.Minute || full.Timeout != time.Hour || plain.Cluster.ID != clusterID {
		t.Errorf("got timeouts %s and %s, and cluster %s", plain.Timeout, full.Timeout, plain.Cluster.ID)
	}
}

func TestRespellingTouchesNoMachine(t *testing.T) {
	site := newRecorder()
	var before, after []statecheck.StateCheck
	for attribute, address := range map[string]string{
		"spec": "liveboot_cluster.main", "id": "liveboot_worker.n2", "generation": "liveboot_worker.n2", "ignition": "liveboot_worker.n2",
	} {
		same := statecheck.CompareValue(compare.ValuesSame())
		before = append(before, same.AddStateValue(address, tfjsonpath.New(attribute)))
		after = append(after, same.AddStateValue(address, tfjsonpath.New(attribute)))
	}
	unitTest(t, site, resource.TestStep{
		Config: clusterBlock() + controller() + worker(3) +
			worker(2, attrs{"ignition_snippets": "[" + snippet + "]", "files": `{ "/etc/a" = { content = "a" } }`}),
		Check:             site.called(t, "create lab", "provision n1", "provision n2", "provision n3"),
		ConfigStateChecks: before,
	}, resource.TestStep{
		Config: clusterBlock(attrs{
			"name": `"Lab"`, "endpoint": `"https://K8s.example.com:6443/"`, "kubernetes_version": `"v1.34.3"`, "os_channel": `"Stable"`,
			"ssh_authorized_keys": `["\r\n` + publicKey + ` me@home\r\n\r\n"]`, "mirrors": "{}", "ntp_servers": "[]", "kubeadm_patches": "[]",
		}) +
			controller(attrs{"mac": `"5254.00ab.cd01"`, "node_taints": `["node-role.kubernetes.io/control-plane=:noschedule"]`}) +
			worker(3, attrs{"mac": `"525400ABCD03"`, "timeouts": `{ update = "1h" }`, "node_labels": "{}", "kernel_args": "[]"}) +
			worker(2, attrs{
				"mac": `"52-54-00-AB-CD-02"`, "name": `"N2"`, "architecture": `"x86_64"`, "bmc": `{ url = "IPMI://198.51.100.2:623", boot_mode = "EFI" }`,
				"ignition_snippets": `[replace(` + snippet + `, "{", "{\n  ")]`, "files": `{ "/etc/./a" = { content = "a", mode = "644" } }`,
			}),
		ConfigPlanChecks:  resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{plancheck.ExpectResourceAction("liveboot_worker.n2", plancheck.ResourceActionUpdate)}},
		Check:             site.called(t),
		ConfigStateChecks: after,
	})
}

func TestDriftPlansAnUpdateAndSilenceDoesNot(t *testing.T) {
	site := newRecorder()
	config := clusterBlock() + worker(2) + worker(3)
	unitTest(t, site, resource.TestStep{
		Config: config,
		Check:  site.called(t, "create lab", "provision n2", "provision n3"),
	}, resource.TestStep{
		PreConfig: func() {
			site.change(func() {
				site.observations["n2"] = plan.Report{Status: plan.Drifted, Drift: []string{"the Node was deleted"}}
				site.observations["n3"] = plan.Report{Status: plan.Unreachable}
			})
		},
		Config:           config,
		ConfigPlanChecks: resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{plancheck.ExpectResourceAction("liveboot_worker.n3", plancheck.ResourceActionNoop)}},
		Check: resource.ComposeAggregateTestCheckFunc(
			site.called(t, "update n2"),
			resource.TestCheckResourceAttr("liveboot_worker.n2", "status", "in-sync"),
			resource.TestCheckResourceAttr("liveboot_worker.n2", "drift.#", "0"),
			resource.TestCheckResourceAttr("liveboot_worker.n3", "status", "unreachable"),
		),
	})
}

func TestFailuresLeaveWorkForTheNextApply(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.site.change(func() { w.site.failures = map[string]failure{"n2": {touchesMachine: true}, "n3": {}} })
	w.configure(clusterBlock(), worker(2), worker(3), worker(4))
	w.fail("apply", "-auto-approve").has("Cannot create worker n2", "Cannot create worker n3", "planned fault").lacks("invalid result")
	w.expect("create lab", "provision n2", "provision n3", "provision n4")

	w.site.change(func() { w.site.failures = map[string]failure{"n4": {}} })
	w.configure(clusterBlock(), worker(2), worker(3), worker(4, attrs{"node_labels": `{ a = "b" }`}))
	w.fail("apply", "-auto-approve").has("n2 is tainted", "n3 will be created", "Cannot update worker n4")
	w.expect("provision n2", "provision n3", "update n4")

	w.site.change(func() { clear(w.site.failures) })
	w.run("apply", "-auto-approve")
	w.expect("update n4")
}
