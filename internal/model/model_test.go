package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// An operation prepares a rack, and returns the run to kill and what must hold
// after the next.
type operation func(o *operator) (run func() error, check func())

var operations = map[string]operation{
	"create": func(o *operator) (func() error, func()) {
		o.servers["w1"].skew, o.servers["w1"].ntpDelay = time.Hour, 20*time.Second
		return o.apply, o.isWhole
	},
	"replace": func(o *operator) (func() error, func()) {
		o.must(o.apply())
		before := o.identities()
		o.taint(everyone...)
		return o.apply, func() {
			o.isWhole()
			if after := o.identities(); after != before {
				o.t.Errorf("the nodes were\n%s\nand are\n%s", before, after)
			}
		}
	},
	"replace a lost disk": func(o *operator) (func() error, func()) {
		o.must(o.apply())
		for _, name := range []string{"c1", "w1"} {
			o.stop(o.servers[name])
			o.servers[name].disk = nil
			o.taint(name)
		}
		return o.apply, o.isWhole
	},
	"update": func(o *operator) (func() error, func()) {
		o.must(o.apply())
		o.cluster.OSVersion = "2.0.0"
		return o.apply, o.isWhole
	},
	"upgrade":                     upgradeOperation,
	"repair expired certificates": expiryOperation,
	"upgrade with a node off":     upgradeOffOperation,
	"take over in a blackout":     firstReleaseOffOperation,
	"take over from 0.1.0":        firstReleaseOperation,
	"restore":                     restoreOperation,
	"destroy": func(o *operator) (func() error, func()) {
		o.must(o.apply())
		return o.destroy, func() { o.shows("c1\nc2\nc3\nw1\nw2", everyone...) }
	},
}

// finish allows a second run only where Terraform has too few slots to get to
// the node that was cut off before another gives up waiting for it.
func (o *operator) finish(run func() error) {
	o.t.Helper()
	err := run()
	if err != nil && o.parallelism < len(controllers) && regexp.MustCompile("second cluster|first repair|down already|health cannot be read").MatchString(err.Error()) {
		err = run()
	}
	o.must(err)
}

func TestARunKilledAtAnyStepIsFinishedByTheNext(t *testing.T) {
	covered := map[string]bool{}
	for name, prepare := range operations {
		var steps []string
		simulate(t, 0, func(o *operator) {
			run, check := prepare(o)
			o.must(run())
			steps = o.steps
			check()
		})
		tried := map[string]bool{}
		slices.Sort(steps)
		for i, step := range steps {
			// One controller and one worker for each step are enough.
			node, title, _ := strings.Cut(step, ": ")
			if covered[title] = true; tried[node[:1]+title] {
				continue
			}
			tried[node[:1]+title] = true
			t.Run(name+"/"+step, func(t *testing.T) {
				t.Parallel()
				simulate(t, uint64(i), func(o *operator) {
					run, check := prepare(o)
					o.killAt = step
					// Which controller is the last, and so skips some steps, depends on the seed.
					if err := run(); o.killAt == "" && !errors.Is(err, context.Canceled) {
						o.t.Fatalf("the killed run gave %v", err)
					}
					o.killAt = ""
					o.finish(run)
					check()
				})
			})
		}
	}

	// The model has no foreign machine, no hosted one and no Puppet.
	for _, name := range []string{"run Puppet", "stop Puppet", "hand over to the other controllers", "run before_join", "check the host's runtime", "find the node's address"} {
		covered[name] = true
	}
	for _, s := range slices.Concat(provisionSteps(), retireSteps()) {
		if !covered[s.name] {
			t.Errorf("no run was killed at %q", s.name)
		}
	}
}

func TestARunKilledAfterAnyChangeIsFinished(t *testing.T) {
	for name, prepare := range operations {
		for seed := range uint64(20) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				t.Parallel()
				simulate(t, seed, func(o *operator) {
					run, check := prepare(o)
					o.killAfter = 1 + o.random.IntN(60)
					_ = run()
					o.finish(run)
					check()
				})
			})
		}
	}
}

func eachSeed(t *testing.T, seeds uint64, story func(*operator)) {
	t.Helper()
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			simulate(t, seed, story)
		})
	}
}

