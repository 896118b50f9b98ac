package provider

import (
	"strings"
	"testing"
)

func patching(kind, fields string) attrs {
	return attrs{"kubeadm_patches": `[yamlencode({ kind = "` + kind + `Configuration", ` + fields + ` })]`}
}

func TestThePlanRefusesSettingsThatWouldNotWork(t *testing.T) {
	misspelt, narrow := attrs{"kubelet_config": `"maxPod: 200"`}, attrs{"pod_cidr": `"198.51.100.0/24"`}
	for name, tc := range map[string]struct{ config, reason string }{
		"a field":       {clusterBlock(patching("Cluster", "controllerManger = {}")), "the nearest is controllerManager"},
		"a type":        {clusterBlock(patching("Kubelet", `maxPods = "lots"`)), "must be a whole number"},
		"a pool's":      {clusterBlock(attrs{"pools": `{ gpu = { kubelet_config = "maxPod: 200" } }`}), "pool gpu: KubeletConfiguration has no field maxPod"},
		"a worker's":    {clusterBlock() + worker(2, misspelt), "the nearest is maxPods"},
		"a host's":      {clusterBlock() + block(`resource "liveboot_ssh_worker" "far"`, attrs{"cluster": "liveboot_cluster.main.spec", "name": `"far"`, "address": `"192.0.2.77"`}, misspelt), "the nearest is maxPods"},
		"no login":      {clusterBlock(patching("Cluster", `apiServer = { extraArgs = [{ name = "anonymous-auth", value = "false" }] }`)), "authentication-config"},
		"3 controllers": {clusterBlock(narrow, attrs{"controller_addresses": `["192.0.2.1", "192.0.2.2", "192.0.2.3"]`}), "Invalid pod_cidr"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, "terraform")
			w.configure(tc.config)
			w.fail("plan").has(tc.reason)
		})
	}
}

func TestAWorkerNeedsARangeOfPodCIDR(t *testing.T) {
	w := newWorkspace(t, "terraform")
	two := clusterBlock(attrs{"pod_cidr": `"10.244.0.0/23"`, "controller_addresses": `["192.0.2.1"]`}) + worker(2)
	w.configure(two, worker(3))
	w.fail("plan").has("too small for its workers", "room for 2,")
	w.configure(two)
	w.apply()
	w.run("plan", "-replace=liveboot_worker.n2").lacks("too small")
	w.configure(two, worker(3))
	w.fail("plan").has("too small for its workers")
	// The new one may be planned before any other has been refreshed.
	w.configure(clusterBlock(attrs{"pod_cidr": `"10.244.0.0/23"`, "controller_addresses": `["192.0.2.1"]`}), worker(2, attrs{"depends_on": "[liveboot_worker.n3]"}), worker(3))
	w.fail("plan").has("too small for its workers")

	w.configure(two)
	for _, name := range []string{"main.tf", "terraform.tfstate"} {
		w.write(name, strings.ReplaceAll(w.read(name), "10.244.0.0/23", "10.244.0.0/24"))
	}
	w.run("plan").has("Warning: The pod_cidr of cluster lab is too small")
	w.run("destroy", "-auto-approve")
}

func TestAStoredMisspellingIsOnlyWarnedOf(t *testing.T) {
	w := newWorkspace(t, "terraform")
	good := clusterBlock(patching("Kubelet", "maxPods = 200")) + worker(2, attrs{"kubelet_config": `"maxPods: 100"`})
	w.configure(good)
	w.apply()
	for _, name := range []string{"main.tf", "terraform.tfstate"} {
		w.write(name, strings.ReplaceAll(w.read(name), "maxPods", "maxPod"))
	}
	w.run("plan", "-detailed-exitcode").has("The stored kubeadm_patches cannot work", "The stored kubelet_config cannot work")
	w.configure(good)
	w.apply().lacks("cannot work")
}

func TestCoreDNSChangesOnlyWithAnUpgrade(t *testing.T) {
	w := newWorkspace(t, "terraform")
	mirror := patching("Cluster", `dns = { imageRepository = "registry.example.com/dns" }`)
	w.configure(clusterBlock(onKubernetes("1.35.1")))
	w.apply()
	w.configure(clusterBlock(onKubernetes("1.35.1"), mirror))
	w.fail("plan").has("Cannot change dns.imageRepository of cluster lab", "next changes kubernetes_version")
	w.configure(clusterBlock(onKubernetes("1.35.2"), mirror))
	w.apply().has("1 to change")
}

func TestHieraValuesWithAControlCharacterCanBeDestroyed(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock(attrs{
		"extensions": `{ puppet = "8.10.0" }`,
		"puppet":     `{ repository = "https://example.com/site.git", tag = "v1", values = yamlencode({ a = "\u007f" }) }`,
	}), worker(2))
	w.apply()
	w.run("plan", "-detailed-exitcode")
	w.run("destroy", "-auto-approve")
	w.expect("create lab", "provision n2", "retire n2", "delete lab")
}
