//go:build linux

package acceptance

import (
	"slices"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

// TestAccLiveJourney is a cluster's life from first power to last.
func TestAccLiveJourney(t *testing.T) {
	all := []string{"c1", "c2", "c3", "w1"}
	rack := lab.Machines(all...)
	c3, w1 := &rack[2], &rack[3]
	c3.Disks = []lab.Disk{{Serial: "c3-small", Size: 40 * lab.GiB}, {Serial: "c3-named", Size: 80 * lab.GiB}}
	w1.Disks = []lab.Disk{
		{Serial: "w1-large", Size: 90 * lab.GiB},
		{Serial: "w1-small", Size: 50 * lab.GiB},
		{Serial: "w1-middle", Size: 70 * lab.GiB},
		{Serial: "w1-stick", Size: 32 * lab.GiB, Transport: "usb"},
	}
	s := newScenario(t, "terraform", rack)
	s.serve()
	s.Cluster.Endpoint, s.Cluster.VirtualIP = lab.SpareAddress, lab.SpareAddress
	s.Nodes["c3"].PersistDisk = c3.Disks[1].ByID()
	s.Nodes["w1"].Address = w1.Hostname()
	s.onDisk("w1", 0, makeForeignFilesystem)
	othersOfC3, othersOfW1 := s.unchanged("c3", 0), s.unchanged("w1", 0, 2, 3)
	var voters string

	s.stage("one apply makes a cluster that runs a pod", func() {
		s.bringUp()
		s.create(s.sleeper("hello", "first"))
		s.kubectl("wait", "--for=condition=Ready", "--timeout=3m", "pod/hello")
		s.equal("the pod's node", s.kubectl("get", "pod", "hello", "-o", "jsonpath={.spec.nodeName}"), "w1")
		s.eventually("the cluster's DNS", func() error {
			_, err := s.tryKubectl("", "exec", "hello", "--", "nslookup", "kubernetes.default.svc.cluster.local")
			return err
		})
		s.plantSecret()
		voters = s.voters("c1")
		s.mentions(voters, " c1 c2 c3")
		s.equal("tokens", s.liveTokens(), "")
		s.planIsEmpty()
	})

	s.stage("the named disk and the smallest are used", func() {
		s.equal("c3's disk", s.attribute("c3", "disk"), c3.Disks[1].ByID())
		s.equal("w1's disk", s.attribute("w1", "disk"), w1.Disks[1].ByID())
		s.mentions(s.read(s.path("terraform.log")), "w1-stick): attached by USB", "w1-middle): larger than")
	})

	s.stage("a reboot reimages a controller, and a power reset a worker", func() {
		controller, worker := s.mark("c1"), s.mark("w1")
		s.on("c1", "systemd-run --on-active=1 --timer-property=AccuracySec=100ms systemctl reboot")
		s.ipmitool("w1", "power", "reset")
		s.isReimaged("c1", controller)
		s.isReimaged("w1", worker)
	})

	s.stage("a blackout reimages them all", func() {
		before := map[string]identity{}
		for _, name := range all {
			before[name] = s.mark(name)
		}
		s.do(lab.CutPower, all...)
		s.do(lab.RestorePower, all...)
		for _, name := range all {
			s.isReimaged(name, before[name])
		}
		s.secretSurvives()
		s.planIsEmpty()
	})

	checkWatch := s.watch()
	s.stage("with SSH cut off, an edit gives no power command", func() {
		untouched := s.untouched(all...)
		for _, node := range s.Nodes {
			declared := node.KernelArgs
			defer func() { node.KernelArgs = declared }()
			node.KernelArgs = append(slices.Clone(declared), "edition=2")
		}
		s.do(lab.CutSSH, all...)
		s.mentions(s.applyErrors(), sshFailsWhileOn)
		s.do(lab.RestoreSSH, all...)
		untouched()
	})

	s.stage("a taint reimages a controller", func() {
		s.taintReimages("c2", "set reset 1", s.mark("c2"), "c1", "c3", "w1")
		s.equal("etcd", s.voters("c2"), voters)
	})

	s.stage("etcd kept its quorum through both", checkWatch)

	s.stage("destroy leaves the machines off and erased", func() {
		s.succeed("destroy", "-auto-approve")
		for name, disk := range map[string]int{"c1": 0, "c2": 0, "c3": 1, "w1": 1} {
			s.isRetired(name, disk)
		}
		othersOfC3()
		othersOfW1()
	})
}

// taintReimages taints a node and applies, and checks that the others are left alone.
func (s *scenario) taintReimages(name, order string, before identity, others ...string) {
	s.Helper()
	sawOrder, othersUntouched := s.bmcSees(name, order), s.untouched(others...)
	s.taint(name)
	s.apply()
	sawOrder()
	s.isReimaged(name, before)
	s.secretSurvives()
	othersUntouched()
	s.planIsEmpty()
}

func (s *scenario) isRetired(name string, disk int) {
	s.Helper()
	if s.report(name).On {
		s.Errorf("%s is still on", name)
	}
	s.equal(name+"'s partitions", s.onDisk(name, disk, `sfdisk --json "$1" | jq '.partitiontable.partitions | length'`), "0")
	s.equal("the signature on "+name+"'s partition", s.onDisk(name, disk, `blkid --probe --offset 16GiB "$1" || true`), "")
}
