package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

func TestServeOpensTheStandardPortsAndStopsOnASignal(t *testing.T) {
	if directory := os.Getenv("SERVE_DIRECTORY"); directory != "" {
		os.Exit(Run(t.Context(), "test", []string{"serve", "--directory", directory, "--ipxe-directory", directory, "--log-format", "json"}))
	}
	testenv.Root(t)
	directory := t.TempDir()
	if err := os.WriteFile(filepath.Join(directory, "undionly.kpxe"), []byte("loader"), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	cmd.Env = append(os.Environ(), "SERVE_DIRECTORY="+directory)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if errors.Is(err, os.ErrPermission) {
		testenv.Missing(t, "the right to make network namespaces")
	}
	if err != nil {
		t.Fatal(err)
	}

	var log strings.Builder
	lines := bufio.NewScanner(io.TeeReader(stderr, &log))
	for lines.Scan() {
		if !strings.Contains(lines.Text(), `"msg":"API listening"`) {
			continue
		}
		sockets, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/udp", cmd.Process.Pid))
		for _, port := range []int{69, 4011} {
			if !strings.Contains(string(sockets), fmt.Sprintf(":%04X ", port)) {
				t.Errorf("UDP port %d is not open:\n%s", port, sockets)
			}
		}
		if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
			t.Error(err)
		}
	}
	if err := cmd.Wait(); err != nil || !strings.Contains(log.String(), `"msg":"stopping"`) {
		t.Fatalf("it ended with %v:\n%s", err, log.String())
	}
	token, err := os.ReadFile(filepath.Join(directory, "token"))
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(log.String(), strings.Split(string(token), ".")[1]) {
		t.Error("the token is in the log")
	}
}
