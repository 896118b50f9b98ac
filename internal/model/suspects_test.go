package lifecycle

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/bmc"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// distant is the model's world, in which an answer takes time and silence takes all there is.
type distant struct {
	*process
	// delays are by a node's address or its BMC's URL.
	delays    map[string]time.Duration
	bmcChecks atomic.Int32
}

func (d *distant) travel(ctx context.Context, to string, err error) error {
	arrival := time.After(d.delays[to])
	if err == errNoAnswer { //nolint:errorlint // a bastion's failure wraps it, and is not silent
		arrival = nil
	}
	select {
	case <-arrival:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *distant) knock(ctx context.Context, address string) error {
	return d.travel(ctx, address, d.process.knock(ctx, address))
}

func (d *distant) dial(ctx context.Context, at door) (machine, error) {
	m, err := d.process.dial(ctx, at)
	return m, d.travel(ctx, at.address, err)
}

func (d *distant) bmcAt(b spec.BMC) (power, error) {
	near, err := d.process.bmcAt(b)
	return distantBMC{near, d, b.URL}, err
}

type distantBMC struct {
	power
	world *distant
	url   string
}

func (b distantBMC) Check(ctx context.Context) (bmc.Info, error) {
	b.world.bmcChecks.Add(1)
	info, err := b.power.Check(ctx)
	return info, b.world.travel(ctx, b.url, err)
}

func (b distantBMC) Knock(ctx context.Context) error {
	return b.world.travel(ctx, "", b.power.Knock(ctx))
}

// refreshing is a plan's process.
type refreshing struct {
	run
	*distant
}

// afterFailure builds the cluster, breaks it, and lets the cluster notice.
func afterFailure(t *testing.T, fail func(*operator), story func(*operator, refreshing)) {
	t.Helper()
	simulate(t, 0, func(o *operator) {
		o.must(o.apply())
		fail(o)
		time.Sleep(2 * nodeLag)
		r := o.start()
		d := &distant{process: r.process, delays: map[string]time.Duration{}}
		r.world = d
		story(o, refreshing{r, d})
	})
}

// finds refreshes one node, under a context that ends with the call, as Terraform's does.
func (r refreshing) finds(name string, want Status, took time.Duration) Observation {
	t := r.operator.t
	t.Helper()
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	began := time.Now()
	got := r.Observe(ctx, r.operator.state[name])
	if got.Status != want || time.Since(began) != took || want == Unreachable && len(got.Warnings) == 0 {
		t.Errorf("%s: got %+v after %s, want %s after %s", name, got, time.Since(began), want, took)
	}
	return got
}

func (o *operator) crash(names ...string) {
	for _, name := range names {
		o.stop(o.servers[name])
	}
}

// revive leaves the Node as it is.
func (o *operator) revive(name string, os *boot) {
	o.mu.Lock()
	defer o.mu.Unlock()
	os.pausedUntil = time.Now().Add(time.Hour)
	o.servers[name].os = os
}

func TestNodesThatAreNotReadyAreWaitedForTogether(t *testing.T) {
	afterFailure(t, func(o *operator) { o.crash("c3", "w1", "w2") }, func(_ *operator, r refreshing) {
		r.finds("c1", InSync, 0)
		r.finds("c3", Unreachable, loginTimeout)
		r.finds("w1", Unreachable, 0)
		r.finds("c2", InSync, 0)
		r.finds("w2", Unreachable, 0)
	})
}

func TestASlowNodeThatIsNotReadyGetsAllItsTime(t *testing.T) {
	const slow = loginTimeout - time.Second
	afterFailure(t, func(o *operator) { o.revive("w1", o.servers["w1"].os) }, func(o *operator, r refreshing) {
		r.delays[o.servers["w1"].Address] = slow
		r.finds("c1", InSync, 0)
		time.Sleep(10 * time.Second)
		r.finds("w1", InSync, slow-10*time.Second+slow)
	})
}

func TestTheBMCOfALivingNodeIsLeftAlone(t *testing.T) {
	afterFailure(t, func(o *operator) { o.revive("w1", o.servers["w1"].os) }, func(o *operator, r refreshing) {
		r.delays[o.servers["w1"].Address] = time.Second
		r.finds("c1", InSync, 0)
		time.Sleep(loginTimeout)
		r.finds("w1", InSync, time.Second)
		if asked := r.bmcChecks.Load(); asked != 0 {
			t.Errorf("BMCs were asked %d times", asked)
		}
	})
}

func TestASlowBMCGetsAllItsTime(t *testing.T) {
	const slow = probeTimeout - time.Second
	afterFailure(t, func(o *operator) { o.crash("w1"); o.servers["w1"].on = false }, func(o *operator, r refreshing) {
		r.delays[o.servers["w1"].BMC.URL] = slow
		r.finds("c1", InSync, 0)
		time.Sleep(loginTimeout)
		if got := r.finds("w1", Unreachable, slow); !slices.Contains(got.Drift, "the machine is switched off, and will be started with a fresh OS") {
			t.Errorf("the drift is %q", got.Drift)
		}
	})
}

func TestADeadBMCIsNotWaitedForLong(t *testing.T) {
	afterFailure(t, func(o *operator) { o.kill("w1") }, func(_ *operator, r refreshing) {
		r.finds("c1", InSync, 0)
		time.Sleep(loginTimeout)
		if got := r.finds("w1", Unreachable, signOfLife); len(got.Drift) > 0 {
			t.Errorf("the drift is %q", got.Drift)
		}
	})
}

func TestAnOldSilenceIsNotBelieved(t *testing.T) {
	var os *boot
	afterFailure(t, func(o *operator) { os = o.servers["w1"].os; o.crash("w1") }, func(o *operator, r refreshing) {
		r.finds("c1", InSync, 0)
		time.Sleep(knockLife)
		o.revive("w1", os)
		r.finds("w1", InSync, 0)
	})
}

func TestALongRefreshKnocksAgain(t *testing.T) {
	var os *boot
	afterFailure(t, func(o *operator) { os = o.servers["w1"].os; o.crash("c3", "w1", "w2") }, func(o *operator, r refreshing) {
		r.finds("c1", InSync, 0)
		time.Sleep(listLife + time.Second)
		o.revive("w1", os)
		r.finds("c2", InSync, 0)
		r.finds("c3", Unreachable, 0)
		time.Sleep(listLife - time.Second)
		r.finds("w1", InSync, 0)
		r.finds("w2", Unreachable, 0)
	})
}

func TestSilenceAtAnotherAddressSaysNothing(t *testing.T) {
	afterFailure(t, func(o *operator) {
		o.revive("w1", o.servers["w1"].os)
		o.nodes["w1"].Addresses = []string{"192.0.2.200"}
	}, func(_ *operator, r refreshing) {
		r.finds("c1", InSync, 0)
		time.Sleep(loginTimeout)
		r.finds("w1", InSync, 0)
	})
}

func TestABastionThatFailsAKnockSaysNothing(t *testing.T) {
	afterFailure(t, func(o *operator) { o.revive("w1", o.servers["w1"].os) }, func(o *operator, r refreshing) {
		r.delays[o.servers["w1"].Address] = 2 * time.Second
		_, err := r.controlPlane(r.ctx, o.cluster)
		o.must(err)
		o.bastionBack = time.Now().Add(time.Second)
		_, err = r.recentNodes(r.ctx, o.cluster)
		o.must(err)
		time.Sleep(loginTimeout)
		r.finds("w1", InSync, 2*time.Second)
	})
}

func TestInADeadSiteANodeAndItsBMCAreWaitedForTogether(t *testing.T) {
	afterFailure(t, func(o *operator) {
		for _, name := range everyone {
			o.kill(name)
		}
	}, func(_ *operator, r refreshing) {
		// The first also learns that there is no API.
		r.finds("c1", Unreachable, loginTimeout+probeTimeout)
		r.finds("w1", Unreachable, loginTimeout)
	})
}
