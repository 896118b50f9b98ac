//go:build linux

package sysext

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

// machine is a root of its own, with systemd's real tools: see testdata/root.sh.
type machine struct {
	*testing.T
	mirror string
}

// onMachine starts the calling test again on such a root, and runs the function there.
func onMachine(t *testing.T, test func(m machine)) {
	t.Helper()
	if os.Args[0] == "/test/program" {
		server := httptest.NewServer(http.FileServer(http.Dir("/tmp")))
		defer server.Close()
		test(machine{t, server.URL})
		return
	}
	testenv.Root(t)
	for _, tool := range []string{"unshare", "mkfs.ext4", "mksquashfs", "curl", "systemd-sysext", "systemd-sysusers", "systemd-tmpfiles"} {
		testenv.Tool(t, tool)
	}
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	output, err := exec.CommandContext(t.Context(), "unshare", "--mount", "--propagation", "private",
		"bash", "testdata/root.sh", t.TempDir(), program, "-test.v", "-test.run", "^"+t.Name()+"$").CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, output)
	}
}

func (m machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m machine) sh(script string) string {
	m.Helper()
	output, err := sys.Run("sh", "-ec", script)
	if err != nil {
		m.Fatalf("%s: %v", script, err)
	}
	return strings.TrimSpace(output)
}

func (m machine) expect(want, script string) {
	m.Helper()
	if got := m.sh(script); got != want {
		m.Errorf("%s: got %q, want %q", script, got, want)
	}
}

// publish packs files, by their paths, into an image on the mirror.
func (m machine) publish(name string, files map[string]string) nodeapi.PutExtension {
	m.Helper()
	tree, err := os.MkdirTemp("", name)
	m.must(err)
	m.must(os.Chmod(tree, 0o755))
	m.must(sys.WriteFile(tree+"/usr/lib/extension-release.d/extension-release."+name, "ID=_any\n", 0o644))
	for path, content := range files {
		m.must(sys.WriteFile(tree+path, content, 0o644))
	}
	m.must(sys.Do("mksquashfs", tree, tree+".raw", "-quiet", "-no-progress"))
	digest, err := sys.Digest(tree + ".raw")
	m.must(err)
	return nodeapi.PutExtension{Name: name, URL: m.mirror + "/" + filepath.Base(tree) + ".raw", SHA256: digest}
}

// hold keeps the images that are merged now open, as a process does that runs from one.
func (m machine) hold(path string) (release func()) {
	m.Helper()
	f, err := os.Open(path)
	m.must(err)
	return func() {
		m.must(f.Close())
		// The kernel frees a loop device a little later.
		m.sh(`timeout 20 sh -c 'until [ "$(losetup --noheadings --output BACK-MAJ:MIN | grep -cw "$(mountpoint --fs-devno /persist)")" -le "$(ls /run/extensions | wc -l)" ]; do sleep 0.05; done'`)
	}
}

// reimage leaves nothing but the partition.
func (m machine) reimage() {
	m.Helper()
	m.sh(`systemd-sysext unmerge; rm -rf /run/extensions /run/liveboot /etc/default/*; sed -i '/^root:/!d' /etc/passwd /etc/group; rm -f /etc/*shadow`)
}
