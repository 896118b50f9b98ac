//go:build linux

package acceptance

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

const sshFailsWhileOn = "SSH fails while the machine is on"

// TestAccBlind is about what the provider must not do for want of a look, or of
// the cluster's consent. The BMCs' logs and etcd are the judges.
func TestAccBlind(t *testing.T) {
	s := newHAScenario(t, fiveNodes...)
	s.serve()
	workers := []string{"w1", "w2"}
	for _, name := range workers {
		s.Nodes[name].DeleteTimeout = "20s"
	}
	var voters string
	var members map[string]string
	etcdIsTheSame := func() {
		s.Helper()
		for _, name := range threeControllers {
			s.equal("etcd's cluster, by "+name, s.voters(name), voters)
		}
		s.equal("etcd's members", fmt.Sprint(s.memberIDs("c2")), fmt.Sprint(members))
		s.secretSurvives()
	}

	s.stage("five nodes come up", func() {
		s.bringUp()
		s.plantSecret()
		voters, members = s.voters("c2"), s.memberIDs("c2")
		s.mentions(voters, " c1 c2 c3")
	})

	s.stage("a controller that refuses the key is neither removed nor given a new MAC", func() {
		untouched := s.untouched(fiveNodes...)
		s.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "stranger")
		s.SSHPrivateKey = s.read(s.path("stranger"))

		c3 := s.Nodes["c3"]
		delete(s.Nodes, "c3")
		s.mentions(s.applyErrors(), "c3", "refused", "SHA256:")
		s.Nodes["c3"] = c3

		s.Nodes["c2"].MAC = lab.Machine{Slot: lab.Slots}.MAC()
		s.mentions(s.applyErrors(), "c2", "refused", "SHA256:")
		s.Nodes["c2"].MAC, s.SSHPrivateKey = s.machine("c2").MAC(), ""

		untouched()
		etcdIsTheSame()
		s.planIsEmpty()
	})

	// c1 is the first to be asked, and so the one that would be believed.
	s.stage("a controller that loses etcd's data after a rewrite starts no cluster", func() {
		const manifest = " /etc/kubernetes/manifests/etcd.yaml"
		s.on("c1", "sed -i 's/tier: control-plane/tier: left-over/'"+manifest)
		s.apply()
		s.on("c1", "! grep left-over"+manifest)
		for _, name := range threeControllers {
			s.equal(name+"'s manifest", s.on(name, "grep -o -e '--initial-cluster-state=[a-z]*'"+manifest+" || true"), "--initial-cluster-state=existing")
		}

		s.on("c1", s.read("testdata/lose-etcd-data.sh"))
		var outcome string
		s.eventually("etcd to start again", func() (err error) {
			outcome, err = s.tryOn("c1", `grep -hE '"level":"(fatal|panic)"|ready to serve' /var/log/pods/kube-system_etcd-*/etcd/*.log`)
			return err
		})
		if strings.Contains(outcome, "ready to serve") {
			s.Fatalf("etcd serves without its data:\n%s", outcome)
		}
		s.secretSurvives()
	})

	s.stage("it joins afresh, and an edit leaves the others their data", func() {
		// A file there goes with the data, whether that is deleted or set aside.
		const marker = " /var/lib/etcd/member/marker"
		others := []string{"c2", "c3"}
		for _, name := range others {
			s.on(name, "touch"+marker)
			s.Nodes[name].Labels = map[string]string{"rack": "a"}
		}
		untouched, stopWatching := s.untouched("c2", "c3", "w1", "w2"), s.watch()
		s.mentions(s.apply(), "etcd's data")
		stopWatching()
		untouched()
		for _, name := range others {
			s.on(name, "test -e"+marker)
			s.equal(name+"'s label", s.node(name).Labels["rack"], "a")
		}
		fresh := s.memberIDs("c2")["c1"]
		if fresh == members["c1"] {
			s.Error("c1 is the member that it was, without that member's data")
		}
		members["c1"] = fresh
		etcdIsTheSame()
		const key = "/registry/secrets/default/keepsake"
		s.equal("c1's own copy", s.on("c1", etcdctl+"get --consistency s --keys-only "+key), key)
		s.planIsEmpty()
	})

	s.stage("a health check stops a run until it holds", func() {
		s.use("health_override.tf")
		s.kubectl("create", "configmap", "storage", "--from-literal=state=rebuilding")
		s.create(s.sleeper("tenant", "first") + "  nodeName: w1\n")
		before, untouched := s.mark("w1"), s.untouched(fiveNodes...)
		s.Nodes["w1"].KernelArgs = append(s.Nodes["w1"].KernelArgs, "edition=2")
		s.mentions(s.applyErrors(), "health check")
		untouched()
		s.isInService("w1", "tenant")

		s.kubectl("patch", "configmap", "storage", "--patch", `{"data": {"state": "healthy"}}`)
		s.apply()
		s.isReimaged("w1", before)
	})

	declared := maps.Clone(s.Nodes)
	s.stage("a disruption budget stops the removal of workers, with nothing erased", func() {
		for _, name := range workers {
			s.create(s.sleeper("on-"+name, "guarded") + "  nodeName: " + name + "\n")
			s.mark(name)
			delete(s.Nodes, name)
		}
		s.kubectl("create", "poddisruptionbudget", "keep-both", "--selector=edition=guarded", "--min-available=2")
		s.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/on-w1", "pod/on-w2")
		untouched := s.untouched(fiveNodes...)
		s.mentions(s.applyErrors(), "keep-both", "force_removal")
		untouched()
		for _, name := range workers {
			s.isInService(name, "on-"+name)
			s.equal(name+"'s marker", s.on(name, "cat /persist/marker"), name)
			s.equal("the state's entry", s.attribute(name, "name"), name)
		}
		s.equal("the lock's holder", s.kubectl("-n", "kube-system", "get", "lease", "liveboot", "-o", "jsonpath={.spec.holderIdentity}"), "")
	})

	s.stage("by force they go, one at a time", func() {
		// Half of this is spent on the drain, and the rest must do for the erasure.
		for _, name := range workers {
			s.Nodes[name] = declared[name]
			s.Nodes[name].DeleteTimeout = "1m"
		}
		s.apply()
		for _, name := range workers {
			delete(s.Nodes, name)
		}
		s.kubectl("delete", "pod", "on-w2")

		untouched, mostCordoned := s.untouched(threeControllers...), s.watchCordons()
		s.Env = append(s.Env, "LIVEBOOT_FORCE_REMOVAL=true")
		s.apply()
		s.Env = s.Env[:len(s.Env)-1]
		s.equal("Nodes cordoned at once", fmt.Sprint(mostCordoned()), "1")
		untouched()
		for _, name := range workers {
			s.isRetired(name, 0)
		}
		s.equal("Nodes", s.kubectl("get", "nodes", "-o", "jsonpath={.items[*].metadata.name}"), "c1 c2 c3")
		etcdIsTheSame()
	})

	s.stage("with SSH cut off, tainted controllers get no power command", func() {
		before, untouched, stopWatching := s.mark("c2"), s.untouched(fiveNodes...), s.watch()
		s.taint(threeControllers...)
		s.do(lab.CutSSH, threeControllers...)
		s.mentions(s.applyErrors(), sshFailsWhileOn)
		s.do(lab.RestoreSSH, threeControllers...)
		untouched()
		etcdIsTheSame()

		// One shows that the refusal has left nothing in the way.
		s.apply("-target=" + resourceOf("c2"))
		stopWatching()
		s.isReimaged("c2", before)
		etcdIsTheSame()
	})
}

