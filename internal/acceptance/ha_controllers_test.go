//go:build linux

package acceptance

import (
	"regexp"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

var (
	threeControllers = []string{"c1", "c2", "c3"}
	fiveNodes        = []string{"c1", "c2", "c3", "w1", "w2"}
)

func newHAScenario(t *testing.T, names ...string) *scenario {
	t.Helper()
	s := newScenario(t, "terraform", lab.Machines(names...))
	s.Cluster.Endpoint, s.Cluster.VirtualIP = lab.SpareAddress, lab.SpareAddress
	return s
}

func (s *scenario) inits() int {
	return strings.Count(s.read(s.path("terraform.log")), ": kubeadm init")
}

func TestAccHARollingReplacement(t *testing.T) {
	s := newHAScenario(t, fiveNodes...)
	s.serve()
	var voters string

	s.stage("one apply boots three controllers together, and one of them inits", func() {
		s.bringUp("-parallelism=10")
		beforeJoining, _, _ := strings.Cut(s.read(s.path("terraform.log")), "join the cluster")
		s.mentions(beforeJoining, "c1: wait for the boot", "c2: wait for the boot", "c3: wait for the boot")
		if n := s.inits(); n != 1 {
			s.Errorf("kubeadm init ran %d times", n)
		}
		voters = s.voters("c2")
		s.mentions(voters, " c1 c2 c3")
		s.plantSecret()
		s.planIsEmpty()
	})

	s.stage("all three are tainted, and no write is lost", func() {
		before := map[string]identity{}
		for _, name := range threeControllers {
			before[name] = s.mark(name)
		}
		s.taint(threeControllers...)
		s.succeed("plan", "-out=saved.tfplan")
		stopWatching := s.watch()
		s.succeed("apply", "saved.tfplan")
		stopWatching()
		for name, id := range before {
			s.isReimaged(name, id)
		}
	})

	s.stage("with one down, only that one may be replaced", func() {
		s.do(lab.Hang, "c2")
		untouched := s.untouched("c1", "c3")
		s.taint("c1")
		s.mentions(s.applyFails(), "controller c1", "without quorum", "first repair c2")
		s.isSeenDown("c2")
		s.taint("c2")
		s.apply("-target=" + resourceOf("c2"))
		untouched()
		s.apply()
		s.equal("etcd", s.voters("c2"), voters)
		s.secretSurvives()
	})
}

func TestAccHARepairAndDestroy(t *testing.T) {
	s := newHAScenario(t, fiveNodes...)
	var voters, first string

	s.stage("five nodes come up one at a time, with one init", func() {
		s.bringUp("-parallelism=1")
		if n := s.inits(); n != 1 {
			s.Fatalf("kubeadm init ran %d times", n)
		}
		first = regexp.MustCompile(`(c.): kubeadm init`).FindStringSubmatch(s.read(s.path("terraform.log")))[1]
		voters = s.voters(first)
		s.mentions(voters, " c1 c2 c3")
		s.equal("Nodes", s.kubectl("get", "nodes", "-o", "jsonpath={.items[*].metadata.name}"), strings.Join(fiveNodes, " "))
		s.plantSecret()
		s.planIsEmpty()
	})

	s.stage("the first controller loses its disk, and the apply is killed once etcd has added it", func() {
		s.do(lab.CutPower, first)
		s.onDisk(first, 0, `fallocate --punch-hole --length 64G "$1"`)
		s.taint(first)
		s.killedAt(first, "kubeadm join", func() {
			s.on(first, "until [ -e /etc/kubernetes/manifests/etcd.yaml ]; do sleep 0.1; done")
			s.do(lab.CutPower, first)
		}, "apply")
		s.apply()
		if n := s.inits(); n != 0 {
			s.Errorf("kubeadm init ran %d times more", n)
		}
		s.equal("etcd", s.voters(first), voters)
		s.secretSurvives()
		s.planIsEmpty()
	})

	s.stage("destroy is killed twice, and gets past a dead node", func() {
		s.do(lab.Hang, "w2")
		s.do(lab.HangBMC, "w2")
		s.mentions(s.planIsEmpty(), "Warning: w2: ", "kept in state")
		s.isSeenDown("w2")
		s.mentions(s.succeed("destroy", "-auto-approve", "-target="+resourceOf("w2")), "its disk was NOT erased", "could not be switched off")
		s.equal("w2's Node", s.kubectl("get", "node", "w2", "--ignore-not-found"), "")

		s.killedAt("w1", "erase the persistent partition", nil, "destroy")
		s.killedAt("c.", "delete the Node", nil, "destroy")
		s.succeed("destroy", "-auto-approve")
		for _, name := range fiveNodes[:4] {
			s.isRetired(name, 0)
		}
	})
}
