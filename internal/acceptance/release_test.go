//go:build linux

package acceptance

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

// Each of these builds a version that no other build has, so that the version
// tells which binary ran.

func TestAccReleaseArchive(t *testing.T) {
	const version = "0.1.101"
	u := newNewcomer(t)
	testenv.Tool(t, "goreleaser")
	u.run("make", "dist", "PLATFORMS=host", "VERSION="+version)

	release := "terraform-provider-liveboot_" + version
	archive := release + "_" + hostPlatform + ".zip"
	checked := u.run("env", "--chdir", "dist", "LC_ALL=C", "sha256sum", "--check", release+"_SHA256SUMS")
	if want := archive + ": OK\n" + release + "_manifest.json: OK\n"; checked != want {
		t.Errorf("the checksums: got %q, want %q", checked, want)
	}
	packed := unzip(t, filepath.Join(u.clone, "dist", archive))
	for _, notice := range []string{"==== go go1.", "==== github.com/hashicorp/terraform-plugin-framework v", "Mozilla Public License"} {
		if !strings.Contains(packed, notice) {
			t.Errorf("the archive lacks the notice %q", notice)
		}
	}
	// A packed mirror holds archives as they are published.
	for _, registry := range registries {
		u.run("install", "-D", "-m", "644", "-t", filepath.Join(u.home, ".terraform.d/plugins", registry, "liveboot/liveboot"), "dist/"+archive)
	}
	u.bringsUpClusters(version, "dist/*/terraform-provider-liveboot_v"+version)
}

func TestAccReleaseSource(t *testing.T) {
	const version = "0.1.102"
	u := newNewcomer(t)
	u.run("make", "install", "VERSION="+version)
	u.bringsUpClusters(version, "bin/terraform-provider-liveboot")
}

const hostPlatform = runtime.GOOS + "_" + runtime.GOARCH

// registries has the host at which each CLI looks for liveboot/liveboot.
var registries = map[string]string{"terraform": "registry.terraform.io", "tofu": "registry.opentofu.org"}

// newcomer has an empty home, and a clone of the checkout's last commit. The
// checkout itself is only read, since the tests run as root.
type newcomer struct {
	*testing.T
	home, clone string
	env         []string
}

func newNewcomer(t *testing.T) *newcomer {
	t.Helper()
	requireLab(t)
	testenv.Tool(t, "git")
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	// The make that runs the tests must not hand its flags to the one in the clone.
	u := &newcomer{T: t, home: t.TempDir(), clone: t.TempDir(), env: append(os.Environ(), "MAKEFLAGS=")}
	// Go would look for its settings and caches in the new home.
	for _, name := range []string{"GOENV", "GOCACHE", "GOMODCACHE"} {
		u.env = append(u.env, name+"="+strings.TrimSpace(u.run("go", "env", name)))
	}
	u.run("git", "clone", (&url.URL{Scheme: "file", Path: checkout}).String(), ".")
	u.env = append(u.env, "HOME="+u.home)
	return u
}

// run returns the standard output of a command in the clone, outside the rack.
func (u *newcomer) run(name string, args ...string) string {
	u.Helper()
	cmd := exec.CommandContext(u.Context(), name, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = u.clone, u.env, &stderr
	output, err := cmd.Output()
	if err != nil {
		u.Fatalf("%s %s: %v\n%s%s", name, strings.Join(args, " "), err, output, &stderr)
	}
	return string(output)
}

// bringsUpClusters has each CLI make a cluster with what it finds in the home,
// which must be the binary that the pattern matches in the clone.
func (u *newcomer) bringsUpClusters(version, pattern string) {
	built, err := filepath.Glob(filepath.Join(u.clone, pattern))
	if err != nil || len(built) != 1 {
		u.Fatalf("%s: got %q and %v, want one file", pattern, built, err)
	}
	program := "terraform-provider-liveboot_v" + version

	for _, cli := range []string{"terraform", "tofu"} {
		u.Run(cli, func(t *testing.T) {
			s := newScenario(t, cli, lab.Machines("c1"))
			// Every scenario starts out initialized with the checkout's provider.
			for _, name := range []string{"terraform.d", ".terraform", ".terraform.lock.hcl", "terraform.log"} {
				s.must(os.RemoveAll(s.path(name)))
			}
			s.Env = append(s.Env, "HOME="+u.home)
			s.succeed("init")

			installed := s.path(filepath.Join(".terraform/providers", registries[cli], "liveboot/liveboot", version, hostPlatform, program))
			if s.read(installed) != s.read(built[0]) {
				s.Fatalf("%s is not a copy of %s", installed, built[0])
			}
			s.equal("the version", s.run(installed, "version"), fmt.Sprint("terraform-provider-liveboot ", version, " ", hostPlatform))

			s.bringUp()
			s.planIsEmpty()
			// The CLI begins each of a provider's log lines with the name of its file.
			if !strings.Contains(s.read(s.path("terraform.log")), " provider."+program+": c1: ") {
				s.Errorf("the log does not show %s at work on c1", program)
			}
		})
	}
}
