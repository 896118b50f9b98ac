package provider

import (
	"strings"
	"testing"
)

const (
	vlan        = `{ vlan = 7 }`
	removedGate = `[yamlencode({ kind = "ClusterConfiguration", featureGates = { PublicKeysECDSA = true } })]`
	removedFlag = `[yamlencode({ kind = "JoinConfiguration", nodeRegistration = { kubeletExtraArgs = [{ name = "cloud-config", value = "a" }] } })]`
)

func onOS(version string) attrs { return attrs{"os_version": `"` + version + `"`} }

func onKubernetes(version string) attrs { return attrs{"kubernetes_version": `"` + version + `"`} }

func TestThePlanRefusesWhatAReleaseCannotRun(t *testing.T) {
	ignition := func(layer attrs) string {
		return block(`data "liveboot_ignition" "n2"`, machine(2), attrs{"bmc": "", "role": `"worker"`}, layer)
	}
	network := attrs{"network": vlan}
	for name, tc := range map[string]struct{ config, reason string }{
		"the cluster's Ignition":   {clusterBlock(onOS("3510.2.8")), "use 3602.2.0 or later"},
		"a node's Ignition":        {clusterBlock() + worker(2, onOS("3510.2.8")), "use 3602.2.0 or later"},
		"a data source's Ignition": {clusterBlock() + ignition(onOS("3510.2.8")), "use 3602.2.0 or later"},
		"network on the cluster's": {clusterBlock(onOS("3760.2.0")) + controller(network), "use 3815.2.1 or later"},
		"network on a node's":      {clusterBlock() + worker(2, network, onOS("4593.1.0")), "use 4628.1.0 or later"},
		"the cluster's containerd": {clusterBlock(onKubernetes("1.38.0"), onOS("4230.2.4")), "use 4459.2.0 or later"},
		"a node's containerd":      {clusterBlock(onKubernetes("1.38.0")) + worker(2, onOS("4230.2.4")), "use 4459.2.0 or later"},
		"a feature gate":           {clusterBlock(onKubernetes("1.37.3"), attrs{"kubeadm_patches": removedGate}), "PublicKeysECDSA"},
		"a kubelet flag":           {clusterBlock(attrs{"kubeadm_patches": removedFlag}), "cloud-config"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, "terraform")
			w.configure(tc.config)
			w.fail("plan").has(tc.reason)
		})
	}
	t.Run("an edit", func(t *testing.T) {
		w := newWorkspace(t, "terraform")
		w.configure(clusterBlock(onKubernetes("1.37.3"), onOS("3760.2.0")), worker(2))
		w.apply()
		w.configure(clusterBlock(onKubernetes("1.37.3"), onOS("3760.2.0")), worker(2, network))
		w.fail("plan").has("Invalid network", "use 3815.2.1 or later")
		w.configure(clusterBlock(onKubernetes("1.38.0"), onOS("3760.2.0")), worker(2))
		w.fail("plan").has("Invalid os_version with liveboot_cluster.main", "needs containerd 2")
	})
	t.Run("a cluster that exists", func(t *testing.T) {
		w := newWorkspace(t, "terraform")
		w.configure(clusterBlock(onKubernetes("1.38.0")))
		w.apply()
		w.configure(clusterBlock(onKubernetes("1.38.0")), ignition(onOS("4230.2.4")), bootstrapData(attrs{"role": `"worker"`, "kubeadm_patches": removedFlag}))
		w.fail("plan").has("needs containerd 2", "cloud-config")
	})
}

func TestNetworkNeedsNoSecondInitrdFromAnExternalBootServer(t *testing.T) {
	w := newWorkspace(t, "terraform")
	network := attrs{"network": vlan}
	w.configure(block(`provider "liveboot"`, attrs{"boot_server": "{ external = true }"}), clusterBlock(onOS("3760.2.0")), worker(2, network),
		block(`data "liveboot_ignition" "n2"`, machine(2), network, onOS("3760.2.0"), attrs{"bmc": "", "role": `"worker"`}))
	w.apply()
	w.expect("create lab", "provision n2")
}

func TestAnUnknownReleaseIsCheckedBeforeItsMachineIsTouched(t *testing.T) {
	w := newWorkspace(t, "terraform")
	config := func(round int, version string) {
		w.configure(gate(round), clusterBlock(onOS("3760.2.0")), worker(2, attrs{"network": vlan, "os_version": later(`"` + version + `"`)}))
	}
	config(1, "4757.2.4")
	w.apply()
	w.expect("create lab", "provision n2")
	config(2, "3815.2.0")
	w.run("plan", "-out=saved.tfplan")
	w.fail("apply", "saved.tfplan").has("use 3815.2.1 or later")
	w.expect()
}

