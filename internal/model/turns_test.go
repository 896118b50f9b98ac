package model

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/node"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestControllersGoDownBeforeWorkers(t *testing.T) {
	running(t, 12, func(o *operator) {
		o.parallelism, o.together = 10, true
		o.editBoot()
		o.must(o.apply())
		if first := slices.Sorted(slices.Values(o.drained[:3])); !slices.Equal(first, controllers) {
			o.t.Errorf("the order was %v", o.drained)
		}
	})
}

func TestNoWorkerGoesDownAfterAControllerWasRefused(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.parallelism, o.together, o.servers["c1"].bmcDead = 10, true, true
		o.editBoot()
		o.fails(o.apply(), "c1 has failed, so no other node is taken out of service")
		if slices.Contains(o.drained, "w1") || slices.Contains(o.drained, "w2") {
			o.t.Errorf("the drains were of %v", o.drained)
		}
	})
}

func TestABadEditStopsAtTheFirstNodeAndIsReverted(t *testing.T) {
	for _, victims := range [][]string{workers, controllers} {
		running(t, 3, func(o *operator) {
			o.each(victims, func(s *server) { s.KernelArgs = []string{"fatal"} })
			for range 2 {
				o.fails(o.apply(), "timed out")
				if up := strings.Count(o.summary(victims...), "serving"); up != len(victims)-1 {
					o.t.Errorf("%d of %v are up", up, victims)
				}
			}
			o.each(victims, func(s *server) { s.KernelArgs = nil })
			o.must(o.apply())
			o.isWhole()
		})
	}
}

// withTwoControllers is running, for a cluster that has no c3. Its applies begin all their work at once.
func withTwoControllers(t *testing.T, seeds uint64, story func(*operator)) {
	t.Helper()
	eachSeed(t, seeds, func(o *operator) {
		o.undeclared["c3"], o.cluster.ControllerAddresses = true, o.cluster.ControllerAddresses[:2]
		o.must(o.apply())
		o.parallelism, o.together = 10, true
		story(o)
	})
}

func TestABadEditLeavesTheSecondOfTwoControllersAlone(t *testing.T) {
	pair := controllers[:2]
	withTwoControllers(t, 3, func(o *operator) {
		resets := o.resets()
		o.each(pair, func(s *server) { s.KernelArgs = []string{"fatal"} })
		for range 2 {
			err := o.apply()
			if got := o.resets() - resets; got != 1 {
				o.t.Fatalf("there were %d resets", got)
			}
			o.fails(err, "the other of its two members is down")
		}
		o.each(pair, func(s *server) {
			if s.KernelArgs = nil; s.os == nil {
				o.switchOff(s)
			}
		})
		o.must(o.apply())
		o.shows("c1 on disk entry node serving member voting\nc2 on disk entry node serving member voting", pair...)
	})
}

func TestTheControllerThatRunsLetsTheOtherOfTwoBeRepairedFirst(t *testing.T) {
	withTwoControllers(t, 6, func(o *operator) {
		o.each([]string{"c2"}, func(s *server) { s.os.stopped = true })
		o.taint("c2")
		o.cluster.KubeadmPatches = []spec.Patch{{Kind: spec.ClusterConfiguration, JSON: `{"apiServer":{"extraArgs":[{"name":"event-ttl","value":"2h"}]}}`}}
		o.must(o.apply())
	})
}

func TestARunStopsAtItsFirstFailureWhateverTheLimit(t *testing.T) {
	simulate(t, 1, func(o *operator) {
		o.cluster.MaxUnavailable = 2
		o.must(o.apply())
		o.each(workers, func(s *server) { s.KernelArgs = []string{"fatal"} })
		o.fails(o.apply(), "no other node is taken out of service")
		if up := strings.Count(o.summary(workers...), "serving"); up != 1 {
			o.t.Errorf("%d workers are up", up)
		}
	})
}

func TestTwoRunsTakeTurnsAndSayWhomTheyWaitFor(t *testing.T) {
	running(t, 6, func(o *operator) {
		var runs sync.WaitGroup
		failures := make([]error, len(everyone))
		for i, name := range everyone {
			runs.Go(func() { failures[i] = o.act([]node.PowerOrder{"", node.PowerReset}[i%2], name) })
		}
		runs.Wait()
		o.must(errors.Join(failures...))
		o.isWhole()
		waits := regexp.MustCompile(`behind the run of \S+@.* \(process \d+, \w+\), which is working on [cw]\d`)
		if !waits.MatchString(strings.Join(o.steps, "\n")) || o.lease.Holder != "" {
			o.t.Errorf("the lease is %+v", o.lease)
		}
	})
}

