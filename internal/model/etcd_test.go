package model

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/node"
)

func TestAControllerThatStartedAnewIsNoWitness(t *testing.T) {
	running(t, 6, func(o *operator) {
		o.asFirstRelease()
		others := o.identities("c2", "c3", "w1")
		o.each([]string{"c1"}, func(s *server) { s.disk.etcd, s.disk.guarded = etcdData{}, false })
		time.Sleep(2 * nodeLag)
		o.editBoot()
		o.fails(o.applyPlan([]string{"c2", "c3"}), "first repair c1")
		o.must(o.applyPlan(workers))
		o.parallelism = 10
		o.must(o.apply())
		if o.isWhole(); o.identities("c2", "c3", "w1") != others {
			o.t.Error("a sound node has a new identity")
		}
	})
}

func TestAControllerThatLostItsDataJoinsAfresh(t *testing.T) {
	running(t, 3, func(o *operator) {
		others, resets := o.identities("c1", "c3"), o.resets()
		o.each([]string{"c2"}, func(s *server) { s.disk.etcd = etcdData{} })
		if drift := o.refresh()["c2"].Drift; o.servers["c2"].isImpostor() || !strings.Contains(fmt.Sprint(drift), "etcd's data") {
			o.t.Errorf("the drift is %q", drift)
		}
		o.must(o.apply())
		o.warned("c2: it joins etcd afresh")
		if o.isWhole(); o.identities("c1", "c3") != others || o.resets() != resets {
			o.t.Error("more was disturbed than c2's member")
		}
	})
}

func TestNoDataIsGivenUpWithoutAWitness(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.each([]string{"c1", "c2"}, func(s *server) { s.disk.etcd = etcdData{} })
		o.fails(o.applyPlan([]string{"c1"}), "restore a backup")
		if !o.servers["c1"].disk.bootstrapped {
			o.t.Error("c1 has left the cluster")
		}
	})
}

func TestAControllerWaitsForTheThirdMember(t *testing.T) {
	running(t, 2, func(o *operator) {
		o.must(o.remove(true, "c3"))
		o.editBoot()
		o.refuses(func() error { return o.applyPlan([]string{"c1"}) }, "2 voting members for 3 controller_addresses")
		o.parallelism = 10
		o.must(o.apply())
		o.isWhole()
	})
}

func TestWithAControllerDownOnlyThatOneIsReplaced(t *testing.T) {
	running(t, 3, func(o *operator) {
		o.hang("c2")
		o.taint("c1")
		o.refuses(o.apply, "first repair c2")
		o.parallelism = 10
		o.taint("c2")
		o.must(o.apply())
		o.isWhole()
	})
}

func TestASavedPlanKeepsQuorumWhereTheInventoryIsNew(t *testing.T) {
	running(t, 3, func(o *operator) {
		o.taint(controllers...)
		saved := o.plan()
		clear(o.pins)
		o.must(o.applyPlan(saved))
		o.isWhole()

		o.taint("c1")
		saved = o.plan()
		clear(o.pins)
		o.kill("c2")
		o.fails(o.applyPlan(saved), "quorum")
	})
}

func TestPowerOrdersKeepQuorum(t *testing.T) {
	running(t, 3, func(o *operator) {
		o.must(o.act(node.PowerReset, everyone...))
		o.must(o.act(node.PowerOff, "c3"))
		o.fails(o.act(node.PowerOff, "c1"), "first repair c3")
		resets := o.servers["c1"].resets
		o.must(o.act(node.PowerOn, everyone...))
		if o.isWhole(); o.servers["c1"].resets != resets {
			o.t.Error("a machine that was on was reset")
		}
	})
}

func TestAControllerWhoseAddressHasChanged(t *testing.T) {
	running(t, 1, func(o *operator) {
		c2 := o.servers["c2"]
		c2.strayAddress, c2.isolated = "192.0.2.22", true
		o.refuses(o.apply, "last booted with the address 192.0.2.22, and its address is 192.0.2.2")

		// Declaring the new address replaces it, and the retirement cannot reach it.
		o.must(o.remove(true, "c2"))
		c2.Address, o.cluster.ControllerAddresses = c2.strayAddress, []string{"192.0.2.1", "192.0.2.22", "192.0.2.3"}
		o.mend()
		o.must(o.apply())
		o.isWhole()
	})
}

func TestATaintCuresAMemberThatDoesNotStart(t *testing.T) {
	running(t, 1, func(o *operator) {
		// Its marker is there, so nothing but its silence shows the damage.
		o.each([]string{"c2"}, func(s *server) { s.disk.etcd = etcdData{marked: true} })
		o.taint("c2")
		o.must(o.apply())
		o.warned("its member does not start")
		o.isWhole()

		// One that is only cut off from the others keeps its data.
		o.each([]string{"c2"}, func(s *server) { s.isolated = true })
		o.taint("c2")
		o.fails(o.apply(), "wait for the control plane")
	})
}
