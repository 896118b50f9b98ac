//go:build linux

package onnode

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// These are exit statuses. The time limits are timeout(1)'s, so that they hold even if the agent is killed.
const (
	notRun   = -1
	timedOut = 124
	killed   = 128 + int(syscall.SIGKILL)
)

// command sets up a program that writes to the log. It shares the lock, so that
// no other run starts beside a Puppet that has outlived the agent.
func (r *run) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = r.log, r.log, []*os.File{r.lock}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// output returns what a command prints, which then stays out of the log.
func output(cmd *exec.Cmd) (string, error) {
	cmd.Stdout = nil
	text, err := cmd.Output()
	return strings.TrimRight(string(text), "\n"), err
}

// exitStatus counts as a shell does.
func exitStatus(err error) int {
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return notRun
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return exit.ExitCode()
}

func logged(prefix string) string {
	log, _ := os.ReadFile(logPath)
	return firstComplaint(string(log), prefix)
}

// firstComplaint returns the start of the first line with a prefix, or nothing. A warning,
// or a fact that could not be resolved, is never why a run failed.
func firstComplaint(log, prefix string) string {
	harmless := []string{"Error: Facter:", "Warning:", "warning:", "hint:"}
	for line := range strings.SplitSeq(strings.ReplaceAll(log, "\r", ""), "\n") {
		starts := func(with string) bool { return strings.HasPrefix(line, with) }
		if line != "" && starts(prefix) && !slices.ContainsFunc(harmless, starts) {
			return strings.ToValidUTF8(line[:min(len(line), 400)], "\uFFFD")
		}
	}
	return ""
}
