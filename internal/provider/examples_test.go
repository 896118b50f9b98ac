package provider

import (
	"os"
	"path/filepath"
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
	w.run("plan", "-var=backup_token=t", "-var=tailscale_key=k").has("Plan: 7 to add")
}