// isInService checks that a node is not cordoned, and that a pod was not evicted.
func (s *scenario) isInService(name, pod string) {
	s.Helper()
	if !isServing(s.node(name)) {
		s.Errorf("%s is out of service", name)
	}
	s.equal(pod+"'s node", s.kubectl("get", "pod", pod, "--ignore-not-found", "-o", "jsonpath={.spec.nodeName}"), name)
}

// watchCordons returns what tells how many Nodes have been cordoned at once.
func (s *scenario) watchCordons() (most func() int) {
	s.Helper()
	ctx, stop := context.WithCancel(s.Context())
	var events bytes.Buffer
	watcher := s.Command(ctx, "kubectl", "get", "nodes", "--watch", "--output-watch-events", "-o", "json")
	watcher.Stdout = &events
	s.must(watcher.Start())
	return func() (most int) {
		stop()
		_ = watcher.Wait() // it was killed
		cordoned := map[string]bool{}
		for decoder := json.NewDecoder(&events); ; {
			var event struct {
				Type   watch.EventType
				Object corev1.Node
			}
			// The kill may have cut the last one short.
			if decoder.Decode(&event) != nil {
				return most
			}
			delete(cordoned, event.Object.Name)
			if event.Type != watch.Deleted && event.Object.Spec.Unschedulable {
				cordoned[event.Object.Name] = true
			}
			most = max(most, len(cordoned))
		}
	}
}