func TestTheLockOutlastsASlowNodeAndNotADeadRun(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.cluster.MaxUnavailable = 2
		o.must(o.apply())
		// The first run holds the lock for minutes, in a drain that is blocked.
		o.servers["w1"].budget = true
		var first sync.WaitGroup
		began := time.Now()
		first.Go(func() { _ = o.act("", "w1") })
		time.Sleep(10 * time.Second)
		o.must(o.act("", "w2"))
		if first.Wait(); time.Since(began) < 5*time.Minute+10*time.Second {
			o.t.Errorf("the second run had ended after %s", time.Since(began))
		}

		o.mend()
		o.taint("w1")
		o.killAt = "w1: drain"
		if o.killed(o.apply); !slices.Equal(o.lease.Nodes, []string{"w1"}) {
			o.t.Errorf("the lease is %+v", o.lease)
		}
		o.must(o.apply())
		o.isWhole()
	})
}

func TestTheNextNodeWaitsForTheDaemonSets(t *testing.T) {
	for _, group := range [][]string{workers, controllers} {
		running(t, 3, func(o *operator) {
			o.each(group, func(s *server) { s.daemonFails, s.KernelArgs = true, []string{"quiet"} })
			// A later run knows of the gate too.
			for range 2 {
				o.fails(o.apply(), "wait for the DaemonSets", "kube-system/cni")
			}
			o.taint("w1", "w2")
			if group[0] == "c1" {
				o.fails(o.applyPlan(workers), "has not been seen Ready with its DaemonSet pods")
			}
			if len(o.drained) != 1 {
				o.t.Errorf("the drains were of %v", o.drained)
			}
			o.mend()
			o.parallelism = 10
			o.must(o.apply())
			o.isWhole()
		})
	}
}

func (o *operator) declareHealthCheck() {
	o.cluster.HealthChecks = []spec.HealthCheck{{Kind: "CephCluster", Name: "main", StableFor: 20 * time.Second, Timeout: 20 * time.Minute}}
	o.must(o.apply())
}

func TestTheNextNodeWaitsForTheHealthChecks(t *testing.T) {
	running(t, 6, func(o *operator) {
		o.declareHealthCheck()
		// That is longer than a node's own timeout.
		o.rebuild = 10 * time.Minute
		o.editBoot()
		o.onStep = func(step string) {
			if since := time.Since(o.unhealthyUntil); strings.HasSuffix(step, ": drain") && since < 20*time.Second {
				o.violate("%s, when the check has held for %s", step, since)
			}
		}
		o.must(o.apply())
		o.isWhole()
	})
}

func TestAHealthCheckThatNeverHoldsStopsTheRun(t *testing.T) {
	running(t, 3, func(o *operator) {
		o.declareHealthCheck()
		o.unhealthyUntil = time.Now().Add(24 * time.Hour)
		// A node that is down is repaired all the same, and an edit in place is made.
		o.powerOff("w1")
		o.servers["c1"].SecretsVersion++
		o.must(o.apply())

		o.editBoot()
		began := time.Now()
		o.refuses(o.apply, "the health check of CephCluster main has not held for 20m0s", "the storage is rebuilding")
		if took := time.Since(began); took > 25*time.Minute {
			o.t.Errorf("the run waited for %s", took)
		}
		o.refuses(o.destroy, "health check", "force_removal")
		o.force = true
		o.must(o.destroy())
	})
}

func TestAnEditInPlaceLeavesAnotherRunsDrain(t *testing.T) {
	running(t, 1, func(o *operator) {
		var first sync.WaitGroup
		first.Go(func() { _ = o.act("", "w1") })
		time.Sleep(time.Second)
		o.servers["w1"].SecretsVersion++
		_ = o.applyPlan([]string{"w1"}) // the machine restarts under it
		first.Wait()
		o.must(o.apply())
		o.isWhole()
	})
}

func TestTwoDrainedWorkersThatMeetAnObjectionBothEnd(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.cluster.MaxUnavailable = 2
		o.must(o.apply())
		o.each(workers, func(s *server) { s.KernelArgs = []string{"quiet"} })
		o.onStep = func(step string) {
			if strings.HasSuffix(step, ": look again") && len(o.drained) == 2 {
				for _, name := range controllers {
					o.stop(o.servers[name])
				}
			}
		}
		o.fails(o.apply(), "w1 (", "w2 (", "cannot tell whether the cluster can spare this node")
	})
}

func TestAnAPIServerThatComesAndGoesLetsNothingPastTheLock(t *testing.T) {
	eachSeed(t, 24, func(o *operator) {
		o.undeclared["w1"] = true
		o.must(o.apply())
		o.undeclared["w1"], o.nodes["w2"].Drained = false, true
		o.servers["w2"].SecretsVersion++
		for _, step := range []string{"w1: join the cluster", "w2: set labels and taints"} {
			o.at(step, func() { o.flaps = true })
			_ = o.applyPlan([]string{step[:2]}) // it may give up
			o.change(func() { o.flaps = false })
		}
		o.must(o.apply())
		o.isWhole()
	})
}
