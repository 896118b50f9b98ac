package provider

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
)

func withBothPrograms(t *testing.T, test func(*testing.T, *workspace)) {
	t.Helper()
	for _, program := range []string{"terraform", "tofu"} {
		t.Run(program, func(t *testing.T) { test(t, newWorkspace(t, program)) })
	}
}

// secretive has var.s in every attribute that takes free text.
func secretive() string {
	const (
		files  = `{ "/etc/a" = { content = var.s } }`
		labels = `{ a = var.s }`
		taints = `["a=${var.s}:NoSchedule"]`
		config = `yamlencode({ clusterDomain = var.s })`
		values = `yamlencode({ db_password = var.s })`
		url    = `"https://example.com/${var.s}"`
	)
	member := attrs{
		"files": files, "node_labels": labels, "node_taints": taints, "startup_taints": `["b=${var.s}:NoSchedule"]`, "puppet_values": values,
		"static_pods":     "{ web = " + strings.Replace(staticPod, `image = "web"`, "image = var.s", 1) + " }",
		"secret_files_wo": `{ "/etc/s" = var.s }`, "secret_files_wo_version": "1",
		"sysctls": `{ "a.b" = var.s }`, "kernel_modules": `[var.s]`,
	}
	boot := attrs{
		"containerd_config": `"[debug]\naddress = '${var.s}'"`,
		"kernel_args":       `["token=${var.s}"]`,
		"ignition_snippets": `[jsonencode({ ignition = { version = "3.4.0" }, passwd = { users = [{ name = "core", passwordHash = var.s }] } })]`,
	}
	return block(`variable "s"`, attrs{"sensitive": "true"}) + clusterBlock(attrs{
		"extensions": `{ puppet = "8.10.0" }`, "puppet": `{ repository = ` + url + `, tag = var.s, manifest = var.s, values = ` + values + ` }`,
		"kubeadm_patches": `[yamlencode({ kind = "ClusterConfiguration", apiServer = { extraArgs = [{ name = "oidc-client-id", value = var.s }] } })]`,
		"mirrors":         `{ os = ` + url + `, extensions = ` + url + `, packages = ` + url + `, registries = { "*" = ` + url + ` } }`,
		"ntp_servers":     `[var.s]`, "health_checks": `[{ api_version = "v1", kind = "Pod", name = var.s, field = ".a", values = [var.s] }]`,
		"proxy": `{ url = var.s, no_proxy = [var.s] }`, "sysctls": `{ "a.b" = var.s }`, "kernel_modules": `[var.s]`,
		"pools": `{ a = { files = ` + files + `, node_labels = ` + labels + `, node_taints = ` + taints + `, kubelet_config = ` + config + ` } }`,
	}) + controller(member, boot) + worker(2, member, boot, attrs{"pool": `"a"`, "kubelet_config": config}) +
		sshWorker(member, attrs{"before_join": `["login ${var.s}"]`, "password_wo": "var.s"}) +
		block(`data "liveboot_ignition" "n2"`, machine(2), boot, attrs{"bmc": "", "role": `"worker"`}) +
		block(`resource "terraform_data" "profile"`, attrs{"triggers_replace": "data.liveboot_ignition.n2.rendered"})
}

func TestNoPlanPrintsASensitiveValue(t *testing.T) {
	withBothPrograms(t, func(_ *testing.T, w *workspace) {
		// A data source that waits for the apply is printed too.
		reads := func(round int) string {
			waits := attrs{"cluster": "liveboot_cluster.main.spec", "depends_on": "[terraform_data.gate]"}
			return gate(round) + block(`data "liveboot_user_data" "a"`, waits) + block(`data "liveboot_kubeconfig" "a"`, waits)
		}
		run := func(value string, args ...string) output {
			return w.run(append([]string{"apply", "-auto-approve", "-var=s=canary" + value}, args...)...).lacks("canary")
		}
		w.configure(secretive(), reads(1))
		run("1")
		w.configure(secretive(), reads(2), worker(3))
		run("1").has("liveboot_worker.n3 will be created", "data.liveboot_user_data.a will be read")
		run("2").has("This update reboots worker n2")
		run("2", "-replace=liveboot_worker.n2").has("will be replaced")

		w.site.change(func() {
			w.site.observations["n2"] = plan.Report{Status: plan.Drifted, Drift: []string{"label a has another value"}}
		})
		run("2").has("label a")
		run("2", "-destroy").has("liveboot_cluster.main will be destroyed")
	})
}

// These checks are the plan's, and validation does not reach them.
func TestAPatchThatDoesNotFitIsRefusedWithoutItsValues(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.write("patch.yaml", "kind: KubeletConfiguration\nmaxPods: canary\nmaxPod: canary\nsyncFrequency: canary")
	w.configure(clusterBlock(attrs{"kubeadm_patches": `[sensitive(file("patch.yaml"))]`}))
	w.fail("plan").has("has no field maxPod;", "syncFrequency in").lacks("canary")
}

func TestNoActionPrintsASensitiveValue(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(secretive(), `action "liveboot_puppet" "n2" {`+"\n"+block("config", attrs{"node": "liveboot_worker.n2"})+"}\n")
	w.apply("-var=s=canary")
	w.run("apply", "-auto-approve", "-var=s=canary", "-invoke=action.liveboot_puppet.n2").has("n2: a step").lacks("canary")
}

