package model

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestWorkersAreRemovedWithinMaxUnavailable(t *testing.T) {
	running(t, 2, func(o *operator) {
		o.parallelism, o.force = 10, o.together
		o.must(o.remove(false, workers...))
		second := slices.Index(o.steps, o.drained[1]+": drain")
		if !slices.Contains(o.steps[:second], o.drained[0]+": forget the host key") {
			o.t.Error("both workers were out of service at once")
		}
	})
}

func TestAWorkerIsReplacedOnlyOnceTheLastReplacementServes(t *testing.T) {
	running(t, 1, func(o *operator) {
		r := o.startApply()
		o.must(r.retire([]string{"w1"}, true))
		o.refuses(func() error { return r.retire([]string{"w2"}, true) }, "down already: w1", "The replacement of w1 is not in service yet")
		o.must(r.create("w1"))
		o.must(r.retire([]string{"w2"}, true))
	})
}

func TestABlockedDrainErasesNothing(t *testing.T) {
	for _, name := range []string{"w1", "c1"} {
		running(t, 1, func(o *operator) {
			o.servers[name].budget = true
			writes := o.writes
			o.fails(o.remove(false, name), "default/database", "force_removal")
			if o.isWhole(); o.writes != writes {
				o.t.Errorf("there were %d writes", o.writes-writes)
			}
			o.force = true
			o.must(o.remove(false, name))
			o.warned("it was removed with pods on it", "default/database")
			o.shows(name, name)
		})
	}
}

func TestAWorkerIsNotErasedUndrainedWhileTheClusterServes(t *testing.T) {
	running(t, 1, func(o *operator) {
		// Only the worker itself can still reach an API server.
		o.each(controllers, func(s *server) { s.sshCut, s.apiCut = true, true })
		o.refuses(func() error { return o.remove(false, "w1") }, "cannot be drained", "force_removal")
	})
}

func TestAShortOutageIsNotTakenForAStoppedCluster(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.servers["w1"].budget = true
		r := o.startApply()
		o.each(controllers, func(s *server) { s.os.pausedUntil = time.Now().Add(25 * time.Second) })
		o.fails(r.retire([]string{"w1"}, false), "default/database")
	})
}

func TestDestroyGoesAroundMachinesThatAreKnownToBeDead(t *testing.T) {
	for name, c := range map[string]struct{ killed, off []string }{
		"a worker":              {killed: []string{"w1"}},
		"a controller":          {killed: []string{"c2"}},
		"two controllers":       {off: []string{"c1", "c2"}},
		"all controllers":       {off: controllers},
		"the whole of the rack": {off: everyone},
	} {
		t.Run(name, func(t *testing.T) {
			running(t, 2, func(o *operator) {
				o.kill(c.killed...)
				o.powerOff(c.off...)
				o.parallelism = 10
				o.must(o.destroy())
				for name, s := range o.servers {
					dead := slices.Contains(slices.Concat(c.killed, c.off), name)
					if warned := strings.Contains(fmt.Sprint(o.warnings), name+": its disk was not erased"); warned != dead || !dead && (s.on || s.disk != nil) {
						o.t.Errorf("the rack has %q, and the warnings are %q", o.summary(name), o.warnings)
					}
				}
			})
		})
	}
}

func TestDestroyStopsAtMachinesOfWhichNothingIsKnown(t *testing.T) {
	running(t, 2, func(o *operator) {
		o.hang("c1", "c2")
		o.parallelism = 10
		o.fails(o.destroy(), sshFails, "switch it off", "terraform state rm", "may be needed to restore it")
		if o.servers["c3"].disk == nil {
			o.t.Error("the last copy of etcd's data is gone")
		}
		o.powerOff("c1", "c2")
		o.must(o.destroy())
	})
}

func TestReplacingEveryControllersMachineSparesTheLast(t *testing.T) {
	running(t, 3, func(o *operator) {
		o.fails(o.remove(true, controllers...), "no other controller could carry the cluster")
		if len(o.members) != 1 || !o.hasQuorum() {
			o.t.Errorf("etcd has %v", o.members)
		}
	})
}

func TestTheLastControllerWaitsForTheWorkers(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.fails(o.remove(false, controllers...), "these Nodes remain: w1, w2")
	})
}

func TestADrainNamesThePodsThatAreGoneForGood(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.barePods = []string{"default/by-hand"}
		o.taint("w1")
		o.must(o.apply())
		o.warned("w1: the drain deleted pods that nothing will recreate", "default/by-hand")
	})
}

func TestAClusterWhoseEtcdIsFullIsDestroyedByForce(t *testing.T) {
	running(t, 3, func(o *operator) {
		o.etcdFull = true
		o.refuses(o.destroy, "taking the cluster's lock", "etcd is full", "force_removal")
		o.force = true
		o.must(o.destroy())
		o.shows(strings.Join(everyone, "\n"), everyone...)
	})
}
