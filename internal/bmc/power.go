package bmc

import (
	"context"
	"errors"
	"fmt"
)

// Netboot makes PXE the boot device, then starts the machine or resets it, and
// returns once it is on. If PXE cannot be set, a running OS is left alone.
func (c *Controller) Netboot(ctx context.Context) error { return c.boot(ctx, devicePXE) }

// BootFromDisk is Netboot, for the firmware's first disk.
func (c *Controller) BootFromDisk(ctx context.Context) error { return c.boot(ctx, deviceDisk) }

func (c *Controller) boot(ctx context.Context, device string) error {
	c.bootWarning.Store(nil)
	choose := func(ctx context.Context, s session) error { return c.setBootDevice(ctx, s, device) }
	restart := func(ctx context.Context, s session) error {
		err := choose(ctx, s)
		if errors.Is(err, errSelfTest) {
			// It runs no OS yet, and may stay at a prompt for ever.
			return fmt.Errorf("%w: %w", errNoReset, errSelfTest)
		}
		if err != nil {
			return err
		}
		return c.resetIfOn(ctx, s)
	}
	err := c.reach(ctx, goal{state: powerOn, first: restart, beforeRepeat: choose})
	if errors.Is(err, errNoReset) {
		c.log.InfoContext(ctx, "switching the machine off and on instead", "reason", err)
		if err = c.reach(ctx, goal{state: powerOff, first: nothing, beforeRepeat: nothing, underway: true}); err == nil {
			err = c.reach(ctx, goal{state: powerOn, first: choose, beforeRepeat: choose, underway: true})
		}
	}
	return c.named(err)
}

// PowerOff cuts the power without asking the OS, and returns once it is off.
func (c *Controller) PowerOff(ctx context.Context) error {
	return c.named(c.reach(ctx, goal{state: powerOff, first: nothing, beforeRepeat: nothing}))
}

func nothing(context.Context, session) error { return nil }

// errNoReset sends a restart the long way: off, the boot device again, and on.
// Each of those steps can be read back, which a reset cannot.
var errNoReset = errors.New("a reset cannot be relied on")

// resetIfOn leaves a machine that is off alone: it would ignore a reset, or refuse it.
func (c *Controller) resetIfOn(ctx context.Context, s session) error {
	state, err := s.state(ctx)
	if err != nil || state == powerOff {
		return err
	}
	if state == powerChanging {
		return fmt.Errorf("%w: the power is changing, and the firmware may have chosen its device", errNoReset)
	}
	c.log.InfoContext(ctx, "resetting the machine")
	err = s.power(ctx, powerReset)
	if errors.Is(err, ErrUnreachable) && ctx.Err() == nil {
		return fmt.Errorf("%w: the BMC did not say whether it got the command", errNoReset)
	}
	if refused(err) {
		// It may have finished shutting down in the meantime.
		if state, stateErr := s.state(ctx); stateErr == nil && state == powerOff {
			return nil
		}
		return fmt.Errorf("%w; switch the machine off by other means, and apply again", err)
	}
	return err
}

// refusal is a BMC's answer that it will not do something, from any driver.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func refused(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}
