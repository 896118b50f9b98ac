package model

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/access"
	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

const (
	loginTimeout = access.LoginTimeout
	// glanceLife and probeLife are for how long a refresh keeps what it has learned.
	glanceLife = time.Minute
	probeLife  = glanceLife + 2*loginTimeout
)

// afterFailure builds the cluster, breaks it, lets the cluster notice, and starts a plan's process.
func afterFailure(t *testing.T, fail func(*operator), story func(*operator, run)) {
	t.Helper()
	simulate(t, 0, func(o *operator) {
		o.must(o.apply())
		fail(o)
		time.Sleep(2 * nodeLag)
		story(o, o.start())
	})
}

// finds refreshes one node, under a context that ends with the call, as Terraform's does.
func (r run) finds(name string, want plan.Status, took time.Duration) plan.Report {
	t := r.o.t
	t.Helper()
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	began := time.Now()
	got := r.Nodes.Refresh(ctx, r.o.state[name].Managed)
	if got.Status != want || time.Since(began) != took || want == plan.Unreachable && len(got.Warnings) == 0 {
		t.Errorf("%s: got %+v after %s, want %s after %s", name, got, time.Since(began), want, took)
	}
	return got
}

// revive leaves the Node as it is.
func (o *operator) revive(name string, os *boot) {
	o.change(func() { os.pausedUntil, o.servers[name].os = time.Now().Add(time.Hour), os })
}

func TestNodesThatAreNotReadyAreWaitedForTogether(t *testing.T) {
	afterFailure(t, func(o *operator) { o.hang("c3", "w1", "w2") }, func(_ *operator, r run) {
		r.finds("c1", plan.InSync, 0)
		r.finds("c3", plan.Unreachable, loginTimeout)
		r.finds("w1", plan.Unreachable, 0)
		r.finds("c2", plan.InSync, 0)
		r.finds("w2", plan.Unreachable, 0)
	})
}

func TestASlowNodeThatIsNotReadyGetsAllItsTime(t *testing.T) {
	const slow = loginTimeout - time.Second
	afterFailure(t, func(o *operator) { o.revive("w1", o.servers["w1"].os) }, func(o *operator, r run) {
		o.servers["w1"].delay = slow
		r.finds("c1", plan.InSync, 0)
		time.Sleep(10 * time.Second)
		r.finds("w1", plan.InSync, slow-10*time.Second+slow)
	})
}

func TestTheBMCOfALivingNodeIsLeftAlone(t *testing.T) {
	afterFailure(t, func(o *operator) { o.revive("w1", o.servers["w1"].os) }, func(o *operator, r run) {
		o.servers["w1"].delay = time.Second
		r.finds("c1", plan.InSync, 0)
		time.Sleep(loginTimeout)
		r.finds("w1", plan.InSync, time.Second)
		if asked := r.process.bmcChecks; asked != 0 {
			t.Errorf("BMCs were asked %d times", asked)
		}
	})
}

func TestASlowBMCGetsAllItsTime(t *testing.T) {
	const slow = wait.LookTimeout - time.Second
	afterFailure(t, func(o *operator) { o.hang("w1"); o.servers["w1"].on = false }, func(o *operator, r run) {
		o.servers["w1"].bmcDelay = slow
		r.finds("c1", plan.InSync, 0)
		time.Sleep(loginTimeout)
		if got := r.finds("w1", plan.Unreachable, slow); !slices.Contains(got.Drift, "the machine is switched off, and will be started with a fresh OS") {
			t.Errorf("the drift is %q", got.Drift)
		}
	})
}

func TestADeadBMCIsNotWaitedForLong(t *testing.T) {
	afterFailure(t, func(o *operator) { o.kill("w1") }, func(_ *operator, r run) {
		r.finds("c1", plan.InSync, 0)
		time.Sleep(loginTimeout)
		if got := r.finds("w1", plan.Unreachable, 2500*time.Millisecond); len(got.Drift) > 0 {
			t.Errorf("the drift is %q", got.Drift)
		}
	})
}

func TestAnOldSilenceIsNotBelieved(t *testing.T) {
	var os *boot
	afterFailure(t, func(o *operator) { os = o.servers["w1"].os; o.hang("w1") }, func(o *operator, r run) {
		r.finds("c1", plan.InSync, 0)
		time.Sleep(probeLife)
		o.revive("w1", os)
		r.finds("w1", plan.InSync, 0)
	})
}

func TestALongRefreshProbesAgain(t *testing.T) {
	var os *boot
	afterFailure(t, func(o *operator) { os = o.servers["w1"].os; o.hang("c3", "w1", "w2") }, func(o *operator, r run) {
		r.finds("c1", plan.InSync, 0)
		time.Sleep(glanceLife + time.Second)
		o.revive("w1", os)
		r.finds("c2", plan.InSync, 0)
		r.finds("c3", plan.Unreachable, 0)
		time.Sleep(glanceLife - time.Second)
		r.finds("w1", plan.InSync, 0)
		r.finds("w2", plan.Unreachable, 0)
	})
}

func TestSilenceAtAnotherAddressSaysNothing(t *testing.T) {
	afterFailure(t, func(o *operator) {
		o.revive("w1", o.servers["w1"].os)
		o.nodes["w1"].Addresses = []string{"192.0.2.200"}
	}, func(_ *operator, r run) {
		r.finds("c1", plan.InSync, 0)
		time.Sleep(loginTimeout)
		r.finds("w1", plan.InSync, 0)
	})
}

func TestABastionThatFailsAProbeSaysNothing(t *testing.T) {
	afterFailure(t, func(o *operator) { o.revive("w1", o.servers["w1"].os) }, func(o *operator, r run) {
		o.servers["w1"].delay = 2 * time.Second
		// The probes begin while the bastion is away.
		_, err := r.Clusters.Ready(r.ctx, o.cluster)
		o.must(err)
		o.bastionBack = time.Now().Add(time.Second)
		r.finds("c1", plan.Unreachable, 0)
		time.Sleep(loginTimeout)
		r.finds("w1", plan.InSync, 2*time.Second)
	})
}

func TestInADeadSiteANodeAndItsBMCAreWaitedForTogether(t *testing.T) {
	afterFailure(t, func(o *operator) {
		for _, name := range everyone {
			o.kill(name)
		}
	}, func(_ *operator, r run) {
		// The first also learns that there is no API.
		r.finds("c1", plan.Unreachable, loginTimeout+wait.LookTimeout)
		r.finds("w1", plan.Unreachable, loginTimeout)
	})
}
