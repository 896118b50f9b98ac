package provider

import (
	"fmt"
	"strings"
	"testing"
)

func TestSettingsChangeInPlace(t *testing.T) {
	w := newWorkspace(t, "terraform")
	const password = "canary-of-a-registry"
	credentials := block(`provider "liveboot"`, attrs{"registry_credentials": `{ "https://index.docker.io/v1/" = { username = "u", password = "` + password + `" } }`})
	declare := func(cluster, own attrs) {
		inPool := attrs{"pool": `"a"`}
		w.configure(credentials, clusterBlock(attrs{"pools": `{ a = { sysctls = { "a.b" = 2, "a.c" = 2 }, kernel_modules = ["b"] } }`}, cluster),
			controller(), worker(2, inPool, own), sshWorker(inPool))
	}
	declare(nil, nil)
	w.apply()
	w.expect("create lab", "provision n1", "provision n2", "provision rented")

	site := attrs{"ntp_servers": `["ntp"]`, "proxy": `{ url = "Proxy:3128/", no_proxy = ["*.example.com, 10.0.0.1/8"] }`}
	declare(site, nil)
	w.apply().has("ntp_servers, proxy in place").lacks("update reboots", "reinstalls")
	w.expect("update n1", "update n2")

	site["sysctls"], site["kernel_modules"], site["registry_logins"] = `{ "a/a" = 1, "a.b" = 1 }`, `["a-a"]`, `["docker.io"]`
	declare(site, attrs{"sysctls": `{ "a.c" = " 3\t4\n" }`, "kernel_modules": `["c", "b"]`})
	w.apply().lacks("update reboots", "reinstalls", password)
	w.expect("update n1", "update n2", "update rented")
	n2 := w.site.request("n2")
	if got, want := fmt.Sprint(n2.WantedKernel(), n2.Cluster.Proxy), "{map[a.a:1 a.b:2 a.c:3 4] [a_a b c]} {http://proxy:3128 [10.0.0.0/8 example.com]}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if strings.Contains(w.read("terraform.tfstate"), password) {
		t.Error("the password is in state")
	}

	declare(site, attrs{"files": `{ "/etc/containerd/config.toml" = { content = "" } }`, "sysctls": `{ "net.netfilter.nf_conntrack_max" = 1 }`})
	w.fail("plan").has("registry_logins with it", "kube-proxy sets")
	declare(attrs{"registry_logins": `["ghcr.io"]`}, nil)
	w.fail("plan").has("no login for a registry")
	declare(attrs{"proxy": `{ url = "http://u:${"hidden"}-word@proxy" }`, "sysctls": `{ "vm.overcommit_memory" = 0 }`}, nil)
	w.fail("validate").has("holds a login", "can only be 1").lacks("hidden-word")
}
