package puppet

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/puppet/onnode"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

const isolated = "LIVEBOOT_TEST_ISOLATED"

// TestMain starts again with no network but loopback and no process but its own,
// whatever Facter may look for. On a node it stands for the agent.
func TestMain(m *testing.M) {
	if os.Args[0] == nodeapi.AgentPath && os.Args[1] == "puppet" {
		if err := onnode.Main(os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	if os.Geteuid() != 0 || os.Getenv(isolated) != "" {
		os.Exit(m.Run())
	}
	argv := append([]string{"sh", "-c", `exec unshare --net --pid --kill-child --mount-proc sh -c 'ip link set lo up && "$@"; exit' sh "$@"`, "sh"}, os.Args...)
	panic(syscall.Exec("/bin/sh", argv, append(os.Environ(), isolated+"=1")))
}

// A node is a throwaway root, with this machine's programs.
type node struct {
	*testing.T
	pid string
}

func newNode(t *testing.T, args ...string) node {
	testenv.Root(t)
	for _, tool := range []string{"git", "puppet"} {
		testenv.Tool(t, tool)
	}
	t.Parallel()
	agent, err := os.Executable()
	must(t, err)
	holder := exec.Command("unshare", append([]string{"--mount", "bash", "testdata/node.sh", t.TempDir(), agent}, args...)...)
	holder.Stderr = os.Stderr
	stdin, err := holder.StdinPipe()
	must(t, err)
	stdout, err := holder.StdoutPipe()
	must(t, err)
	must(t, holder.Start())
	t.Cleanup(func() {
		stdin.Close()
		must(t, holder.Wait())
	})
	_, err = bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	return node{t, strconv.Itoa(holder.Process.Pid)}
}

// Run kills the command's whole session when ctx ends, as the worst loss of SSH would.
func (n node) Run(ctx context.Context, program string, args ...string) ([]byte, error) {
	return n.run(ctx, nil, append([]string{program}, args...)...)
}

func (n node) run(ctx context.Context, stdin io.Reader, argv ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "nsenter", append([]string{"--target", n.pid, "--mount", "--root", "--wd"}, argv...)...)
	cmd.Stdin = stdin
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd.Output()
}

func (n node) sh(script string) string {
	n.Helper()
	out, err := n.run(n.Context(), nil, "bash", "-ec", "exec 2>&1; "+script)
	if err != nil {
		n.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

func (n node) write(f spec.File) {
	n.Helper()
	_, err := n.run(n.Context(), strings.NewReader(f.Content), "install", "-D", fmt.Sprintf("--mode=%o", f.Mode), "/dev/stdin", f.Path)
	must(n.T, err)
}

func (n node) declare(p spec.Puppet, values string) {
	n.Helper()
	files, err := Files(p, values, Facts{Cluster: "lab", Name: "w1", Role: "worker", Pool: "gpu"})
	must(n.T, err)
	for _, f := range files {
		n.write(f)
	}
	n.sh("ln -sf " + onnode.ProgramPath + " " + ScriptPath)
}

// standIn replaces Puppet, which takes seconds, where only git is under test.
// It prints the manifest's directory to /ran.
func (n node) standIn() {
	n.write(spec.File{Path: "/usr/local/sbin/puppet", Mode: 0o755, Content: "#!/bin/bash\n" + `cat "${@: -1}"/* >/ran; echo events: >"${@: -2:1}"`})
}

// expect makes a run, and checks its outcome and the copy that is kept.
func (n node) expect(result onnode.Result, tag, detail string) Outcome {
	n.Helper()
	got, err := RunWhenFree(n.Context(), n)
	must(n.T, err)
	if got.Result != result || got.Tag != tag || !strings.Contains(got.Detail, detail) || (detail == "") != (got.Detail == "") || got.At.IsZero() {
		n.Fatalf("got %+v; want %s, tag %q and detail %q\n%s", got, result, tag, detail, n.sh("cat /run/liveboot/puppet.log"))
	}
	var kept Outcome
	must(n.T, json.Unmarshal([]byte(n.sh("cat "+onnode.OutcomePath)), &kept))
	if kept != got {
		n.Errorf("%+v was kept, but %+v was printed", kept, got)
	}
	return got
}

func (n node) has(path, want string) {
	n.Helper()
	if got := n.sh("cat " + path); got != want {
		n.Errorf("%s holds %q; want %q", path, got, want)
	}
}

// A forge serves repositories over git's plain HTTP protocol.
type forge struct {
	*testing.T
	dir, url string
	// broken is a part of the paths that are answered with an error.
	broken atomic.Pointer[string]
	hangs  atomic.Bool
}

func newForge(t *testing.T) *forge {
	f := &forge{T: t, dir: t.TempDir()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.hangs.Load() {
			<-r.Context().Done()
		} else if part := f.broken.Load(); part != nil && strings.Contains(r.URL.Path, *part) {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			http.FileServer(http.Dir(f.dir)).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

// commit runs a script in a repository, commits and tags what it made, and returns the commit.
func (f *forge) commit(repository, tag, script string) string {
	f.Helper()
	dir := filepath.Join(f.dir, repository)
	must(f.T, os.MkdirAll(filepath.Join(dir, "manifests"), 0o755))
	cmd := exec.Command("bash", "-ec", `{ git init; git config user.name Test; git config user.email test@example.com
		`+script+`
		git add --all; git commit --allow-empty -m work; git tag --force -m work "$0"; git update-server-info; } >&2; git rev-parse HEAD`, tag)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		f.Fatalf("%v: %s", err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (f *forge) site(tag string) spec.Puppet {
	return spec.Puppet{Repository: f.url + "/site/.git", Tag: tag}
}
