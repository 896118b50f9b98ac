package node

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/access"
	"github.com/liveboot/terraform-provider-liveboot/internal/disruption"
	"github.com/liveboot/terraform-provider-liveboot/internal/disruption/lock"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

const (
	// healTurnLimit outlasts the Lease of a run that has died, and a look at a silent machine after that.
	healTurnLimit = 2 * time.Minute
	// fenceLimit is for Kubernetes to delete the pods, which it does every 20 seconds, perhaps after an election.
	fenceLimit = 2 * time.Minute
	// powerLimit is for each order to the BMC, which is seen through even when the healer is told to stop.
	powerLimit = 2 * time.Minute
)

// Heal switches off a machine whose Node is not Ready, has Kubernetes move its pods, and switches it
// on. It does not wait for the node. The request needs no more of the node than its listing has.
func (r *Runner) Heal(ctx context.Context, req Request) (Outcome, error) {
	if req.BMC == nil {
		return Outcome{}, errors.New("it has no bmc")
	}
	return r.run(ctx, plan.Heal, req.Managed, req, []step{{"check the settings", recall}, {turnStep.name, awaitTurnToHeal}})
}

// awaitTurnToHeal takes the lock before it looks, so that a BMC hears nothing from it during an apply.
func awaitTurnToHeal(ctx context.Context, op *operation, _ evidence.Observation) error {
	if op.Healing.DryRun {
		_, err := judge(ctx, op, lock.Standing{})
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, healTurnLimit)
	defer cancel()
	return takeTurn(ctx, op, func(ctx context.Context, op *operation, standing lock.Standing) (disruption.Verdict, error) {
		if !standing.Leased {
			return disruption.Verdict{}, wait.Final(errNoLock)
		}
		return judge(ctx, op, standing)
	})
}

// thisTry is the record of the try that is under way, while the machine may be off.
func thisTry(op *operation) kube.Healing {
	watched := op.Healing.Watched
	if watched.Healing.Off {
		return watched.Healing
	}
	return kube.Healing{Tries: watched.Healing.Tries + 1, BootID: watched.BootID, Off: true}
}

// countTry comes first, so that a healer which dies at any later step leaves a machine that the next will switch on.
// It is tried once: the look that it rests on is fresh only now.
func countTry(ctx context.Context, op *operation, o evidence.Observation) error {
	controller, err := op.r.Clusters.Ready(ctx, o.Cluster)
	if err != nil {
		return err
	}
	if err := wait.Briefly(ctx, func(ctx context.Context) error { return controller.API.PutHealing(ctx, o.Name, thisTry(op)) }); err != nil {
		return err
	}
	op.unheard = false
	op.note(ctx, fmt.Sprintf("the healer begins try %d", thisTry(op).Tries))
	return ctx.Err()
}

func cutPower(ctx context.Context, op *operation, o evidence.Observation) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), powerLimit)
	defer cancel()
	return powerOff(ctx, op, o)
}

// fence only warns, since the machine must be switched on in any case.
func fence(ctx context.Context, op *operation, o evidence.Observation) error {
	op.hangUp()
	ctx, cancel := context.WithTimeout(ctx, fenceLimit)
	defer cancel()
	err := checkSilent(ctx, op, o)
	if err == nil {
		err = op.withAPI(ctx, func(api access.API) error {
			err := wait.Briefly(ctx, func(ctx context.Context) error { return api.SetFence(ctx, o.Name) })
			if errors.Is(err, kube.ErrBack) {
				return wait.Final(err)
			}
			return err
		})
	}
	if err == nil {
		err = wait.Until(ctx, func() error { return checkPodsGone(ctx, op) })
	}
	if err != nil {
		op.warn(notice.Warn("its pods may not have moved", "%v", err))
	}
	return nil
}

// checkSilent is for a BMC that is another machine's. Volumes that move while this one writes to them would be ruined.
func checkSilent(ctx context.Context, op *operation, o evidence.Observation) error {
	limited, cancel := context.WithTimeout(ctx, wait.LookTimeout/2)
	defer cancel()
	if op.r.Network.ProbeSSH(limited, o.Address) == nil {
		return fmt.Errorf("the BMC at %s says that the power is off, but %s still answers, so check bmc.url", o.BMC.URL, o.Address)
	}
	return ctx.Err()
}

func checkPodsGone(ctx context.Context, op *operation) error {
	controller, err := op.r.Clusters.Ready(ctx, op.req.Cluster)
	if err != nil {
		return err
	}
	pods, err := wait.Look(ctx, func(ctx context.Context) ([]string, error) { return controller.API.PodsBehindFence(ctx, op.req.Name) })
	if len(pods) > 0 {
		return fmt.Errorf("these pods are left: %.500s", strings.Join(pods, ", "))
	}
	return err
}

func powerOn(ctx context.Context, op *operation, o evidence.Observation) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), powerLimit)
	defer cancel()
	start := op.bmc.Netboot
	if o.Install {
		start = op.bmc.BootFromDisk
	}
	return start(ctx)
}

func endTry(ctx context.Context, op *operation, o evidence.Observation) error {
	record := thisTry(op)
	record.Off = false
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*wait.LookTimeout)
	defer cancel()
	return op.withAPI(ctx, func(api access.API) error { return api.PutHealing(ctx, o.Name, record) })
}

// endHealing is for an apply that has seen the node's kubelet report.
func endHealing(ctx context.Context, api access.API, n kube.Node) error {
	if !n.IsFenced() && n.Healing == (kube.Healing{}) {
		return nil
	}
	if err := api.LiftFence(ctx, n.Name); err != nil {
		return err
	}
	return api.PutHealing(ctx, n.Name, kube.Healing{})
}
