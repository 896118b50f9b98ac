package provider

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
)

// The documentation's examples refer to each other, so they are checked as one.
func TestExamplesAreValid(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.write("versions.tf", "")
	w.write("id_ed25519.pub", publicKey)
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	w.write("backup-key.pub", key.Recipient().String())
	for _, pattern := range []string{"provider/*.tf", "resources/*/*.tf", "data-sources/*/*.tf", "ephemeral-resources/*/*.tf", "actions/*/*.tf"} {
		names, err := filepath.Glob(filepath.Join("..", "..", "examples", pattern))
		if err != nil || len(names) == 0 {
			t.Fatalf("no example matches %s (%v)", pattern, err)
		}
		for _, name := range names {
			content, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			// Other providers are not installed here.
			own, _, _ := strings.Cut(string(content), `provider "helm"`)
			w.write(filepath.Base(filepath.Dir(name))+"-"+filepath.Base(name), strings.ReplaceAll(own, "~/.ssh/", ""))
		}
	}
	w.run("plan", "-var=backup_token=t", "-var=database_password=p", "-var=tailscale_key=k").has("Plan: 8 to add")
}

const repository = "../.."

// copyModule puts a directory's configuration in the workspace.
func (w *workspace) copyModule(dir string, except ...string) {
	w.t.Helper()
	names, err := filepath.Glob(filepath.Join(repository, dir, "*.tf"))
	if err != nil || len(names) == 0 {
		w.t.Fatalf("%s has no configuration (%v)", dir, err)
	}
	for _, name := range names {
		content, err := os.ReadFile(name)
		if err != nil {
			w.t.Fatal(err)
		}
		if !slices.Contains(except, filepath.Base(name)) {
			w.write(filepath.Base(name), string(content))
		}
	}
}

func newExample(t *testing.T, name string, except ...string) *workspace {
	t.Helper()
	w := newWorkspace(t, "terraform")
	if !slices.Contains(except, "versions.tf") {
		w.remove("versions.tf")
	}
	w.copyModule("examples/"+name, except...)
	w.env = append(w.env, `TF_VAR_ssh_authorized_keys=["`+publicKey+`"]`)
	return w
}

func TestExamplesAndModulesAreFormatted(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.dir = repository
	w.run("fmt", "-check", "-diff", "-recursive", "examples", "modules")
}

func TestQuickstartExample(t *testing.T) {
	w := newExample(t, "quickstart")
	w.run("validate")
	plan := []string{"plan", "-var=endpoint=192.0.2.1",
		`-var=controllers={ c1 = { mac = "52:54:00:00:00:01", address = "192.0.2.1", bmc = "198.51.100.1" } }`,
		`-var=workers={ w1 = { mac = "52:54:00:00:00:02", address = "192.0.2.2", bmc = "198.51.100.2", disk = "/dev/sdb" } }`,
	}
	w.run(plan...).has("Plan: 3 to add", `kubernetes_version = "1.36.8"`, `os_version = "4757.2.4"`).lacks("newer")
	w.write("plugin.yaml", configMapText("plugin", "x"))
	w.write("web.yaml", configMapText("web", "x"))
	w.run(append(plan, "-var=network_plugin=plugin.yaml", `-var=workloads=["web.yaml"]`)...).has("Plan: 5 to add", "wait_for_nodes = true")
}

func TestAirGappedExample(t *testing.T) {
	ca, err := os.ReadFile("../boot/ignition/testdata/ca.crt")
	if err != nil {
		t.Fatal(err)
	}
	w := newExample(t, "air-gapped")
	w.run("validate")
	w.run("plan", "-var=ca_bundle="+string(ca)).has("Plan: 4 to add")
}

func TestImportExample(t *testing.T) {
	w := newExample(t, "import", "main.tf")
	w.apply()
	w.remove("terraform.tfstate")
	w.copyModule("examples/import")
	w.run("validate")
	w.run("plan").has("Plan: 3 to import, 0 to add, 0 to change, 0 to destroy")
}

// Only Terraform's registry and GitHub have the matchbox provider.
func TestMatchboxExampleWithoutMatchbox(t *testing.T) {
	w := newExample(t, "matchbox", "versions.tf", "matchbox.tf")
	w.write("main.tf", strings.Replace(w.read("main.tf"), "[matchbox_group.all]", "[data.liveboot_ignition.all]", 1))
	w.run("validate")
	w.run("plan").has("Plan: 4 to add")
}
