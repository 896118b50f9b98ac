//go:build linux

package acceptance

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

// newRentingScenario is newScenario, in which the last so many machines are rented.
func newRentingScenario(t *testing.T, rented int, names ...string) *scenario {
	t.Helper()
	rack := lab.Machines(names...)
	for i := len(rack) - rented; i < len(rack); i++ {
		rack[i].Rented = true
	}
	s := newScenario(t, "terraform", rack)
	s.Cluster.Mirrors.Packages = "http://" + lab.OperatorAddress + "/packages"
	return s
}

// rent starts a machine as its hosting provider would, with the rack's key for the user debian.
func (s *scenario) rent(name, userData, vendorData string) {
	s.Helper()
	seed := s.machine(name).SeedDir()
	s.must(os.MkdirAll(seed, 0o700))
	metaData := fmt.Sprintf(`{"instance-id": %q, "local-hostname": %[1]q, "public-keys": [%q]}`, name, s.Rack.SSHPublicKey)
	for file, content := range map[string]string{"meta-data": metaData, "user-data": userData, "vendor-data": vendorData} {
		s.must(os.WriteFile(filepath.Join(seed, file), []byte(content), 0o600))
	}
	s.do(lab.RestorePower, name)
}

// awaitCloudInit also has cloud-init judge the machine's user data.
func (s *scenario) awaitCloudInit(name string) {
	s.Helper()
	s.awaitSSH(name)
	s.on(name, "cloud-init status --wait --long || { tail -n 40 /var/log/cloud-init-output.log; exit 1; }")
	s.mentions(s.on(name, "cloud-init schema --config-file /var/lib/cloud/seed/nocloud/user-data"), "Valid schema")
}

func (s *scenario) userData() string { return s.run(s.cli, "output", "-raw", "user_data") + "\n" }

func TestAccJoinByPush(t *testing.T) {
	const password, key, resource = "canary-password", "canary-tunnel-key", "liveboot_ssh_worker.rented"
	s := newRentingScenario(t, 1, "c1", "r1")
	s.Cluster.Pools = map[string]*poolConfig{"far": {
		Labels: map[string]string{"site": "far"}, KubeletConfig: "maxPods: 42", Files: map[string]file{"/etc/far": {Content: "away"}},
	}}
	hook := strings.ReplaceAll(s.read("testdata/tunnel.sh"), "SUM*", fmt.Sprintf("%x*", sha256.Sum256([]byte(key))))
	s.Env = append(s.Env, "TF_VAR_hook="+hook, "TF_VAR_password="+password, "TF_VAR_tunnel_key=canary-wrong")
	hasNoSecret := func(what, text string) {
		s.Helper()
		if strings.Contains(text, "canary") {
			s.Errorf("there is a secret in %s", what)
		}
	}

	s.stage("a hook that fails stops the join, and shows its output", func() {
		s.use("user_data.tf")
		s.bringUp()
		hasNoSecret("the user data", s.userData())
		s.rent("r1", s.userData(), strings.ReplaceAll(s.read("testdata/root-password.sh"), "PASSWORD", password))
		s.use("push.tf")
		output := s.applyFails()
		s.mentions(output, "worker r1", "before_join[0] failed", "exit status 3", "the tunnel refused [secret]")
		hasNoSecret("the output", output)
		s.equal("r1's Node", s.kubectl("get", "node", "r1", "--ignore-not-found"), "")
		s.awaitCloudInit("r1")
	})

	s.stage("the host joins with the address of the interface that the hook brought up", func() {
		s.Env = append(s.Env, "TF_VAR_tunnel_key="+key)
		s.apply()
		s.kubectl("wait", "--for=condition=Ready", "--timeout=5m", "node/r1")
		s.shows(lab.SpareAddress+" far 42", "get", "node", "r1", "-o", "jsonpath={.status.addresses[0].address} {.metadata.labels.site} {.status.capacity.pods}")
		hasNoSecret("the state and the log", s.read(s.path("terraform.tfstate"))+s.read(s.path("terraform.log")))
		hasNoSecret("the host's command lines and journal", s.on("r1", "cat /root/command-lines; journalctl"))
		s.equal("secrets left in RAM", s.on("r1", "find /run -maxdepth 1 -name 'liveboot-secrets*'"), "")
		s.equal("live tokens", s.liveTokens(), "")
		// The kubelet's settings are then the host's own, such as its resolv.conf, and not a controller's.
		s.mentions(s.read(s.path("terraform.log")), "r1: rewrite kubeadm's files")
		s.planIsEmpty()
	})

	s.stage("it is imported, and its drift is mended", func() {
		uid := s.node("r1").UID
		s.run(s.cli, "state", "rm", resource)
		s.succeed("import", resource, "root@r1.rack.test")
		s.on("r1", "rm /etc/far")
		s.mentions(s.apply(), "/etc/far was changed or removed", "0 added, 1 changed, 0 destroyed")
		s.equal("/etc/far", s.on("r1", "cat /etc/far"), "away")
		s.equal("the Node's UID", string(s.node("r1").UID), string(uid))
		s.planIsEmpty()
	})

	s.stage("it is replaced, and then destroyed, whatever KUBECONFIG says", func() {
		uid := s.node("r1").UID
		s.must(os.WriteFile(s.path("decoy"), []byte(strings.ReplaceAll(s.read(s.path("kubeconfig")), ":6443", ":1")), 0o600))
		s.Env = append(s.Env, "KUBECONFIG="+s.path("decoy"))
		s.apply("-replace=" + resource)
		replaced := s.on("c1", "kubectl --kubeconfig /etc/kubernetes/admin.conf get node r1 -o jsonpath={.metadata.uid}")
		s.succeed("destroy", "-auto-approve", "-target="+resource)
		s.Env = s.Env[:len(s.Env)-1]
		if replaced == string(uid) {
			s.Error("the replacement did not join again")
		}
		s.equal("r1's Node", s.kubectl("get", "node", "r1", "--ignore-not-found"), "")
		s.equal("what is left", s.on("r1", "ls -d /etc/far /etc/kubernetes/kubelet.conf /etc/liveboot/persist /var/liveboot/bin/agent /var/liveboot/bin/persist /var/lib/liveboot 2>/dev/null || true"), "")
	})

	s.stage("a host on which the kubelet would not start is refused", func() {
		patches := s.Cluster.KubeadmPatches
		defer func() { s.Cluster.KubeadmPatches = patches }()
		s.on("r1", `printf 'Filename Type\n/dev/sda2 partition\n' >/run/swaps; mount --bind /run/swaps /proc/swaps`)
		s.Cluster.KubeadmPatches = append(slices.Clone(patches), "{kind: KubeletConfiguration, failSwapOn: null}")
		s.mentions(s.applyFails("-target="+resource), "check the host", "uses swap")
		s.equal("r1's Node", s.kubectl("get", "node", "r1", "--ignore-not-found"), "")
	})

	s.stage("a failure of cloud-init is reported", func() {
		s.on("r1", `printf '#!/bin/sh\necho out of coffee; exit 1\n' | install /dev/stdin /var/lib/cloud/scripts/per-boot/fail; sync`)
		s.do(lab.CutPower, "r1")
		s.do(lab.RestorePower, "r1")
		s.mentions(s.applyFails(), "wait for the host", "cloud-init failed", "out of coffee")
	})
}

