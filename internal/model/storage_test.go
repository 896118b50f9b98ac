package model

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/node"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	defaultFolder = "/var/lib/longhorn"
	otherFolder   = "/data/db"
)

var (
	dataVolume = spec.Volume{Name: "data", Path: defaultFolder, Filesystem: "xfs"}
	etcdVolume = spec.Volume{Name: "etcd", Path: spec.EtcdDirectory, Filesystem: "ext4"}
)

func (o *operator) write(path string, claimed bool, names ...string) {
	o.each(names, func(s *server) { s.write(path, claimed) })
}

// keepsAll is isWhole, with all that was ever written where its pod looks for it.
func (o *operator) keepsAll() {
	o.t.Helper()
	o.isWhole()
	written := 0
	for name, s := range o.servers {
		for _, d := range s.data {
			if written++; !s.holds(d) {
				o.t.Errorf("%s has lost the data in %s", name, d.path)
			}
		}
	}
	if written == 0 {
		o.t.Error("nothing was written")
	}
}

// refusesInService checks that the run stopped before a drain, a new boot entry or a reset.
func (o *operator) refusesInService(run func() error, phrases ...string) {
	o.t.Helper()
	drains, orders, publishes := len(o.drained), o.powerOrders, o.publishes
	if o.fails(run(), phrases...); len(o.drained) != drains || o.powerOrders != orders || o.publishes != publishes {
		o.t.Errorf("there were %d drains, %d power orders and %d new entries", len(o.drained)-drains, o.powerOrders-orders, o.publishes-publishes)
	}
}

func (o *operator) reports(name string, status plan.Status, phrases ...string) {
	o.t.Helper()
	report := o.refresh()[name]
	text := fmt.Sprint(report.Drift, report.Warnings)
	if report.Status != status || len(phrases) == 0 && len(report.Warnings) > 0 || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(text, p) }) {
		o.t.Errorf("%s is %s with %s, want %s with %q", name, report.Status, text, status, phrases)
	}
}

func (o *operator) action(order node.PowerOrder, name string) func() error {
	return func() error { return o.act(order, name) }
}

func (o *operator) forcePower(order node.PowerOrder, name string) error {
	r := o.startApply()
	defer r.end()
	_, err := r.do(aPowerAction, o.state[name], func(ctx context.Context, req node.Request) (node.Outcome, error) {
		return r.Nodes.Power(ctx, req, order)
	}, func(req *node.Request) { req.Force = true })
	return err
}

func (o *operator) loseDataDisks(s *server) {
	for _, v := range s.volumes {
		v.missing = true
	}
	o.restart(s)
}

// withOldData has every node be of 0.1.0, with data on its root.
func (o *operator) withOldData() {
	o.asFirstRelease()
	o.write(defaultFolder, true, everyone...)
}

func moveOperation(o *operator) (func() error, func()) {
	o.must(o.apply())
	o.withOldData()
	o.write(otherFolder, true, everyone...)
	o.each(everyone, func(s *server) { s.PersistPaths = []string{"/data"} })
	before := o.identities(everyone...)
	return o.apply, func() {
		if o.keepsAll(); o.identities(everyone...) != before {
			o.t.Error("a node has a new identity")
		}
	}
}

// volumesOperation gives some nodes volumes, and takes etcd's from another.
func volumesOperation(o *operator) (func() error, func()) {
	o.servers["c2"].Volumes = []spec.Volume{etcdVolume}
	o.must(o.apply())
	o.write(defaultFolder, true, everyone...)
	o.each([]string{"c1", "c3"}, func(s *server) { s.Volumes = []spec.Volume{dataVolume, etcdVolume} })
	o.each(workers, func(s *server) { s.Volumes = []spec.Volume{dataVolume} })
	o.servers["c2"].Volumes = nil
	before := o.identities(everyone...)
	return o.apply, func() {
		if o.keepsAll(); o.identities(everyone...) != before || o.servers["c1"].disk.etcdVolume == nil || o.servers["c2"].disk.etcdVolume != nil {
			o.t.Error("a node has a new identity, or etcd's data is not where it is declared")
		}
	}
}

