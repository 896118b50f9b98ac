//go:build linux

// Package onnode is what a controller does to last: the agent's subcommand upkeep.
// Each command can be cut short and run again.
package onnode

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

var errUsage = errors.New(`usage:
  upkeep renew                       renew the certificates, if any expires within 60 days
  upkeep snapshot KIND KEEP [EVERY]  save /persist/snapshots/KIND-TIME.db, and keep the latest KEEP,
                                     or as far back as KEEP would reach at one EVERY 90m or 6h
  upkeep timers                      start the timers anew, after their units have changed`)

// Main takes the arguments that follow "upkeep". It sets the umask of the process.
func Main(args []string) error {
	unix.Umask(0o077)
	switch {
	case len(args) == 1 && args[0] == "renew":
		return renew()
	case len(args) == 1 && args[0] == "timers":
		return restartTimers()
	case len(args) > 0 && args[0] == "snapshot":
		s, err := parseSeries(args[1:])
		if err != nil {
			return err
		}
		return s.save()
	}
	return errUsage
}

func restartTimers() error {
	if err := sys.Do("systemctl", "daemon-reload"); err != nil {
		return err
	}
	for _, timer := range []string{"liveboot-renew.timer", "liveboot-snapshot.timer"} {
		var err error
		if sys.Exists("/etc/systemd/system/" + timer) {
			err = sys.Do("systemctl", "restart", timer)
		} else if sys.Do("systemctl", "--quiet", "is-active", timer) == nil {
			err = sys.Do("systemctl", "stop", timer)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A lock is shared with the programs that are run under it. One of them may
// outlive an agent that is killed, and the next run must wait for it.
type lock struct{ *os.File }

func awaitLock(name string) (lock, error) {
	f, err := os.OpenFile(self.Run+"/"+name, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return lock{}, err
	}
	if err := unix.Flock(int(f.Fd()), unix.LOCK_EX); err != nil {
		return lock{}, errors.Join(fmt.Errorf("locking %s: %w", f.Name(), err), f.Close())
	}
	return lock{f}, nil
}

// run passes on what the program says, to the journal or to the caller.
func (l lock) run(cmd *exec.Cmd) error {
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stdout, os.Stderr, []*os.File{l.File}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd.Args[0], err)
	}
	return nil
}
