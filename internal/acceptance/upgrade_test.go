//go:build linux

package acceptance

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/image"
)

// beyondKubernetesVersion follows the lab's own, and brings etcd 3.7. The mirror does not have it.
const beyondKubernetesVersion = "1.37.3"

// newUpgradeScenario brings up five nodes at the previous version, with a workload.
func newUpgradeScenario(t *testing.T) *scenario {
	t.Helper()
	s := newHAScenario(t, fiveNodes...)
	s.serve()
	s.Cluster.KubernetesVersion = image.PreviousKubernetesVersion
	for _, node := range s.Nodes {
		node.Timeout = "15m"
	}
	s.stage("five nodes come up at the previous version", func() {
		s.bringUp()
		s.plantSecret()
		s.create(s.read("testdata/pair.yaml"))
		s.shows("2", "get", "deployment", "pair", "-o", "jsonpath={.status.readyReplicas}")
		s.isAt(image.PreviousKubernetesVersion)
		s.usesKubeadmsPause(image.PreviousKubernetesVersion)
	})
	return s
}

// isAt checks the version of every kubelet, every part of the control plane and kube-proxy.
func (s *scenario) isAt(version string) {
	s.Helper()
	repeat := func(text string, n int) string { return strings.TrimSpace(strings.Repeat(text+" ", n)) }
	s.shows(repeat("v"+version, len(s.Nodes)), "get", "nodes", "-o", "jsonpath={.items[*].status.nodeInfo.kubeletVersion}")
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		s.shows(repeat("registry.k8s.io/"+name+":v"+version, len(threeControllers)),
			"-n", "kube-system", "get", "pods", "-l", "component="+name, "-o", "jsonpath={.items[*].spec.containers[0].image}")
	}
	s.shows("registry.k8s.io/kube-proxy:v"+version, "-n", "kube-system", "get", "daemonset", "kube-proxy", "-o", "jsonpath={.spec.template.spec.containers[0].image}")
}

func (s *scenario) isUpgraded() {
	s.Helper()
	s.isAt(image.KubernetesVersion)
	s.kubectl("wait", "--for=condition=Ready", "--timeout=5m", "nodes", "--all")
	s.shows("", "get", "nodes", "-o", "jsonpath={.items[*].spec.unschedulable}")
	s.shows("2", "get", "deployment", "pair", "-o", "jsonpath={.status.readyReplicas}")
	s.usesKubeadmsPause(image.KubernetesVersion)
	s.secretSurvives()
	s.mentions(s.voters("c1"), " c1 c2 c3")
	for _, name := range threeControllers {
		s.mentions(s.on(name, "ls /persist/snapshots"), "upgrade-")
	}
	s.planIsEmpty()
}

// watchPair returns the check that the pair always had a ready pod, and that
// the endpoint was never silent for longer than the virtual IP takes to move.
func (s *scenario) watchPair() (stop func()) {
	s.Helper()
	s.use("watch-pair.sh")
	watcher := s.Command(s.Context(), "bash", "watch-pair.sh")
	s.must(watcher.Start())
	return func() {
		s.Helper()
		s.must(os.WriteFile(s.path("enough"), nil, 0o600))
		s.must(watcher.Wait())
		answers, previous, silence, fewest := 0, 0, 0, 2
		for line := range strings.Lines(s.read(s.path("answers"))) {
			var at, ready int
			_, err := fmt.Sscan(line, &at, &ready)
			s.must(err)
			answers, previous, silence, fewest = answers+1, at, max(silence, at-previous), min(fewest, ready)
		}
		s.Logf("%d answers in %d s, at most %d s apart; never fewer than %d ready", answers, previous, silence, fewest)
		if answers == 0 || fewest == 0 || silence > 20 {
			s.Error("the upgrade interrupted the workload or the API")
		}
	}
}

func TestAccUpgradeKubernetes(t *testing.T) {
	s := newUpgradeScenario(t)
	untouched := s.untouched(fiveNodes...)

	s.stage("a skipped minor is refused, and a release that does not exist is taken back", func() {
		s.Cluster.KubernetesVersion = beyondKubernetesVersion
		s.mentions(s.applyFails(), "no minor version may be skipped")
		s.Cluster.KubernetesVersion = "1.36.99"
		s.mentions(s.applyFails(), "check the upgrade")
		s.Cluster.KubernetesVersion = image.PreviousKubernetesVersion
		s.apply()
	})

	s.stage("kubeadm objects to a plugin of CoreDNS before any drain", func() {
		s.run("sh", "-ec", `kubectl -n kube-system get configmap coredns -o json | jq '.data.Corefile |= sub("errors"; "errors\n    coffee")' | kubectl replace -f -`)
		s.Cluster.KubernetesVersion = image.KubernetesVersion
		s.refusesUndrained("run kubeadm's checks", "CoreDNSUnsupportedPlugins", "ignorePreflightErrors")
		s.Cluster.KubeadmPatches = append(s.Cluster.KubeadmPatches,
			"{kind: InitConfiguration, nodeRegistration: {ignorePreflightErrors: [CoreDNSUnsupportedPlugins, SystemVerification]}}")
	})

	s.stage("with that check waived, one apply upgrades every node, and nobody notices", func() {
		stopWatching := s.watchPair()
		s.apply()
		stopWatching()
		s.isUpgraded()
		untouched()
		s.Cluster.KubernetesVersion = image.PreviousKubernetesVersion
		s.mentions(s.applyFails(), "an older minor version")
	})

	s.stage("the next minor version is refused, for etcd's sake, before any drain", func() {
		s.Cluster.KubernetesVersion = beyondKubernetesVersion
		s.refusesUndrained("check etcd's version", "every member runs 3.6.11 or later", "runs 3.6.8")
	})
}

