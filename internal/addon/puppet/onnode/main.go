//go:build linux

package onnode

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

var errUsage = errors.New(`usage:
  puppet run          run now, unless a run is going, and print the outcome as JSON
  puppet run --wait   the same, but wait for a run that is going, and then run
  puppet timers       start the timer anew, after its unit has changed`)

// Main takes the arguments that follow "puppet". It may set the umask and the environment of the process.
func Main(args []string) error {
	switch strings.Join(args, " ") {
	case "run", "run --wait":
		return detach(args[1:])
	case "detached", "detached --wait":
		return runDetached(len(args) > 1)
	case "timers":
		if err := sys.Do("systemctl", "daemon-reload"); err != nil {
			return err
		}
		return sys.Do("systemctl", "restart", "liveboot-puppet.timer")
	}
	return errUsage
}

// In a session of its own, a run outlives a terminal or an SSH connection.
func detach(options []string) error {
	cmd := exec.Command(ProgramPath, append([]string{"detached"}, options...)...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setsid: true}
	answer, err := sys.Output(cmd)
	if answer == "" {
		return errors.Join(err, errors.New("the run ended without an outcome; see "+logPath))
	}
	_, err = fmt.Print(answer)
	return err
}
