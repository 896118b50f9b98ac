package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/ignition"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

// A machine that is silent may be testing its memory, and gets the whole timeout.
// One that is up and wrong will not mend itself, and fails its job early.

// stuckAfter outlasts what a sound boot shows for a while, such as an sshd that has no keys yet.
const stuckAfter = 90 * time.Second

var errStuck = fmt.Errorf("the machine is up, and nothing has changed for %s", stuckAfter)

func hasGivenUp(err error) bool { return errors.Is(err, errTimeout) || errors.Is(err, errStuck) }

// streak times an unbroken run of bad looks.
type streak struct{ since time.Time }

// lasts notes one more look, and reports whether the run has reached stuckAfter.
func (s *streak) lasts(bad bool) bool {
	if !bad {
		s.since = time.Time{}
	} else if s.since.IsZero() {
		s.since = time.Now()
	}
	return bad && time.Since(s.since) >= stuckAfter
}

// isUpAndWrong judges a failed look at a machine that should be booting.
func (j *job) isUpAndWrong(ctx context.Context, err error, live bool) bool {
	runsSSH := j.host != nil || errors.Is(err, sshconn.ErrAuthentication) || errors.As(err, new(*sshconn.ExitError))
	switch {
	case runsSSH:
		// Without a BMC, the old OS runs until a person netboots the machine.
		return j.bmc != nil || !live || j.hasFetchedConfig(ctx)
	case errors.Is(err, syscall.ECONNREFUSED) && !sshconn.IsBastionError(err):
		// iPXE refuses connections too, and so does Linux while Ignition downloads.
		return !ignition.Downloads(j.Node.Node) && (!live || j.hasFetchedConfig(ctx))
	}
	return false
}

func (j *job) progress(ctx context.Context) (netboot.Progress, error) {
	return briefly(ctx, func(ctx context.Context) (netboot.Progress, error) { return j.site.config.Boot.Progress(ctx, j.MAC) })
}

func (j *job) hasFetchedConfig(ctx context.Context) bool {
	progress, err := j.progress(ctx)
	return err == nil && progress.Stage == netboot.StageIgnition
}

// untilRunning is until, for something that needs the node's containerd and kubelet.
// It gives up once one of them has stayed down.
func (j *job) untilRunning(ctx context.Context, try func() error) error {
	var down streak
	looked := time.Now()
	return until(ctx, func() error {
		err := try()
		if err == nil || j.host == nil || time.Since(looked) < probeTimeout {
			return err
		}
		looked = time.Now()
		if report, _ := briefly(ctx, j.host.StoppedUnit); down.lasts(report != "") {
			return finalError{errors.New(report)}
		}
		return err
	})
}
