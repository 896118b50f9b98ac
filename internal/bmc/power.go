package bmc

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Netboot makes PXE the boot device, then starts the machine or resets it, and
// returns once it is on. If PXE cannot be set, the power is left alone.
func (c *Controller) Netboot(ctx context.Context) error { return c.boot(ctx, devicePXE) }

// BootFromDisk is Netboot, for the firmware's first disk.
func (c *Controller) BootFromDisk(ctx context.Context) error { return c.boot(ctx, deviceDisk) }

func (c *Controller) boot(ctx context.Context, device string) error {
	choose := func(ctx context.Context, s session) error { return c.setBootDevice(ctx, s, device) }
	restart := func(ctx context.Context, s session) error {
		if err := choose(ctx, s); err != nil {
			return err
		}
		return c.resetIfOn(ctx, s)
	}
	return c.named(c.reach(ctx, goal{state: powerOn, first: restart, beforeRepeat: choose}))
}

// PowerOff cuts the power without asking the OS, and returns once it is off.
func (c *Controller) PowerOff(ctx context.Context) error {
	nothing := func(context.Context, session) error { return nil }
	return c.named(c.reach(ctx, goal{state: powerOff, first: nothing, beforeRepeat: nothing}))
}

// resetIfOn leaves a machine that is off alone: it would ignore a reset, or refuse it.
func (c *Controller) resetIfOn(ctx context.Context, s session) error {
	on, err := s.isOn(ctx)
	if err != nil || !on {
		return err
	}
	c.log.InfoContext(ctx, "resetting the machine")
	err = s.power(ctx, powerReset)
	if refused(err) {
		// It may have finished shutting down in the meantime.
		if on, stateErr := s.isOn(ctx); stateErr == nil && !on {
			return nil
		}
		return fmt.Errorf("%w; switch the machine off by other means, and apply again", err)
	}
	return err
}

// errBootDevice ends an operation before it changes the power.
var errBootDevice = errors.New("cannot be made the boot device")

func (c *Controller) setBootDevice(ctx context.Context, s session, device string) error {
	name := map[string]string{devicePXE: "PXE", deviceDisk: "the disk"}[device]
	err := s.bootFrom(ctx, device, true, c.efi)
	if refused(err) {
		if err = s.bootFrom(ctx, device, false, c.efi); err == nil {
			c.log.WarnContext(ctx, "the BMC takes "+name+" for the next boot only; put it first in the firmware's boot order, or the machine may not come back from a reboot")
		}
	}
	if refused(err) {
		return fmt.Errorf("%s %w: %w; check boot_mode, and that the firmware allows that device and boot overrides", name, errBootDevice, err)
	}
	return err
}

// goal is a power state and the steps on the way to it.
type goal struct {
	state string
	// first runs once, and any failure in it is final.
	first func(context.Context, session) error
	// beforeRepeat runs before the power command is given again, by when the
	// BMC may have forgotten what first told it.
	beforeRepeat func(context.Context, session) error
}

// reach waits out a BMC that drops off the network, as one that shares the
// machine's port does whenever the power changes.
func (c *Controller) reach(ctx context.Context, g goal) error {
	var w *watch
	for {
		err := c.inSession(ctx, func(s session) error {
			if w == nil {
				if err := g.first(ctx, s); err != nil {
					return err
				}
				w = &watch{goal: g, bmc: c, deadline: time.Now().Add(c.timing.settle)}
			}
			return w.run(ctx, s)
		})
		passing := errors.Is(err, ErrUnreachable) || (refused(err) && !errors.Is(err, errBootDevice))
		if !passing || w == nil || time.Now().After(w.deadline) {
			return err
		}
		c.log.DebugContext(ctx, "lost the BMC; logging in again", "error", err)
		if stop := pause(ctx, c.timing.poll); stop != nil {
			return fmt.Errorf("%w: %w", stop, err)
		}
	}
}

// watch is the progress towards a goal, which outlasts a lost session.
type watch struct {
	goal
	bmc       *Controller
	deadline  time.Time
	commanded time.Time
	// answer is what the BMC said to the last command.
	answer string
}

// run goes by the reported state alone: BMCs acknowledge commands that they
// drop, and refuse ones that have become needless.
func (w *watch) run(ctx context.Context, s session) error {
	for {
		on, err := s.isOn(ctx)
		if err != nil || on == (w.state == powerOn) {
			return err
		}
		if !w.commanded.IsZero() && time.Now().After(w.deadline) {
			return fmt.Errorf("the machine did not switch %s within %s (%s); check its power supplies and the BMC's event log",
				w.state, w.bmc.timing.settle, w.answer)
		}
		if time.Since(w.commanded) >= w.bmc.timing.repeat {
			if err := w.command(ctx, s); err != nil {
				return err
			}
		}
		if err := pause(ctx, w.bmc.timing.poll); err != nil {
			return fmt.Errorf("waiting for the machine to switch %s: %w", w.state, err)
		}
	}
}

func (w *watch) command(ctx context.Context, s session) error {
	if !w.commanded.IsZero() {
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

// refusal is a BMC's answer that it will not do something, from any driver.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func refused(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}
