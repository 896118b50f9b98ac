//go:build linux

package serving

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab/bench"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

var (
	//go:embed nginx.conf
	nginxConfig []byte
	//go:embed dnsmasq.conf
	dnsmasqConfig []byte
)

// server is a program that logs to its standard error.
type server struct {
	name    string
	command []string
	// ready is in the log once its ports are open.
	ready string
}

func (s *site) liveboot(machines int) server {
	return server{fmt.Sprintf("liveboot with %d machines", machines), []string{s.Provider, "serve", "--directory", s.inventory(machines)}, "API listening"}
}

func (s *site) nginx() server {
	return server{"nginx", []string{"nginx", "-e", "stderr", "-p", s.Dir, "-c", "nginx.conf"}, "getrlimit"}
}

func (s *site) dnsmasq() server {
	return server{"dnsmasq", []string{"dnsmasq", "--conf-file=" + s.path("dnsmasq.conf"), "--tftp-root=" + s.path("tftp")}, "TFTP root"}
}

// process is a running server's id.
type process int

// with starts a server afresh on a new network, and calls use on the thread of
// the machines.
func (s *site) with(ctx context.Context, srv server, use func(process) error) error {
	log, err := os.OpenFile(filepath.Join(s.Dir, "server.log"), os.O_CREATE|os.O_TRUNC|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	return withNetwork(func(n network) error {
		cmd := exec.Command(srv.command[0], srv.command[1:]...)
		cmd.Stderr = log
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
		if err := n.server.Do(cmd.Start); err != nil {
			return err
		}
		running, ended := context.WithCancelCause(ctx)
		waited := make(chan struct{})
		go func() {
			ended(errors.Join(errors.New("it ended"), cmd.Wait()))
			close(waited)
		}()
		defer func() {
			_ = cmd.Process.Kill()
			<-waited
		}()
		if err := awaitText(running, log.Name(), srv.ready); err != nil {
			return fmt.Errorf("starting %s: %w", srv.name, err)
		}
		return n.machines.Do(func() error { return use(process(cmd.Process.Pid)) })
	})
}

func awaitText(ctx context.Context, file, text string) error {
	return wait.Grace(ctx, func() error {
		log, err := os.ReadFile(file)
		if err != nil || bytes.Contains(log, []byte(text)) {
			return wait.Final(err)
		}
		return fmt.Errorf("its log does not say %q:\n%s", text, log)
	})
}

// cpuTime is that of all threads, in the kernel too.
func (p process) cpuTime() (time.Duration, error) {
	// The kernel's encoding, as in clock_getcpuclockid(3).
	clock := ^int32(p)<<3 | 2
	var t unix.Timespec
	err := unix.ClockGettime(clock, &t)
	return time.Duration(t.Nano()), err
}

// awaitIdle returns once the server has all but stopped using its CPU.
func (p process) awaitIdle(ctx context.Context) error {
	const span = 100 * time.Millisecond
	return wait.Grace(ctx, func() error {
		before, beforeErr := p.cpuTime()
		time.Sleep(span)
		after, afterErr := p.cpuTime()
		if err := errors.Join(beforeErr, afterErr); err != nil || after-before < span/100 {
			return wait.Final(err)
		}
		return errors.New("the server has not fallen idle")
	})
}

// peakMB is the most memory that has been resident.
func (p process) peakMB() (float64, error) {
	_, peak, err := bench.PeakMemory(int(p))
	return float64(peak) / 1e6, err
}
