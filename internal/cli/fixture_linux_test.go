package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

const (
	bootAddress = "127.0.0.1:8080"
	apiAddress  = "127.0.0.1:8443"
	tftpAddress = "127.0.0.1:69"
	loaderText  = "the loader"
)

// TestMain makes the test binary the program, when it is given a subcommand.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		os.Exit(Run(context.Background(), "test", os.Args[1:]))
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want it to hold %q", got, want)
		}
	}
}

// isolated runs the test again, with a network and mounts of its own, and
// reports whether this is that second run.
func isolated(t *testing.T) bool {
	testenv.Root(t)
	if os.Getenv("ISOLATED_TEST") == t.Name() {
		must(t, netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}))
		return true
	}
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=9m", "-test.parallel=32")
	cmd.Env = append(os.Environ(), "ISOLATED_TEST="+t.Name(), bootserver.EnvURL+"=", bootserver.EnvToken+"=")
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	out, err := cmd.CombinedOutput()
	if errors.Is(err, os.ErrPermission) {
		testenv.Missing(t, "the right to make network and mount namespaces")
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

// server is serve in a child process.
type server struct {
	*exec.Cmd
	directory string
	// wait returns the log once the process has ended.
	wait func() (string, error)
}

func loaderDirectory(t *testing.T) string {
	directory := t.TempDir()
	must(t, os.WriteFile(filepath.Join(directory, "undionly.kpxe"), []byte(loaderText), 0o644))
	return directory
}

func serve(t *testing.T, directory string) server {
	t.Helper()
	return start(t, directory, exec.Command(os.Args[0], "serve", "--directory", directory, "--ipxe-directory", loaderDirectory(t), "--log-format", "json"))
}

// start returns once the server listens on every port.
func start(t *testing.T, directory string, cmd *exec.Cmd) server {
	t.Helper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stderr, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	var log strings.Builder
	ready, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for lines := bufio.NewScanner(io.TeeReader(stderr, &log)); lines.Scan(); {
			if strings.Contains(lines.Text(), "API listening") {
				close(ready)
			}
		}
	}()
	s := server{cmd, directory, sync.OnceValues(func() (string, error) {
		<-ended
		return log.String(), cmd.Wait()
	})}
	t.Cleanup(func() { s.kill() })
	select {
	case <-ready:
	case <-ended:
		t.Fatalf("the server did not start:\n%s", s.kill())
	}
	return s
}

// kill returns the log.
func (s server) kill() string {
	_ = s.Process.Kill()
	log, _ := s.wait()
	return log
}

func (s server) token(t *testing.T) string {
	text, err := os.ReadFile(filepath.Join(s.directory, "token"))
	must(t, err)
	return string(text)
}

// secret is the part of the token that a client sends.
func (s server) secret(t *testing.T) string { return strings.Split(s.token(t), ".")[1] }

func (s server) client(t *testing.T) bootserver.Service {
	client, err := bootserver.Remote(apiAddress, s.token(t), nil)
	must(t, err)
	t.Cleanup(func() { must(t, client.Close()) })
	return client
}

func get(t *testing.T, path string) (code int, body string) {
	t.Helper()
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + bootAddress + path)
	must(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(data)
}

func wantPage(t *testing.T, path string, code int, texts ...string) {
	t.Helper()
	got, body := get(t, path)
	if got != code {
		t.Errorf("%s gave %d, want %d", path, got, code)
	}
	wantText(t, body, texts...)
}

func wantRun(t *testing.T, status int, line string, texts ...string) string {
	t.Helper()
	var out strings.Builder
	if got := run(t.Context(), "test", strings.Fields(line), &out, &out); got != status {
		t.Errorf("%q ended with %d, want %d:\n%s", line, got, status, &out)
	}
	wantText(t, out.String(), texts...)
	return out.String()
}
