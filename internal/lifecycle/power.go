package lifecycle

import (
	"context"
	"errors"
)

// PowerOrder is something to do with a machine's power.
type PowerOrder string

// The orders.
const (
	PowerOn    PowerOrder = "on"
	PowerOff   PowerOrder = "off"
	PowerReset PowerOrder = "reset"
)

// Power carries out an order without a drain, and after any but PowerOff waits
// for the node to be back. Unless forced, it keeps to the rules of disruption.
func (s *Site) Power(ctx context.Context, r Request, order PowerOrder, force bool) (Outcome, error) {
	j := s.newJob(r)
	j.previous, j.needsBoot = &r.Node, true
	steps := []step{
		{name: "check the settings", run: (*job).checkSettings},
		{name: "connect", run: (*job).connectIfUp},
		{name: "log in to the BMC", run: func(j *job, ctx context.Context) error { return j.requireBMC(ctx, order) }},
		{name: "wait for a turn", run: (*job).awaitDisruption, when: func(*job) bool { return !force && order != PowerOn }},
	}
	if order == PowerOff {
		return j.run(ctx, append(steps, step{name: "power off", run: (*job).cutPower}))
	}
	return j.run(ctx, append(steps, restartSteps()...))
}

func restartSteps() []step {
	live := func(j *job) bool { return !j.Install }
	return []step{
		{name: "publish the boot entry", run: (*job).publish, when: live},
		{name: "reset the machine", run: (*job).reset, when: live},
		{name: "wait for the boot", run: (*job).awaitBoot, when: live},
		{name: "boot from disk", run: (*job).bootFromDisk, when: (*job).installs},
		{name: "wait for the installed system", run: (*job).awaitInstalled, when: (*job).installs},
		{name: "wait for the control plane", run: (*job).awaitOwnControlPlane, when: (*job).isController},
		{name: "wait for the Node", run: (*job).awaitNode},
		{name: "wait until Ready", run: (*job).awaitReady, when: (*job).mustBeReady},
	}
}

func (j *job) connectIfUp(ctx context.Context) error {
	_, err := j.connect(ctx, j.Address, j.pin)
	j.answers = err == nil
	return ctx.Err()
}

func (j *job) requireBMC(ctx context.Context, order PowerOrder) error {
	if j.bmc == nil {
		return errors.New("the node has no bmc")
	}
	err := j.checkBMCOfNode(ctx)
	j.finished = order == PowerOn && !j.switchedOff || order == PowerOff && j.switchedOff
	return err
}

func (j *job) cutPower(ctx context.Context) error {
	j.flush(ctx)
	return j.bmc.PowerOff(ctx)
}