func TestANodeIsNotJudgedByAnotherNewCluster(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(namedCluster("old", onOS("3760.2.0")), clusterBlock(attrs{"depends_on": "[liveboot_cluster.old]"}), worker(2, attrs{"network": vlan}))
	w.apply().has("3 to add")
}

// withStoredMisfits has what a release without the checks could have applied.
func withStoredMisfits(t *testing.T) (w *workspace, good string) {
	t.Helper()
	w = newWorkspace(t, "terraform")
	good = clusterBlock(attrs{"kubeadm_patches": strings.ReplaceAll(removedFlag, "cloud-config", "cert-dir")}) + controller() + worker(2, attrs{"network": vlan})
	w.configure(good)
	w.apply()
	w.expect("create lab", "provision n1", "provision n2")
	for _, name := range []string{"main.tf", "terraform.tfstate"} {
		w.write(name, strings.NewReplacer("4593.2.5", "3510.2.8", "cert-dir", "cloud-config").Replace(w.read(name)))
	}
	return w, good
}

func TestStoredValuesThatThePlanWouldRefuse(t *testing.T) {
	t.Run("refresh and are destroyed", func(t *testing.T) {
		w, _ := withStoredMisfits(t)
		w.run("plan", "-detailed-exitcode").has("use 3602.2.0 or later", "use 3815.2.1 or later", "cloud-config")
		w.run("apply", "-refresh-only", "-auto-approve")
		w.run("destroy", "-auto-approve")
		w.expect("retire n1", "retire n2", "delete lab")
	})
	t.Run("are edited", func(t *testing.T) {
		w, good := withStoredMisfits(t)
		w.configure(good)
		w.apply().has("3 to change").lacks("or later", "was removed")
		w.expect("update n1", "update n2")
	})
	t.Run("boot no machine", func(t *testing.T) {
		w, _ := withStoredMisfits(t)
		w.fail("plan", "-replace=liveboot_controller.n1").has("Invalid os_version with liveboot_controller.n1")
		w.write("main.tf", strings.Replace(w.read("main.tf"), "vlan = 7", "vlan = 8", 1))
		w.fail("plan").has("Invalid network with liveboot_worker.n2")
	})
	t.Run("are destroyed when tainted", func(t *testing.T) {
		w, _ := withStoredMisfits(t)
		w.run("taint", "liveboot_worker.n2")
		w.run("destroy", "-auto-approve", "-refresh=false")
		w.expect("retire n1", "retire n2", "delete lab")
	})
}

func TestAnUnknownMinorDrawsOneWarning(t *testing.T) {
	const warning = "newer than any that this provider knows"
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock(onKubernetes("1.37.99")), controller(), worker(2))
	w.apply().lacks(warning)
	w.configure(clusterBlock(onKubernetes("1.38.0")), controller(), worker(2))
	if plan := w.run("plan", "-json"); strings.Count(plan.text, `"summary":"Kubernetes 1.38.0 is newer`) != 1 {
		t.Errorf("want one warning:\n%s", plan.text)
	}
	w = newWorkspace(t, "terraform")
	w.configure(clusterBlock(onKubernetes("1.99.0")))
	w.run("plan").has(warning + " with liveboot_cluster.main")
}

func TestAProgramInEtcDrawsAWarningWhereItCannotRun(t *testing.T) {
	w := newWorkspace(t, "terraform")
	program := attrs{"files": `{ "/etc/app/run" = { content = "", mode = "0755" } }`}
	nodes := gate(1) + controller(program) + worker(2, program, onOS("4593.2.5")) +
		worker(3, program, attrs{"persist_paths": later(`["/etc/app"]`)}) + worker(4, program, attrs{"os_version": later(`"4593.2.5"`)})
	w.configure(clusterBlock(onOS("4757.2.4")), nodes)
	w.run("plan").has("Programs in /etc cannot run on controller n1", "/etc/app/run", "/opt/bin").lacks("run on worker")
	w.configure(clusterBlock(), nodes)
	w.apply().lacks("/opt/bin")
	w.configure(clusterBlock(onOS("4757.2.4")), nodes)
	w.run("plan").has("Programs in /etc cannot run on controller n1").lacks("run on worker")
}