func TestEveryPlannedBootMovesAnOldNodesData(t *testing.T) {
	for name, boot := range map[string]func(*operator) error{
		"an edit":        func(o *operator) error { o.editBoot(); return o.apply() },
		"a taint":        func(o *operator) error { o.taint(everyone...); return o.apply() },
		"a reprovision":  func(o *operator) error { return o.act("", everyone...) },
		"a reset":        func(o *operator) error { return o.act(node.PowerReset, everyone...) },
		"a forced reset": func(o *operator) error { return o.forcePower(node.PowerReset, "w1") },
		"a change of mode": func(o *operator) error {
			o.each(everyone, func(s *server) { s.Install = !s.Install })
			return o.apply()
		},
		"off, and on by hand": func(o *operator) error {
			defer o.each([]string{"w1"}, o.restart)
			return o.act(node.PowerOff, "w1")
		},
	} {
		for _, takenOver := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/", takenOver), func(t *testing.T) {
				running(t, 2, func(o *operator) {
					if o.withOldData(); takenOver {
						o.must(o.apply())
						time.Sleep(time.Minute)
						o.reports("w1", plan.InSync, defaultFolder+" is still in RAM", "liveboot_reprovision")
						o.reports("w2", plan.InSync, "still on the root filesystem")
					}
					o.must(boot(o))
					time.Sleep(2 * time.Minute)
					if lacking := o.servers["w1"].unseen(); lacking != nil {
						o.t.Errorf("w1 does not see %v", lacking)
					}
					o.must(o.apply())
					o.keepsAll()
					o.reports("w1", plan.InSync)
				})
			})
		}
	}
}

func TestDataThatDoesNotFitStopsTheRunFirst(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.withOldData()
		w1 := o.servers["w1"]
		w1.cramped = true
		for _, order := range []node.PowerOrder{"", node.PowerReset, node.PowerOff} {
			o.refusesInService(o.action(order, "w1"), "does not fit")
		}
		o.must(o.forcePower(node.PowerReset, "w1"))
		o.warned("its data was not all moved")
	})
}

func TestAMoveThatFailsOrIsCutShortIsFinishedByAPlainApply(t *testing.T) {
	for _, name := range []string{"c1", "w1", "w2"} {
		for _, fails := range []bool{false, true} {
			running(t, 1, func(o *operator) {
				o.withOldData()
				o.must(o.apply())
				time.Sleep(time.Minute)
				s := o.servers[name]
				resets := s.resets
				o.onStep = func(step string) {
					if s.cramped = fails && strings.HasSuffix(step, string(plan.MoveData)); !fails && strings.HasSuffix(step, string(plan.Reset)) {
						o.killAt = step
					}
				}
				if err := o.act("", name); err == nil || s.resets != resets {
					o.t.Fatalf("got %v after %d resets", err, s.resets-resets)
				}
				o.onStep, s.cramped = nil, false
				o.reports(name, plan.Drifted, "began to move the node's data")
				o.must(o.apply())
				o.keepsAll()
			})
		}
	}
}

func TestATaintAsksNothingOfANodeWithNothingToMove(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.write(defaultFolder, true, everyone...)
		o.each(everyone, func(s *server) { s.os.agentHangs = true })
		o.taint(everyone...)
		o.must(o.apply())
		o.keepsAll()
	})
}

func TestAForcedResetOutlastsAnAgentThatHangs(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.withOldData()
		o.servers["w1"].os.agentHangs = true
		o.must(o.forcePower(node.PowerReset, "w1"))
		o.warned("its programs were not updated", "its data was not all moved")
	})
}

