//go:build linux

package lab

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// ErrNoRack says that no rack is running.
var ErrNoRack = errors.New("no rack is running")

// Rack is a handle on the running rack.
type Rack struct {
	Info
	control *rpc.Client
	// lifeline keeps the rack alive. The kernel closes it if this process dies.
	lifeline io.WriteCloser
	keeper   *exec.Cmd
}

// Start brings up a rack whose machines are all off. program is cmd/rack. The
// rack goes away with this process, however that ends, unless it is released.
func Start(ctx context.Context, program string, plan Plan, progress io.Writer) (*Rack, error) {
	encoded, err := json.Marshal(plan)
	if err != nil {
		return nil, err
	}
	keeper := exec.CommandContext(context.WithoutCancel(ctx), program, "keep", string(encoded))
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := keeper.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := keeper.StdoutPipe()
	if err != nil {
		return nil, err
	}
	keeper.Stderr = keeper.Stdout
	if err := keeper.Start(); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = lifeline.Close() })()

	for lines := bufio.NewScanner(output); lines.Scan(); {
		if lines.Text() != ReadyLine {
			fmt.Fprintln(progress, lines.Text())
			continue
		}
		rack, err := Attach()
		if err != nil {
			return nil, errors.Join(err, lifeline.Close(), keeper.Wait())
		}
		rack.lifeline, rack.keeper = lifeline, keeper
		return rack, nil
	}
	return nil, errors.Join(errors.New("the rack did not start"), keeper.Wait())
}

// ReadyLine is what the rack prints when it takes orders.
const ReadyLine = "ready"

// Attach returns a handle on a rack that another process started.
func Attach() (*Rack, error) {
	control, err := rpc.Dial("unix", ControlSocket)
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrNoRack, err)
	}
	rack := &Rack{control: control}
	return rack, control.Call("Rack.Info", struct{}{}, &rack.Info)
}

// Release lets the rack outlive the process that started it.
func (r *Rack) Release() error {
	_, err := io.WriteString(r.lifeline, "release\n")
	return err
}

// Stop removes a rack that this process started, with its disks and logs.
func (r *Rack) Stop() error {
	return errors.Join(r.control.Close(), r.lifeline.Close(), r.keeper.Wait())
}

// Do carries out an action on a machine.
func (r *Rack) Do(machine string, action Action) error {
	return r.control.Call("Rack.Do", Order{Machine: machine, Action: action}, &struct{}{})
}

// Report tells a machine's state.
func (r *Rack) Report(machine string) (Report, error) {
	var report Report
	err := r.control.Call("Rack.Report", machine, &report)
	return report, err
}

// Chassis passes on a BMC simulator's request, and returns the answer.
func (r *Rack) Chassis(call ChassisCall) (string, error) {
	var answer string
	err := r.control.Call("Rack.Chassis", call, &answer)
	return answer, err
}

// Command prepares a program to run on the operator's host in the rack, where
// nothing else can be reached. It has a clean environment, and dies with the rack.
func (r *Rack) Command(ctx context.Context, dir, name string, args ...string) *exec.Cmd {
	enter := []string{"--target", strconv.Itoa(r.PID), "--net", "--mount", "--pid", "--", "env", "--chdir", dir, name}
	cmd := exec.CommandContext(ctx, "nsenter", append(enter, args...)...)
	cmd.Env = []string{"PATH=" + r.Path, "HOME=" + Dir, "TERM=" + os.Getenv("TERM"), "SSH_AUTH_SOCK=" + AgentSocket}
	// nsenter forks, so the whole group has to be ended.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	return cmd
}