func TestControllersBootTogetherAndJoinOneByOne(t *testing.T) {
	eachSeed(t, 20, func(o *operator) {
		o.parallelism = 10
		o.must(o.apply())
		defer o.isWhole()
		firstJoin := slices.IndexFunc(o.steps, func(step string) bool { return strings.HasSuffix(step, "join the cluster") })
		for _, name := range controllers {
			if !slices.Contains(o.steps[:firstJoin], name+": wait for the boot") {
				o.t.Errorf("%s booted only after another had", name)
			}
		}
	})
}

func TestWorkersBootBesideControllersAndJoinsOverlap(t *testing.T) {
	eachSeed(t, 20, func(o *operator) {
		o.parallelism, o.together = 10, true
		var overlapped atomic.Bool
		defer inBackground(o.t.Context(), func(ctx context.Context) {
			_ = until(ctx, func() error {
				o.mu.Lock()
				defer o.mu.Unlock()
				atWork := slices.DeleteFunc(slices.Clone(controllers), func(name string) bool { return o.servers[name].os == nil || !o.servers[name].os.busy })
				overlapped.CompareAndSwap(false, len(atWork) > 1)
				return errNoAnswer
			})
		})()
		o.servers["c3"].Install = false
		o.must(o.apply())
		firstJoin := slices.IndexFunc(o.steps, func(step string) bool { return strings.HasSuffix(step, "join the cluster") })
		if !slices.Contains(o.steps[:firstJoin], "w1: wait for the boot") || !overlapped.Load() {
			o.t.Errorf("the controllers' joins overlapped: %t; the steps were %q", overlapped.Load(), o.steps)
		}
	})
}

func TestAJoinThatMeetsAStartingAPIServerIsRepeated(t *testing.T) {
	eachSeed(t, 6, func(o *operator) {
		o.misleads = 5
		o.must(o.apply())
		o.isWhole()
	})
}

func TestASavedPlanKeepsQuorumWhereTheInventoryIsNew(t *testing.T) {
	eachSeed(t, 3, func(o *operator) {
		o.must(o.apply())
		o.taint(controllers...)
		saved := o.plan()
		clear(o.pins)
		o.must(o.applyPlan(saved))
		o.isWhole()

		// With one pin and its own etcd down, a controller can see no health.
		o.taint("c1")
		saved = o.plan()
		clear(o.pins)
		o.kill("c2")
		o.fails(o.applyPlan(saved), "quorum")
	})
}

func TestWithAControllerDownOnlyThatOneIsReplaced(t *testing.T) {
	eachSeed(t, 3, func(o *operator) {
		o.must(o.apply())
		o.stop(o.servers["c2"])
		o.taint("c1")
		o.fails(o.apply(), "first repair c2")
		o.parallelism = 10
		o.taint("c2")
		o.must(o.apply())
		o.isWhole()
	})
}

func TestABadEditStopsAtTheFirstNodeAndIsReverted(t *testing.T) {
	for _, victims := range [][]string{workers, controllers} {
		eachSeed(t, 3, func(o *operator) {
			o.must(o.apply())
			for _, name := range victims {
				o.servers[name].KernelArgs = []string{"fatal"}
			}
			for range 2 {
				o.fails(o.apply(), "timed out")
				if up := strings.Count(o.summary(victims...), "serving"); up != len(victims)-1 {
					o.t.Errorf("%d of %v are up", up, victims)
				}
			}
			for _, name := range victims {
				o.servers[name].KernelArgs = nil
			}
			o.must(o.apply())
			o.isWhole()
		})
	}
}

func TestDestroyGoesAroundDeadMachines(t *testing.T) {
	for _, dead := range [][]string{{"w1"}, {"c2"}, {"c1", "c2"}} {
		eachSeed(t, 3, func(o *operator) {
			o.must(o.apply())
			for _, name := range dead {
				o.kill(name)
			}
			o.parallelism = 10
			o.must(o.destroy())
			for name, s := range o.servers {
				warned := strings.Contains(fmt.Sprint(o.warnings), name+": it does not answer, so its disk was NOT erased")
				if warned != s.dead || !s.dead && (s.on || s.disk != nil) {
					o.t.Errorf("the rack has %q, and the warnings are %q", o.summary(name), o.warnings)
				}
			}
		})
	}
}

