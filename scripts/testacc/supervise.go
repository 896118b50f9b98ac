//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	superviseCommand = "supervise"
	exitInterrupted  = 130

	// prSetChildSubreaper makes orphaned descendants the caller's children.
	prSetChildSubreaper = 36
)

// supervise is the part that runs as root. It runs the test binary until it ends
// or standard input closes, and returns an exit code once all that it started is
// gone. A signal would not do: sudo does not relay one from its own process
// group, and a runner that is killed sends none.
func supervise(ctx context.Context, args []string) int {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()

	status, err := runTest(ctx, args)
	interrupted := ctx.Err() != nil || status.Signal() == syscall.SIGINT || status.Signal() == syscall.SIGTERM
	if err = errors.Join(err, endOrphans()); err != nil {
		fmt.Fprintln(os.Stderr, "testacc:", err)
	}
	switch {
	case interrupted:
		return exitInterrupted
	case err != nil || status.ExitStatus() != 0:
		return 1
	}
	return 0
}

func runTest(ctx context.Context, args []string) (status syscall.WaitStatus, err error) {
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, prSetChildSubreaper, 1, 0); errno != 0 {
		return 0, os.NewSyscallError("prctl", errno)
	}
	// Pdeathsig follows the thread that started the child.
	runtime.LockOSThread()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	// In a group of its own, the test cannot mistake Ctrl-C for the failure of a command.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
	// Orphans are reaped as they end, as init would: a rack cannot go while it has a zombie.
	for {
		if pid, err := syscall.Wait4(-1, &status, 0, nil); err != nil || pid == cmd.Process.Pid {
			return status, err
		}
	}
}

// endOrphans waits for the keeper to remove the rack, which would stand in the
// next scenario's way. SIGTERM also ends one that was released, as a demo's is.
func endOrphans() error {
	signal := syscall.SIGTERM
	for deadline := time.Now().Add(2 * time.Minute); ; {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		switch {
		case errors.Is(err, syscall.ECHILD):
			return nil
		case err != nil:
			return err
		case pid != 0:
			continue
		case time.Now().After(deadline):
			signal = syscall.SIGKILL
		}
		lists, _ := filepath.Glob("/proc/self/task/*/children")
		for _, list := range lists {
			// A thread that has ended has no list, and no children.
			children, _ := os.ReadFile(list)
			for child := range strings.FieldsSeq(string(children)) {
				if pid, err := strconv.Atoi(child); err == nil {
					_ = syscall.Kill(pid, signal)
				}
			}
		}
		time.Sleep(100 * time.Millisecond)
	}
}
