package puppet

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/puppet/onnode"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

func TestNoPuppetHasNoFiles(t *testing.T) {
	if files, err := Files(spec.Puppet{}, `{"a":1}`, Facts{}); files != nil || err != nil {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestFilesRefuseBadSettings(t *testing.T) {
	if _, err := Files(spec.Puppet{Repository: "-x", Tag: "v1"}, "", Facts{}); err == nil {
		t.Error("a bad repository passed")
	}
	if _, err := Files(spec.Puppet{Repository: "example.com:site", Tag: "v1"}, "[]", Facts{}); err == nil {
		t.Error("a list passed as the node's values")
	}
}

func TestSystemdTakesTheUnits(t *testing.T) {
	files, err := Files(spec.Puppet{Repository: "example.com:site", Tag: "v1"}, "", Facts{})
	must(t, err)
	dir := t.TempDir()
	args := []string{"verify", "--recursive-errors=no"}
	for _, f := range files {
		if name, isUnit := strings.CutPrefix(f.Path, units+"liveboot-"); isUnit {
			if name == "puppet.timer" && !strings.Contains(f.Content, "OnUnitActiveSec=12960\nRandomizedDelaySec=2880\n") {
				t.Errorf("the timer does not average four hours:\n%s", f.Content)
			}
			path := filepath.Join(dir, "liveboot-"+name)
			must(t, os.WriteFile(path, []byte(strings.ReplaceAll(f.Content, onnode.ProgramPath, "/bin/true")), 0o644))
			args = append(args, path)
		}
	}
	if out, err := exec.Command(testenv.Tool(t, "systemd-analyze"), args...).CombinedOutput(); err != nil || strings.Contains(string(out), "liveboot") {
		t.Errorf("%v: %s", err, out)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