func TestAPersistentVolumeOnTheRootIsRefusedUntilItIsKept(t *testing.T) {
	running(t, 2, func(o *operator) {
		o.write(otherFolder, true, workers...)
		o.write(ownDisk+"/a", true, everyone...)
		const entry = `persist_paths: "/data/db"`
		o.reports("w1", plan.InSync, "pv-w1 (claim default/data)", entry)
		o.reports("c1", plan.InSync)
		for _, order := range []node.PowerOrder{"", node.PowerReset, node.PowerOff} {
			o.refuses(o.action(order, "w1"), "pv-w1", entry)
		}
		o.refuses(o.action("", "w2"), "pv-w2", entry)
		// An installed node keeps its root when it only reboots.
		o.must(o.act(node.PowerReset, "w2"))
		o.editBoot()
		o.taint("w2")
		o.refuses(func() error { return o.applyPlan([]string{"w1"}) }, "pv-w1")
		o.refuses(func() error { return o.applyPlan([]string{"w2"}) }, "pv-w2")

		o.each(workers, func(s *server) { s.PersistPaths = []string{otherFolder} })
		o.must(o.apply())
		o.keepsAll()
		o.reports("w1", plan.InSync)

		o.servers["w1"].PersistPaths = nil
		o.refuses(o.apply, "no longer has it", entry)
	})
}

func TestAPersistentVolumeThatCannotBeKeptHoldsUpNoRemovalAndNoForcedOrder(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.write("/tmp/db", true, workers...)
		o.refuses(o.action("", "w1"), "/tmp/db cannot be persisted")
		o.must(o.forcePower(node.PowerReset, "w1"))
		o.warned("its PersistentVolumes may lose their data", "pv-w1")
		o.must(o.remove(false, workers...))
	})
}

func TestAPersistentVolumeOfNoNodeCountsWhereItsPathExists(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.unpinned = []kube.LocalVolume{{Name: "anywhere", Path: otherFolder, MaybeOn: everyone}}
		o.write(otherFolder, false, "w1")
		o.refuses(o.action("", "w1"), "anywhere")
		o.must(o.act("", "w2"))
	})
}

func TestPersistentVolumesThatCannotBeListed(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.volumesForbidden = true
		if o.reports("w1", plan.InSync, "its PersistentVolumes could not be checked"); o.volumeLists != 1 {
			o.t.Errorf("a refresh asked %d times", o.volumeLists)
		}
		o.refuses(o.action("", "w1"), "cannot tell whether a PersistentVolume would lose its data")
	})
}

func TestOnlyAMachineThatMayStillHaveTheDataIsRefused(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.write(otherFolder, true, "w1", "w2", "c3")
		o.cutSSH("w1")
		o.refuses(o.action("", "w1"), "pv-w1", "switch it off")
		o.mend()
		o.hang(workers...)
		time.Sleep(2 * nodeLag)
		o.must(o.act("", "w1"))
		// Declaring the path moves nothing on a machine that is down.
		o.servers["w2"].PersistPaths = []string{otherFolder}
		o.refuses(o.apply, "pv-w2", "liveboot_power")
		o.must(o.act(node.PowerReset, "w2"))
		o.must(o.apply())

		// With no control plane, nobody knows of c3's.
		o.powerOff(everyone...)
		o.must(o.apply())
		o.isWhole()
	})
}

func TestARefreshListsOnceAndAsksOnlyTheNodesInDoubt(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.write(defaultFolder, true, everyone...)
		o.write(otherFolder, true, "w1")
		r := o.start()
		defer r.end()
		for _, name := range everyone {
			r.finds(name, plan.InSync, 0)
			time.Sleep(glanceLife)
		}
		if o.volumeLists != 1 || o.locates != 1 {
			o.t.Errorf("there were %d lists, and %d questions to nodes", o.volumeLists, o.locates)
		}
	})
}

func TestARefreshWarnsOfLittleSpace(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		w1 := o.servers["w1"]
		w1.Volumes = []spec.Volume{dataVolume}
		o.must(o.apply())
		w1.space = nodeapi.Space{SizeBytes: 100 << 30, FreeBytes: 10 << 30}
		o.reports("w1", plan.InSync)
		w1.space.FreeBytes, w1.volumeSpace = 9<<30, nodeapi.Space{SizeBytes: 1 << 30}
		o.reports("w1", plan.InSync, "its persistent partition is nearly full", "its volume data is full")
	})
}

