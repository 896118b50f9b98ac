//go:build linux

package acceptance

import (
	"os"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestAccHAMishaps(t *testing.T) {
	s := newScenario(t, "terraform", lab.Machines("c1", "w1", "w2"))
	s.serve()
	w1, w2 := s.Nodes["w1"], s.Nodes["w2"]

	s.stage("an apply that is killed during kubeadm init is finished", func() {
		s.killedAt("c1", "kubeadm init", func() {
			s.on("c1", "until [ -e /etc/kubernetes/manifests/kube-apiserver.yaml ]; do sleep 0.1; done")
		}, "apply")
		ca := s.on("c1", "sync; cat /etc/kubernetes/pki/ca.crt")
		s.bringUp()
		s.equal("the CA", s.on("c1", "cat /etc/kubernetes/pki/ca.crt"), ca)
	})

	s.stage("so is a replacement that is killed during the boot", func() {
		before := s.mark("w2")
		s.taint("w2")
		s.killedAt("w2", "wait for the boot", nil, "apply")
		s.apply()
		s.isReimaged("w2", before)
	})

	s.stage("a bad kernel argument takes down one worker, and reverting it heals", func() {
		boots := s.report("w1").Boots + s.report("w2").Boots
		for _, n := range []*nodeConfig{w1, w2} {
			n.KernelArgs, n.Timeout = []string{"systemd.unit=sysinit.target"}, "45s"
		}
		s.mentions(s.applyFails(), "timed out", "max_unavailable is 1")
		if since := s.report("w1").Boots + s.report("w2").Boots - boots; since != 1 {
			s.Errorf("%d workers were reset", since)
		}
		for _, n := range []*nodeConfig{w1, w2} {
			n.KernelArgs, n.Timeout = nil, "6m"
		}
		s.apply()
		s.kubectl("wait", "--for=condition=Ready", "--timeout=3m", "nodes", "--all")
		// A Node that was left cordoned would show as drift.
		s.planIsEmpty()
	})
}

func TestAccHAWorkers(t *testing.T) {
	s := newScenario(t, "terraform", lab.Machines("c1", "w1", "w2", "spare"))
	delete(s.Nodes, "spare")
	s.serve()
	w1, w2 := s.Nodes["w1"], s.Nodes["w2"]
	w1.Files = map[string]file{"/etc/app.conf": {Content: "declared"}}
	s.bringUp()

	s.stage("a disruption budget keeps a node in service", func() {
		s.create(s.sleeper("guarded", "guarded") + "  nodeName: w2\n")
		s.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/guarded")
		s.kubectl("create", "poddisruptionbudget", "guarded", "--selector=edition=guarded", "--min-available=1")
		untouched := s.untouched("w2")
		w2.KernelArgs, w2.Timeout = []string{"quiet"}, "10s"
		s.mentions(s.applyFails(), "default/guarded", "disruption budget")
		untouched()
		if !isServing(s.node("w2")) {
			s.Error("w2 was left cordoned")
		}
		w2.KernelArgs, w2.Timeout = nil, "6m"
		s.kubectl("delete", "poddisruptionbudget", "guarded")
	})

	s.stage("drift shows, and is mended", func() {
		before := s.mark("w2")
		s.on("w1", "echo edited >/etc/app.conf")
		entries := inventory.New(s.ServerDir())
		s.must(entries.Withdraw(s.Context(), spec.MAC(w1.MAC), s.attribute("w1", "generation")))
		s.ipmitool("w2", "power", "off")
		untouched := s.untouched("w1")
		s.mentions(s.apply(), "/etc/app.conf was changed", "has no entry for the machine", "is switched off")
		s.equal("the file", s.on("w1", "cat /etc/app.conf"), "declared")
		_, err := entries.Entry(s.Context(), spec.MAC(w1.MAC))
		s.must(err)
		s.isReimaged("w2", before)
		untouched()
		s.planIsEmpty()
	})

	s.stage("actions", func() {
		s.use("actions.tf")
		invoke := func(action string) string { return s.apply("-invoke=action.liveboot_" + action) }
		before := s.mark("w1")
		s.mentions(invoke(`power.order["off"]`), "w1: power off")
		if s.report("w1").On {
			s.Error("w1 is still on")
		}
		s.mentions(invoke(`power.order["on"]`), "w1: wait for the Node")
		s.isReimaged("w1", before)
		for action, step := range map[string]string{`power.order["reset"]`: "reset the machine", "reprovision.w1": "drain"} {
			before = s.mark("w1")
			s.mentions(invoke(action), "w1: "+step)
			s.isReimaged("w1", before)
		}
		s.must(os.Remove(s.path("actions.tf")))
		s.planIsEmpty()
	})

	s.stage("the data source lists disks and ports", func() {
		s.use("machine.tf")
		s.apply()
		s.mentions(s.succeed("output", "-json", "machine"), s.machine("w2").Disks[0].ByID(), `"size_bytes":68719476736`, `"mac":"`+w2.MAC, `"carrier":true`)
		s.must(os.Remove(s.path("machine.tf")))
	})

	s.stage("create_before_destroy and a rename erase nothing", func() {
		s.use("create_first_override.tf")
		before := s.mark("w1")
		s.mentions(s.apply("-replace="+resourceOf("w1")), "newer resource has taken over")
		s.isReimaged("w1", before)
		s.must(os.Remove(s.path("create_first_override.tf")))

		untouched := s.untouched("w1")
		s.run(s.cli, "state", "mv", resourceOf("w1"), resourceOf("was-w1"))
		s.mentions(s.applyFails(), "add a moved block")
		s.run(s.cli, "state", "mv", resourceOf("was-w1"), resourceOf("w1"))
		untouched()
		s.equal("the marker", s.on("w1", "cat /persist/marker"), "w1")
	})

	s.stage("a new MAC retires the old machine", func() {
		spare := s.machine("spare")
		w2.MAC, w2.Address, w2.BMC.URL = spare.MAC(), spare.Address(), "ipmi://"+spare.BMCAddress()
		s.apply()
		s.isRetired("w2", 0)
		s.equal("w2's address", s.node("w2").Status.Addresses[0].Address, spare.Address())
		s.planIsEmpty()
	})
}