func (s *scenario) refusesUndrained(parts ...string) {
	s.Helper()
	s.must(os.Remove(s.path("terraform.log")))
	s.mentions(s.applyFails(), parts...)
	if strings.Contains(s.read(s.path("terraform.log")), ": drain") {
		s.Error("a node was drained")
	}
}

// usesKubeadmsPause starts a pod on each node, for which containerd pulls the image that it is set to.
func (s *scenario) usesKubeadmsPause(version string) {
	s.Helper()
	want := s.on("c1", "kubeadm config images list --kubernetes-version "+version+" | grep pause")
	s.kubectl("-n", "kube-system", "rollout", "restart", "daemonset/kube-proxy")
	s.kubectl("-n", "kube-system", "rollout", "status", "--timeout=5m", "daemonset/kube-proxy")
	for name := range s.Nodes {
		s.equal(name+"'s newest pause image", s.on(name, "ctr -n k8s.io images list --quiet | grep /pause: | sort -V | tail -n 1"), want)
	}
}

func TestAccUpgradeThroughABlackout(t *testing.T) {
	s := newUpgradeScenario(t)

	s.stage("the power fails once a controller has its new API server", func() {
		s.Cluster.KubernetesVersion = image.KubernetesVersion
		s.killedAt("c.", "upgrade Kubernetes", func() {
			s.eventually("a new manifest", func() (err error) {
				for _, name := range threeControllers {
					if _, err = s.tryOn(name, "grep :v"+image.KubernetesVersion+" /etc/kubernetes/manifests/kube-apiserver.yaml"); err == nil {
						break
					}
				}
				return err
			})
			s.do(lab.CutPower, fiveNodes...)
		}, "apply")
		s.do(lab.RestorePower, fiveNodes...)
		for _, name := range fiveNodes {
			s.eventually(name+"'s kubelet", func() error {
				_, err := s.tryOn(name, "systemctl is-active kubelet")
				return err
			})
			s.equal(name+"'s kubelet", s.on(name, "kubelet --version"), "Kubernetes v"+image.PreviousKubernetesVersion)
		}
	})

	s.stage("the next apply ends the same", func() {
		s.apply()
		s.isUpgraded()
	})
}

func TestAccUpgradeOS(t *testing.T) {
	s := newHAScenario(t, fiveNodes...)
	s.serve()
	releases := func() string {
		var all []string
		for _, name := range fiveNodes {
			all = append(all, s.on(name, `. /usr/lib/os-release; echo "$VERSION_ID"`))
		}
		return strings.NewReplacer(image.OSVersion, "old", image.NextOSVersion, "new").Replace(strings.Join(all, " "))
	}

	s.stage("a node's own version makes it a canary", func() {
		s.bringUp()
		s.plantSecret()
		untouched := s.untouched("c1", "c2", "c3", "w1")
		s.Nodes["w2"].OSVersion = image.NextOSVersion
		s.apply()
		untouched()
		s.equal("the releases", releases(), "old old old old new")
	})

	checkWatch := s.watch()
	s.stage("the cluster's version rolls through the others", func() {
		untouched := s.untouched("w2")
		s.Cluster.OSVersion, s.Nodes["w2"].OSVersion = image.NextOSVersion, ""
		s.apply()
		s.must(os.WriteFile(s.path("enough"), nil, 0o600))
		untouched()
		s.equal("the releases", releases(), "new new new new new")
	})

	s.stage("a broken image stops after one node, and reverting heals it", func() {
		boots := func() (sum int) {
			for _, name := range fiveNodes {
				sum += s.report(name).Boots
			}
			return sum
		}
		before := boots()
		timeouts := func(limit string) {
			for _, node := range s.Nodes {
				node.Timeout = limit
			}
		}
		timeouts("60s")
		s.Cluster.OSVersion = image.BrokenOSVersion
		s.mentions(s.applyFails(), "wait for the boot", "timed out")
		s.equal("machines reset", fmt.Sprint(boots()-before), "1")

		timeouts("6m")
		s.Cluster.OSVersion = image.NextOSVersion
		s.apply()
		s.equal("machines reset", fmt.Sprint(boots()-before), "2")
		s.equal("the releases", releases(), "new new new new new")
		s.secretSurvives()
		s.planIsEmpty()
	})

	s.stage("a flag rolls through the API servers, with no reboot", func() {
		untouched := s.untouched(fiveNodes...)
		s.Cluster.KubeadmPatches = append(s.Cluster.KubeadmPatches, `{"kind": "ClusterConfiguration", "apiServer": {"extraArgs": [{"name": "event-ttl", "value": "3h"}]}}`)
		s.apply()
		untouched()
		for _, name := range threeControllers {
			s.mentions(s.on(name, "pgrep --list-full --full '^kube-apiserver '"), "--event-ttl=3h")
		}
	})

	s.stage("etcd kept its quorum while the OS rolled", checkWatch)
}
