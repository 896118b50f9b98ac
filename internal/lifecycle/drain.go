package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
)

const (
	// drainLimit bounds a drain, which a disruption budget could block for ever.
	drainLimit = 10 * time.Minute
	// retireDrainLimit is short because the node goes whatever its pods do: when
	// a whole cluster is destroyed, they have nowhere to move.
	retireDrainLimit = 2 * time.Minute
)

var errNodeDown = errors.New("the node went down")

// mayRunPods is false where the machine shows that no kubelet runs, although
// its Node reads Ready for a while yet. Its pods would never end.
func (j *job) mayRunPods() bool {
	return j.host != nil && (!j.identity.Liveboot || j.status.State == persist.Open && !j.isInstaller())
}

func (j *job) leavesService() bool { return j.needsBoot || j.isUpgrading() || j.joinsAnew() }

func (j *job) canDrain() bool {
	return j.leavesService() && j.mayRunPods() && j.before != nil && j.before.Ready
}

func (j *job) drain(ctx context.Context) error {
	err := j.evict(ctx, drainLimit)
	if err == nil {
		return nil
	}
	// The node has not been touched, so it goes back into service.
	undoErr := brief(context.WithoutCancel(ctx), func(ctx context.Context) error {
		return j.withAPI(ctx, func(api kubernetes) error { return api.Uncordon(ctx, j.Name) })
	})
	return errors.Join(fmt.Errorf("%w. Nothing else was done to the node; check the disruption budgets of its pods", err), undoErr)
}

func (j *job) drainForGood(ctx context.Context) error {
	nodes, err := j.site.nodes(ctx, j.Cluster)
	if err != nil || !j.mayRunPods() || !j.isReadyAmong(nodes) {
		return ctx.Err()
	}
	if err := j.evict(ctx, retireDrainLimit); err != nil {
		j.warn("not all of its pods could be evicted: %v", err)
	}
	return ctx.Err()
}

func (j *job) isReadyAmong(nodes []kube.Node) bool {
	return slices.ContainsFunc(nodes, func(n kube.Node) bool { return n.Name == j.Name && n.Ready })
}

// evict is done when the pods have gone, or the kubelet that would end them has.
func (j *job) evict(ctx context.Context, limit time.Duration) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	go func() {
		for ticks := time.Tick(probeTimeout); ; {
			select {
			case <-limited.Done():
				return
			case <-ticks:
			}
			if nodes, err := j.site.nodes(limited, j.Cluster); err == nil && !j.isReadyAmong(nodes) {
				stop(errNodeDown)
			}
		}
	}()
	err := j.withAPI(limited, func(api kubernetes) error { return api.Drain(limited, j.Name) })
	if errors.Is(context.Cause(ctx), errNodeDown) {
		return nil
	}
	return err
}
