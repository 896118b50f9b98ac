package node

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/ignition"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

// A machine that is silent may be testing its memory, and gets the whole timeout.
// One that is up and wrong will not mend itself, and fails its operation early.

// stuckAfter outlasts what a sound boot shows for a while, such as an sshd that has no keys yet.
const stuckAfter = 90 * time.Second

var errStuck = fmt.Errorf("the machine is up, and nothing has changed for %s", stuckAfter)

func hasGivenUp(err error) bool { return errors.Is(err, wait.ErrTimeout) || errors.Is(err, errStuck) }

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
func isUpAndWrong(ctx context.Context, op *operation, live bool) bool {
	hasFetchedConfig := func() bool {
		progress, err := bootProgress(ctx, op)
		return err == nil && progress.Stage == netboot.StageIgnition
	}
	switch login := op.Seen.Login; {
	case login.Answer == evidence.LetIn, login.Answer == evidence.Refused, errors.As(login.Problem, new(*sshconn.ExitError)):
		// Without a BMC, the old OS runs until a person netboots the machine.
		return op.bmc != nil || !live || hasFetchedConfig()
	case login.Answer == evidence.Silent && errors.Is(login.Problem, syscall.ECONNREFUSED):
		// iPXE refuses connections too, and so does Linux while Ignition downloads.
		return !ignition.Downloads(op.req.Node) && (!live || hasFetchedConfig())
	}
	return false
}

func bootProgress(ctx context.Context, op *operation) (netboot.Progress, error) {
	return wait.Look(ctx, func(ctx context.Context) (netboot.Progress, error) { return op.r.Boot.Progress(ctx, op.req.MAC) })
}

// untilRunning is wait.Until, for something that needs the node's containerd and kubelet.
// It gives up once one of them has stayed down.
func untilRunning(ctx context.Context, op *operation, try func() error) error {
	var down streak
	looked := time.Now()
	return wait.Until(ctx, func() error {
		err := try()
		if err == nil || wait.IsFinal(err) || op.session == nil || time.Since(looked) < wait.LookTimeout {
			return err
		}
		looked = time.Now()
		if report, _ := wait.Look(ctx, op.session.StoppedUnit); down.lasts(report != "") {
			return wait.Final(errors.New(report))
		}
		return err
	})
}