func TestAccJoinByThemselves(t *testing.T) {
	s := newRentingScenario(t, 4, "c1", "c2", "w1", "w2")
	s.use("bootstrap.tf")
	s.use("user_data.tf")
	wants := func(machines string) { s.Env = append(s.Env, "TF_VAR_bootstrap={"+machines+"}") }
	initial := `c1 = {role = "init", address = "` + s.machine("c1").Address() + `"}, `
	start := func(name string) { s.rent(name, s.read(s.path(name+".user-data")), "") }

	s.stage("nothing is given out for a join before there is a cluster, and init data only to one", func() {
		wants(initial)
		s.apply()
		wants(initial + `early = {role = "worker"}`)
		s.mentions(s.applyFails(), "the control plane does not answer")
		wants(strings.Replace(initial, "c1", "rival", 1))
		s.mentions(s.applyFails(), "Only one machine may start a cluster")
	})

	s.stage("one machine inits, and a controller and a worker join", func() {
		start("c1")
		s.rent("w2", s.userData(), "")
		wants(initial + `c2 = {role = "controller", address = "` + s.machine("c2").Address() + `"}, w1 = {role = "worker"}`)
		s.mentions(s.apply(), "No host key was known for "+s.machine("c1").Address())
		start("c2")
		start("w1")
		for _, name := range []string{"c1", "c2", "w1"} {
			s.awaitCloudInit(name)
			s.equal(name+"'s greeting", s.on(name, "cat /etc/greeting"), "hello "+name)
		}
		s.installNetwork()
		s.shows("c1 c2", "get", "nodes", "-l", "node-role.kubernetes.io/control-plane", "-o", "jsonpath={.items[*].metadata.name}")
		s.shows("c1 c2 w1", "get", "nodes", "-o", "jsonpath={.items[*].metadata.name}")
		s.mentions(s.planIsEmpty(), "has been started")
	})

	s.stage("an expired token fails", func() {
		s.awaitCloudInit("w2")
		s.use("token.tf")
		s.apply()
		command := s.read(s.path("command"))
		_, token, _ := strings.Cut(command, "--token ")
		s.shows("", "-n", "kube-system", "get", "secret", "bootstrap-token-"+token[:6], "--ignore-not-found")
		s.shows("", "-n", "kube-public", "get", "configmap", "cluster-info", "-o", "jsonpath={.data.jws-kubeconfig-"+token[:6]+"}")
		_, err := s.tryOn("w2", strings.Replace(strings.TrimSpace(command), "kubeadm", "timeout 8 kubeadm", 1)+anyCgroups+" --v=1")
		s.mentions(fmt.Sprint(err), "could not find a JWS signature")
	})

	s.stage("a host joins with the printed command, and again does no harm", func() {
		command := s.run(os.Getenv("LIVEBOOT_PROVIDER"), "join-command", "--controller", s.machine("c1").Address()) + anyCgroups
		s.on("w2", command)
		s.shows("node/w2", "get", "node", "w2", "-o", "name")
		s.kubectl("wait", "--for=condition=Ready", "--timeout=5m", "node/w2")
		uid := s.node("w2").UID
		s.equal("the second join's output", s.on("w2", command), "")
		s.equal("the Node's UID", string(s.node("w2").UID), string(uid))
	})
}

