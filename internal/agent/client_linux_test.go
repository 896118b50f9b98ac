package agent_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os/exec"
	"strconv"
	"sync"
	"syscall"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

// login plays SSH for one boot of a machine.
type login struct {
	pid int
	// boot ends with the power, and all commands with it.
	boot    context.Context
	running *sync.WaitGroup
}

func (login) User() string { return "root" }

func (l login) Run(ctx context.Context, stdin io.Reader, argv ...string) ([]byte, error) {
	var stdout bytes.Buffer
	err := l.Stream(ctx, stdin, &stdout, argv...)
	return stdout.Bytes(), err
}

func (l login) Stream(_ context.Context, stdin io.Reader, stdout io.Writer, argv ...string) error {
	l.running.Add(1)
	defer l.running.Done()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(l.boot, "nsenter", append([]string{"--target", strconv.Itoa(l.pid), "--mount", "--net", "--"}, argv...)...)
	cmd.Env = []string{"PATH=/stand-ins:/usr/sbin:/usr/bin:/sbin:/bin"}
	// The stand-ins kill their whole process group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	// Left to exec, the command would not count as ended until its input has.
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		if stdin != nil {
			_, _ = io.Copy(input, stdin)
		}
		_ = input.Close()
	}()
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &sshconn.ExitError{Status: exit.ExitCode(), Stderr: stderr.String()}
	}
	return err
}

func (m *machine) do(order nodeapi.Order) error {
	_, err := m.Do(m.t.Context(), order)
	return err
}

func (m *machine) putFiles(files ...spec.File) error { return m.do(nodeapi.PutFiles{Files: files}) }

func (m *machine) putSecrets(files ...spec.File) error {
	return m.do(nodeapi.PutFiles{Files: files, Secret: true})
}

func (m *machine) checkInstall(disk string, consent spec.Consent) error {
	return m.do(nodeapi.Install{DryRun: true, Disk: disk, Consent: consent})
}

func (m *machine) erase(cluster string) error { return m.do(nodeapi.Erase{ClusterID: cluster}) }