func TestReplacingEveryControllersMachineSparesTheLast(t *testing.T) {
	eachSeed(t, 3, func(o *operator) {
		o.must(o.apply())
		r := o.start()
		o.fails(r.walk(func(name string) (Outcome, func(), error) {
			request := r.request(o.state[name])
			request.Replaced = true
			outcome, err := r.Retire(r.ctx, request)
			return outcome, func() {}, err
		}, workers, controllers), "no other controller could carry the cluster")
		if len(o.members) != 1 || !o.hasQuorum() {
			o.t.Errorf("etcd has %v", o.members)
		}
	})
}

func TestAnOlderResourceLeavesTheMachineAlone(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.must(o.apply())
		older := []Node{o.state["w1"], o.state["w2"]}
		o.taint(workers...)
		o.must(o.apply())
		r, writes := o.start(), o.writes
		for _, n := range older {
			_, err := r.Retire(r.ctx, r.request(n))
			o.must(err)
			if status := r.Observe(r.ctx, n).Status; status != Superseded || o.writes != writes {
				o.t.Errorf("%s is %s, after %d writes", n.Name, status, o.writes-writes)
			}
		}
	})
}

func TestLostStateTouchesNothingAndIsImported(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.must(o.apply())
		o.stop(o.servers["c1"])
		cluster, writes := o.cluster, o.writes
		clear(o.state)
		o.cluster.ID = "another"
		err := o.apply()
		o.fails(err, "running as node c2 of another cluster")
		o.fails(err, "knows the machine as node c1 of another cluster")
		o.fails(err, "terraform import")

		o.restart(o.servers["c1"], true)
		time.Sleep(time.Minute)
		o.cluster = cluster
		clear(o.pins)
		r := o.start()
		for name, s := range o.servers {
			adopted, err := r.Adopt(r.ctx, s.Address)
			o.must(err)
			o.state[name] = adopted.Node
		}
		o.isWhole()
		if o.writes != writes {
			o.t.Errorf("there were %d writes", o.writes-writes)
		}
	})
}

func TestPowerOrdersKeepQuorum(t *testing.T) {
	eachSeed(t, 3, func(o *operator) {
		o.must(o.apply())
		r := o.start()
		order := func(order PowerOrder, names ...string) error {
			return r.walk(func(name string) (Outcome, func(), error) {
				outcome, err := r.Power(r.ctx, r.request(o.state[name]), order, false)
				return outcome, func() {}, err
			}, names)
		}
		o.must(order(PowerReset, everyone...))
		o.must(order(PowerOff, "c3"))
		o.fails(order(PowerOff, "c1"), "first repair c3")
		resets := o.servers["c1"].resets
		o.must(order(PowerOn, everyone...))
		o.isWhole()
		if o.servers["c1"].resets != resets {
			o.t.Error("a machine that was on was reset")
		}
	})
}

func TestAControllerWhoseAddressHasChanged(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.must(o.apply())
		c2, writes := o.servers["c2"], o.writes
		c2.strayAddress = "192.0.2.22"
		o.fails(o.apply(), "last booted with the address 192.0.2.22, and its address is 192.0.2.2")
		if o.writes != writes {
			o.t.Errorf("there were %d writes", o.writes-writes)
		}

		// Declaring the new address replaces it, and the retirement cannot reach it.
		r := o.start()
		old := r.request(o.state["c2"])
		old.Replaced = true
		_, err := r.Retire(r.ctx, old)
		o.must(err)
		delete(o.state, "c2")
		c2.Address, o.cluster.ControllerAddresses = c2.strayAddress, []string{"192.0.2.1", "192.0.2.22", "192.0.2.3"}
		o.must(o.apply())
		o.isWhole()
	})
}

func TestAControllerThatIsTheEndpointStartsTheCluster(t *testing.T) {
	eachSeed(t, 6, func(o *operator) {
		o.parallelism, o.cluster.Endpoint.Host = 10, o.servers["c2"].Address
		o.must(o.apply())
		if o.isWhole(); !o.servers["c2"].disk.initiated {
			o.t.Error("another controller ran kubeadm init")
		}
	})
}
