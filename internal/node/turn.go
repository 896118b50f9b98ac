package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/disruption"
	"github.com/liveboot/terraform-provider-liveboot/internal/disruption/lock"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
	"github.com/liveboot/terraform-provider-liveboot/internal/trust"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

// headStart is time for Terraform to begin on the controllers, which go before the workers.
const headStart = 3 * time.Second

var errNoLock = errors.New("no API server is ready, so the cluster's lock cannot be taken")

// awaitTurn decides what the node needs, and waits until the cluster can spare it that.
func awaitTurn(ctx context.Context, op *operation, o evidence.Observation) error {
	decision, err := plan.Decide(op.Situation)
	switch {
	case isUnruled(op):
		op.Decision = decision
		return nil
	case err == nil && decision.Harm == disruption.Harmless:
		op.ticket.Advance(disruption.Arriving, disruption.Preparing)
		return nil
	case o.IsController():
	case plan.IsUpgrading(o):
		if err := awaitControllers(ctx, op); err != nil {
			return err
		}
	case op.Intent == plan.Update && o.LetIn():
		wait.Sleep(ctx, headStart)
	}
	return takeTurn(ctx, op, judge)
}

func isUnruled(op *operation) bool { return op.req.Force && op.Intent != plan.Retire }

// lookAgain comes just before the node loses its power or its data, since a download or a drain may take long.
func lookAgain(ctx context.Context, op *operation, _ evidence.Observation) error {
	drained := slices.Contains(op.Done, plan.Drain)
	if isUnruled(op) || !drained && op.ticket.Activity() != disruption.Disrupting && time.Since(op.gate.judgedAt) < lookLife {
		return nil
	}
	booted := op.Decision.Boots
	err := takeTurn(ctx, op, judge)
	switch {
	case err == nil && op.Decision.Boots && !booted:
		err = errors.New("the machine has gone down meanwhile. Apply again")
	case err == nil && op.Verdict.Drain && !drained:
		// It has come back into service.
		if err := runSteps(ctx, op, step{plan.Drain, drain}); err != nil {
			return err
		}
		return lookAgain(ctx, op, op.Seen)
	}
	if err != nil && drained && !sshconn.IsBastionError(context.Cause(ctx)) {
		return errors.Join(err, putBack(ctx, op))
	}
	return err
}

// retakeTurn is for a controller whose components are about to restart. It may have been
// down when its operation began, and be one of several that are back by now.
func retakeTurn(ctx context.Context, op *operation, harm disruption.Harm) error {
	switch activity := op.ticket.Activity(); {
	case activity == disruption.Joining, activity == disruption.Settling:
		return nil
	case activity == disruption.Disrupting && harm <= op.judged && time.Since(op.gate.judgedAt) < lookLife:
		return nil
	// A member that is down for its manifest will not be back before that is written.
	case activity != disruption.Disrupting && !slices.Contains(op.Seen.Login.Status.ChangedGenerated, nodeapi.EtcdManifest):
		giveControlPlaneTime(ctx, op)
	}
	return takeTurn(ctx, op, func(ctx context.Context, op *operation, standing lock.Standing) (disruption.Verdict, error) {
		o := lookAtAll(ctx, op)
		if !o.LetIn() || o.Login.OtherKey {
			return disruption.Verdict{}, o.Login.Problem
		}
		op.judged = harm
		return disruption.Judge(disruption.Request{Harm: harm}, o, standing.TakenDown)
	})
}

func takeTurn(ctx context.Context, op *operation, judge func(context.Context, *operation, lock.Standing) (disruption.Verdict, error)) error {
	defer op.clock.Pause()()
	var verdict disruption.Verdict
	err := op.ticket.Take(ctx, func(ctx context.Context, standing lock.Standing) (_ disruption.Activity, err error) {
		if verdict, err = judge(ctx, op, standing); err == nil {
			err = passGates(ctx, op, verdict, standing)
		} else {
			op.gate = gate{}
		}
		return verdict.Activity, err
	}, func(busy *lock.BusyError) {
		// Whatever holds now must hold again after that other node.
		op.gate = gate{}
		op.say(ctx, "waiting for its turn: behind "+busy.Whom)
	})
	if err != nil {
		return err
	}
	op.warn(verdict.Warnings...)
	verdict.WasReady = verdict.WasReady || op.Verdict.WasReady
	op.Verdict, op.gate = verdict, gate{judgedAt: time.Now()}
	return nil
}

// takeLeasedTurn is for work that needs the cluster's lock, and no other check.
func takeLeasedTurn(ctx context.Context, op *operation, activity disruption.Activity) error {
	return takeTurn(ctx, op, func(_ context.Context, _ *operation, standing lock.Standing) (disruption.Verdict, error) {
		if !standing.Leased {
			return disruption.Verdict{}, errNoLock
		}
		return disruption.Verdict{Activity: activity}, nil
	})
}

// judge looks afresh, and puts what it sees to the rules.
func judge(ctx context.Context, op *operation, standing lock.Standing) (v disruption.Verdict, err error) {
	defer func() {
		// A healer does not wait for an objection to pass, but begins its own wait anew.
		if op.Intent == plan.Heal {
			err = wait.Final(err)
		}
	}()
	o := lookAtAll(ctx, op)
	if err := cmp.Or(ctx.Err(), checkOwner(op)); err != nil {
		return v, wait.Final(err)
	}
	decision, err := plan.Decide(op.Situation)
	if err != nil {
		return v, err
	}
	needsBMC := decision.Boots && (op.Intent != plan.Maintain || o.Liveness() != evidence.Down)
	if op.Decision = decision; needsBMC {
		if err := checkBMC(ctx, op, o); err != nil {
			return v, wait.Final(err)
		}
	}
	if decision.Harm == disruption.Harmless {
		return disruption.Verdict{Activity: disruption.Preparing}, nil
	}
	request := op.Request()
	if op.Intent == plan.Retire {
		owner, _ := trust.OwnerOf(o)
		request.Replaced, request.Forced, request.TracesOnly = op.req.Replaced, op.req.Force, owner == trust.Another
	}
	if op.Intent == plan.Create && o.IsController() {
		if err := plan.CheckCanJoinOrStart(o, op.ticket.Volunteer(o.Address)); err != nil {
			return v, err
		}
	}
	op.judged = request.Harm
	if v, err = disruption.Judge(request, op.Seen, standing.TakenDown); err != nil || !needsBMC || op.ticket.Objection(v.Activity) != nil {
		return v, err
	}
	// The BMC is spared a question at every look, but its address may have gone to another during a long wait.
	if time.Since(op.askedBMCAt) > lookLife {
		readPower(ctx, op)
	}
	return v, wait.Final(trust.CheckBMC(op.Seen))
}