func TestANewVolumeTakesADiskAndConsent(t *testing.T) {
	running(t, 1, func(o *operator) {
		w1 := o.servers["w1"]
		o.write(defaultFolder, true, "w1")
		w1.Volumes, w1.noSpareDisk = []spec.Volume{dataVolume}, true
		o.refusesInService(o.apply, "no disk will do")
		w1.noSpareDisk, w1.usedSpareDisk = false, true
		o.refusesInService(o.apply, "Set allow_wipe")
		w1.Consent.AllowWipe = true
		o.must(o.apply())
		o.keepsAll()

		// The directory would be kept without the volume, but empty.
		w1.Volumes = nil
		o.refuses(o.apply, "pv-w1", "would stay on the volume data")
		w1.data[0].claimed = false
		o.must(o.apply())
		o.warned("the volume data was let go")
	})
}

func TestAMissingDiskIsNotTakenForLostData(t *testing.T) {
	for _, name := range []string{"c1", "c3"} {
		eachSeed(t, 2, func(o *operator) {
			o.each(controllers, func(s *server) { s.Volumes = []spec.Volume{etcdVolume} })
			o.must(o.apply())
			before := o.identities(everyone...)
			o.each([]string{name}, o.loseDataDisks)
			time.Sleep(2 * time.Minute)
			o.reports(name, plan.Drifted, "the volume etcd is not mounted", "no disk has it", "Bring the disk back")
			if drift := fmt.Sprint(o.refresh()[name].Drift); strings.Contains(drift, "etcd's data") {
				o.t.Errorf("the drift is %s", drift)
			}
			o.fails(o.apply(), "the volume etcd is missing")
			o.fails(o.act("", name), "the volume etcd is missing")
			began := time.Now()
			if o.fails(o.act(node.PowerReset, name), "no disk has it"); time.Since(began) > 3*time.Minute {
				o.t.Errorf("the power action took %s", time.Since(began))
			}
			o.mend()
			o.must(o.apply())
			if o.isWhole(); o.identities(everyone...) != before {
				o.t.Error("a node has a new identity")
			}

			// Only a taint gives the disk up.
			o.each([]string{name}, o.loseDataDisks)
			time.Sleep(2 * time.Minute)
			o.taint(name)
			o.must(o.apply())
			o.warned("it joins etcd afresh")
			o.isWhole()
		})
	}
}

// bootWithoutAgents has nodes of 0.1.0 boot from this release's entries.
func (o *operator) bootWithoutAgents(names ...string) {
	o.asFirstRelease()
	o.each(names, func(s *server) { s.oldEntry, s.oldInstall = false, false; o.restart(s) })
	time.Sleep(2 * time.Minute)
}

func TestATaintDoesNotGiveUpAVolumeThatWasThereBeforeItsReset(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		s := o.servers["w1"]
		s.Volumes = []spec.Volume{dataVolume}
		o.must(o.apply())
		old := s.volumes["data"]
		o.taint("w1")
		o.at("w1: "+string(plan.Reset), func() { old.missing = true })
		o.fails(o.apply(), "was there before the reset")
		old.missing = false
		if o.must(o.apply()); s.volumes["data"] != old {
			t.Error("the volume was made anew")
		}
	})
}

func TestAnApplyOpensPartitionsThatHaveNoAgent(t *testing.T) {
	for _, names := range [][]string{workers, controllers, everyone} {
		running(t, 2, func(o *operator) {
			before := o.identities(everyone...)
			o.bootWithoutAgents(names...)
			o.reports(names[0], plan.Drifted, "the persistent partition is not open")
			resets := o.resets()
			o.parallelism = 10
			o.must(o.apply())
			time.Sleep(time.Minute)
			if o.isWhole(); o.identities(everyone...) != before || o.resets() != resets {
				o.t.Errorf("a node has a new identity, or there were %d resets", o.resets()-resets)
			}
		})
	}
}

func TestThePowerActionStartsAnOldNodeThatIsOff(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.asFirstRelease()
		o.powerOff("c1", "w1")
		o.must(o.act(node.PowerOn, "c1", "w1"))
		o.shows("c1 on disk entry node serving member voting\nw1 on disk entry node serving", "c1", "w1")
	})
}
