package bmc

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// goal is a power state and the steps on the way to it.
type goal struct {
	state string
	// first runs until it has succeeded once.
	first func(context.Context, session) error
	// beforeRepeat runs before the power command is given again, by when the
	// BMC may have forgotten what first told it.
	beforeRepeat func(context.Context, session) error
	// underway says that the BMC has just been talked to. Otherwise any failure
	// up to the end of first is final.
	underway bool
}

// reach waits out a BMC that drops off the network, as one that shares the
// machine's port does whenever the power changes.
func (c *Controller) reach(ctx context.Context, g goal) error {
	w := &watch{goal: g, bmc: c, deadline: time.Now().Add(c.timing.settle)}
	var begun bool
	for {
		err := c.inSession(ctx, func(s session) error {
			if !begun {
				if err := g.first(ctx, s); err != nil {
					return err
				}
				begun, w.chosen, w.deadline = true, time.Now(), time.Now().Add(c.timing.settle)
			}
			return w.run(ctx, s)
		})
		passing := errors.Is(err, ErrUnreachable) || errors.Is(err, errBusy) || (refused(err) && !errors.Is(err, errBootDevice))
		if !passing || (!begun && !g.underway) || time.Now().After(w.deadline) {
			return err
		}
		c.log.DebugContext(ctx, "lost the BMC; logging in again", "error", err)
		if stop := pause(ctx, c.timing.poll); stop != nil {
			return fmt.Errorf("%w: %w", stop, err)
		}
	}
}

// staleAfter is the age at which a boot override is set again before it is used.
// It leaves half of the minute that a BMC keeps one.
const staleAfter = 30 * time.Second

// watch is the progress towards a goal, which outlasts a lost session.
type watch struct {
	goal
	bmc       *Controller
	deadline  time.Time
	commanded time.Time
	// chosen is when first or beforeRepeat last ran.
	chosen time.Time
	// answer is what the BMC said to the last command.
	answer string
}

// run goes by the reported state alone: BMCs acknowledge commands that they
// drop, and refuse ones that have become needless.
func (w *watch) run(ctx context.Context, s session) error {
	for {
		state, err := s.state(ctx)
		if err != nil || state == w.state {
			return err
		}
		// A machine that is on its way, in either direction, cannot be started.
		waiting := state == powerChanging && w.state == powerOn
		if (waiting || !w.commanded.IsZero()) && time.Now().After(w.deadline) {
			return fmt.Errorf("the machine did not switch %s within %s (%s); check its power supplies and the BMC's event log",
				w.state, w.bmc.timing.settle, w.answer)
		}
		switch {
		case waiting:
			err = w.wait(ctx, s)
		case time.Since(w.commanded) >= w.bmc.timing.repeat:
			err = w.command(ctx, s)
		}
		if err != nil {
			return err
		}
		if err := pause(ctx, w.bmc.timing.poll); err != nil {
			return fmt.Errorf("waiting for the machine to switch %s: %w", w.state, err)
		}
	}
}

// wait keeps a boot override from expiring during a slow restart. Firmware that
// has begun to boot may refuse that, and has no more need of it.
func (w *watch) wait(ctx context.Context, s session) error {
	w.answer = "the BMC says that the power is still changing"
	if time.Since(w.chosen) < w.bmc.timing.repeat {
		return nil
	}
	w.chosen = time.Now()
	if err := w.beforeRepeat(ctx, s); !refused(err) {
		return err
	}
	return nil
}

func (w *watch) command(ctx context.Context, s session) error {
	if !w.commanded.IsZero() || time.Since(w.chosen) > staleAfter {
		w.chosen = time.Now()
		if err := w.beforeRepeat(ctx, s); err != nil {
			return err
		}
	}
	w.bmc.log.InfoContext(ctx, "switching the machine "+w.state)
	w.commanded, w.answer = time.Now(), "the BMC accepted the command"
	err := s.power(ctx, w.state)
	if err != nil {
		w.answer = err.Error()
	}
	if refused(err) {
		return nil
	}
	return err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
