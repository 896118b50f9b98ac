//go:build linux

package tasks

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// command makes one that writes to the task's log.
func command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

func named(name string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func run(name string, args ...string) error { return named(name, command(name, args...).Run()) }

// start runs a command in the background. The channel gives its result once.
func start(cmd *exec.Cmd) (<-chan error, error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() { ended <- named(cmd.Args[0], cmd.Wait()) }()
	return ended, nil
}

// output returns what a program prints, and logs its complaints.
func output(name string, args ...string) (string, error) {
	cmd := command(name, args...)
	cmd.Stdout = nil
	text, err := cmd.Output()
	return strings.TrimSpace(string(text)), named(name, err)
}

func phase(args ...string) error {
	return run("kubeadm", slices.Concat([]string{"init", "phase"}, args, []string{"--config", configPath})...)
}

func kubeadmVersion() (string, error) { return output("kubeadm", "version", "--output", "short") }

// answers is true if a URL gives a success within so many seconds.
func answers(url, seconds string) bool {
	return sys.Do("curl", "--silent", "--fail", "--insecure", "--globoff", "--noproxy", "*", "--max-time", seconds, "--output", "/dev/null", url) == nil
}

// supervise runs a command, and ends it if the watch fails first. That is a failure however the command then exits.
func supervise(cmd *exec.Cmd, watch func() error) error {
	ended, err := start(cmd)
	if err != nil {
		return err
	}
	objection := make(chan error, 1)
	go func() {
		if err := watch(); err != nil {
			objection <- err
		}
	}()
	select {
	case err = <-ended:
	case err = <-objection:
		_ = cmd.Process.Signal(syscall.SIGTERM)
		<-ended
	}
	return err
}