func TestAccJoinPools(t *testing.T) {
	s := newScenario(t, "terraform", lab.Machines("c1", "w1", "w2"))
	const startup = "example.com/warming-up:NoSchedule"
	s.Cluster.Pools = map[string]*poolConfig{
		"a": {Labels: map[string]string{"pool": "a", "own": "no"}, KubeletConfig: "maxPods: 41", Files: map[string]file{"/etc/pool": {Content: "a"}}},
		"b": {Labels: map[string]string{"pool": "b"}, StartupTaints: []string{startup}, Files: map[string]file{"/etc/pool": {Content: "b"}}},
	}
	s.Nodes["w1"].Pool, s.Nodes["w1"].Labels = "a", map[string]string{"own": "yes"}
	s.Nodes["w2"].Pool, s.Nodes["w2"].WaitForReady = "b", true
	has := func(name, want string) {
		s.Helper()
		s.shows(want, "get", "node", name, "-o", `jsonpath={.metadata.labels.pool} {.metadata.labels.own} {.status.capacity.pods} [{.spec.taints[*].key}]`)
	}

	s.stage("a worker waits until its start-up taint has gone", func() {
		finish := s.startApply()
		s.awaitStep("w2", "wait until Ready")
		s.installNetwork()
		has("w2", "b  110 [example.com/warming-up]")
		if strings.Contains(s.read(s.path("terraform.log")), "w2: wait for the DaemonSets") {
			s.Error("it did not wait")
		}
		s.kubectl("taint", "node", "w2", startup+"-")
		finish()
		has("w1", "a yes 41 []")
		s.planIsEmpty()
	})

	s.stage("editing a pool changes its workers and no others", func() {
		untouched := s.untouched("c1", "w1", "w2")
		s.Cluster.Pools["a"] = &poolConfig{
			Labels: map[string]string{"pool": "edited"}, Taints: []string{"dedicated:NoSchedule"}, KubeletConfig: "maxPods: 43", Files: map[string]file{"/etc/pool": {Content: "edited"}},
		}
		s.must(os.Remove(s.path("terraform.log")))
		s.mentions(s.apply(), "0 added, 2 changed")
		if log := s.read(s.path("terraform.log")); strings.Contains(log, " w2: ") || strings.Contains(log, " c1: ") {
			s.Error("another node was worked on")
		}
		untouched()
		has("w1", "edited yes 43 [dedicated]")
		has("w2", "b  110 []")
		s.equal("the files", s.on("w1", "cat /etc/pool")+" "+s.on("w2", "cat /etc/pool"), "edited b")
		s.planIsEmpty()
	})

	s.stage("settings that the kubelet refuses stop at one worker", func() {
		s.Cluster.Pools["a"].KubeletConfig, s.Cluster.Pools["b"].KubeletConfig = "evictionHard: {coffee: 1%}", "evictionHard: {coffee: 1%}"
		s.mentions(s.applyFails(), "the kubelet does not stay up", "no other node is taken out of service")
		s.Cluster.Pools["a"].KubeletConfig, s.Cluster.Pools["b"].KubeletConfig = "maxPods: 44", ""
		s.apply()
		s.kubectl("wait", "--for=condition=Ready", "--timeout=5m", "nodes", "--all")
		s.planIsEmpty()
	})
}