// largeBundle returns about 200 KB of certificates.
func largeBundle(t *testing.T) (bundle string) {
	t.Helper()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	for serial := int64(1); len(bundle) < 200_000; serial++ {
		template := &x509.Certificate{SerialNumber: big.NewInt(serial), IsCA: true, BasicConstraintsValid: true}
		der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
		if err != nil {
			t.Fatal(err)
		}
		bundle += string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	}
	return bundle
}

// The spec comes through remote state, which takes away its mark.
func TestANewWorkerTakesAFewLinesWhateverTheClusterHolds(t *testing.T) {
	withBothPrograms(t, func(t *testing.T, w *workspace) {
		w.write("ca.pem", largeBundle(t))
		owner := func(limit int) {
			w.configure(clusterBlock(attrs{"ca_bundle": `file("ca.pem")`, "ntp_servers": `[sensitive("canary")]`, "max_unavailable": fmt.Sprint(limit)}),
				block(`output "cluster"`, attrs{"value": "liveboot_cluster.main.spec", "sensitive": "true"}))
			w.apply()
		}
		owner(1)

		user := *w
		user.dir = t.TempDir()
		user.write("versions.tf", w.read("versions.tf"))
		remote := attrs{"cluster": "data.terraform_remote_state.a.outputs.cluster", "enable_install": ""}
		user.configure(worker(2, remote), sshWorker(attrs{"cluster": remote["cluster"]}),
			block(`data "terraform_remote_state" "a"`, attrs{"backend": `"local"`, "config": fmt.Sprintf("{ path = %q }", filepath.Join(w.dir, "terraform.tfstate"))}))
		for _, target := range []string{"liveboot_worker.n2", "liveboot_ssh_worker.rented"} {
			shown := user.printed(true, "plan", "-target="+target)
			output{t, shown}.lacks("canary")
			created := regexp.MustCompile(`(?s)  # ` + target + ` will be created.*?\n    }\n`).FindString(shown)
			if lines := strings.Count(created, "\n"); lines == 0 || lines > 40 || len(shown) > 4096 {
				t.Errorf("%s takes %d lines, in a plan of %d bytes", target, lines, len(shown))
			}
		}
		user.apply()
		owner(2)
		if shown := user.apply().has("2 to change", "This update changes max_unavailable in place").lacks("canary"); len(shown.text) > 4096 {
			t.Errorf("the edit takes %d bytes", len(shown.text))
		}
	})
}

func TestWhatHoldsSensitiveAttributesCanStillBeUsed(t *testing.T) {
	withBothPrograms(t, func(t *testing.T, w *workspace) {
		example, err := os.ReadFile(filepath.Join(repository, "examples/data-sources/liveboot_ignition/data-source.tf"))
		if err != nil {
			t.Fatal(err)
		}
		w.configure(clusterBlock(), string(example), worker(2, attrs{"for_each": `toset(["a"])`}),
			block(`resource "terraform_data" "each"`, attrs{"for_each": "liveboot_worker.n2", "input": "each.value.ssh_host_key"}),
			block(`output "ids"`, attrs{"value": "[liveboot_cluster.main.id, data.liveboot_ignition.w1.kernel_url, [for n in liveboot_worker.n2 : n.id]]"}),
			block(`output "spec"`, attrs{"value": "liveboot_cluster.main.spec", "sensitive": "true"}),
			block(`output "ignition"`, attrs{"value": `nonsensitive(liveboot_worker.n2["a"].ignition)`}))
		w.apply()
		w.run("output").has("#!ipxe", "52:54:00:ab:cd:02", "3.4.0")
		w.run("output", "-raw", "spec").has(`"name":"lab"`)
		w.run("plan", "-detailed-exitcode")
	})
}

func TestOnlyAnImportedNodeMayLackItsCluster(t *testing.T) {
	withBothPrograms(t, func(_ *testing.T, w *workspace) {
		const missing, adrift = "Missing cluster", "does not follow its cluster yet"
		none := attrs{"cluster": ""}
		w.configure(clusterBlock(), worker(2, none), sshWorker(none))
		w.fail("plan").has(missing+" with liveboot_worker.n2", missing+" with liveboot_ssh_worker.rented")
		w.configure(clusterBlock(), worker(2))
		w.apply()
		w.expect("create lab", "provision n2")
		w.configure(clusterBlock(), worker(2, none))
		w.fail("plan").has(missing)

		w.run("state", "rm", "liveboot_worker.n2")
		w.run("import", "liveboot_worker.n2", "192.0.2.2")
		w.run("plan", "-detailed-exitcode").has(adrift)
		w.configure(clusterBlock(), worker(2, none, attrs{"node_labels": `{ a = "b" }`}))
		w.apply().has(adrift).lacks("reboot")
		w.expect("update n2")
		w.fail("plan", "-replace=liveboot_worker.n2").has(missing)
		w.configure(clusterBlock(), worker(2, attrs{"node_labels": `{ a = "b" }`}))
		w.run("plan", "-detailed-exitcode").lacks(adrift)
	})
}
