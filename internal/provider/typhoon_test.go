package provider

import (
	"fmt"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/node"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// newTyphoon has modules/typhoon as its root module.
func newTyphoon(t *testing.T) *workspace {
	t.Helper()
	w := newWorkspace(t, "terraform")
	w.copyModule("modules/typhoon")
	return w
}

// inventory sets the variables that Typhoon requires, a worker, and then the edits.
func (w *workspace) inventory(edits attrs) {
	w.t.Helper()
	variables := block("", attrs{
		"cluster_name": `"mercury"`, "matchbox_http_endpoint": `"http://matchbox.example.com"`,
		"os_channel": `"flatcar-beta"`, "os_version": `"4593.1.0"`,
		"k8s_domain_name": `"k8s.example.com"`, "ssh_authorized_key": `"` + publicKey + `"`,
		"controllers": `[{ name = "node1", mac = "52:54:00:00:00:01", domain = "node1.example.com" }]`,
		"workers":     `[{ name = "node2", mac = "52:54:00:00:00:02", domain = "node2.example.com" }]`,
	}, edits)
	w.write("terraform.tfvars", strings.TrimSuffix(strings.TrimPrefix(variables, " {\n"), "}\n"))
}

func prints[T any](t *testing.T, what string, got T, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("%s: got %s, want %s", what, text, want)
	}
}

func TestTyphoonInventoryMovesAsItIs(t *testing.T) {
	w := newTyphoon(t)
	w.inventory(nil)
	w.apply().has("does not install cilium")
	w.expect("create mercury", "provision node1.example.com", "provision node2.example.com")

	controller, worker := w.site.request("node1.example.com"), w.site.request("node2.example.com")
	c := controller.Cluster
	prints(t, "the endpoint", c.Endpoint, "k8s.example.com:6443")
	prints(t, "the OS", c.OSChannel+" "+c.OSVersion, "beta 4593.1.0")
	prints(t, "the pods' range", c.PodCIDR, "10.20.0.0/14")
	prints(t, "the services' range", c.ServiceCIDR, "10.3.0.0/16")
	prints(t, "kube-proxy", c.KubeProxy, "true")
	prints(t, "the patches", c.KubeadmPatches, "[]")
	prints(t, "the controller's labels", controller.Labels, "map[node.kubernetes.io/controller:true]")
	prints(t, "the worker's labels", worker.Labels, "map[node.kubernetes.io/node:]")
	prints(t, "the worker's MAC", worker.MAC, "52:54:00:00:00:02")
	for _, n := range []node.Request{controller, worker} {
		prints(t, "the address", n.Address, n.Name)
		prints(t, "the install", n.Install, "true")
		prints(t, "the disks", n.InstallDisk+" "+n.PersistDisk, "/dev/sda /dev/sda")
		prints(t, "the consent", n.Consent, fmt.Sprint(spec.Consent{}))
	}
	w.run("output", "-raw", "kubeconfig-admin").has(adminKey)
	w.run("plan", "-detailed-exitcode")

	w.inventory(attrs{"networking": `"none"`, "matchbox_http_endpoint": ""})
	w.run("plan", "-detailed-exitcode").lacks("does not install")
}

func TestTyphoonUpgradesNoClusterUnasked(t *testing.T) {
	w := newTyphoon(t)
	// This was the default of the first release.
	w.inventory(attrs{"kubernetes_version": `"1.34.3"`})
	w.apply()
	w.inventory(nil)
	w.fail("plan").has("from 1.34.3 to 1.36.8", "no minor version may be skipped")
}

func TestTyphoonOptionsReachTheirMachines(t *testing.T) {
	w := newTyphoon(t)
	w.inventory(attrs{
		"enable_install": "false", "allow_wipe": "true", "cached_install": "true", "download_protocol": `"http"`,
		"kernel_args":            `["console=ttyS1 quiet", "nomodeset"]`,
		"worker_node_labels":     `{ node2 = ["a=b,c=d", "bare", "a=last"], gone = [] }`,
		"worker_node_taints":     `{ node2 = ["a=b:NoSchedule,c=:NoExecute"] }`,
		"snippets":               `{ node1 = ["{\"ignition\":{\"version\":\"3.3.0\"}}"] }`,
		"components":             `{ enable = true, kube_proxy = { enable = false }, cilium = { enable = false } }`,
		"service_account_issuer": `"https://issuer.example.com"`,
		"bmcs":                   `{ node2 = { url = "ipmi://198.51.100.2" } }`,
		"mirrors":                `{ os = "http://mirror.example.com" }`,
	})
	w.apply().lacks("does not install")

	controller, worker := w.site.request("node1.example.com"), w.site.request("node2.example.com")
	prints(t, "kube-proxy", controller.Cluster.KubeProxy, "false")
	prints(t, "the mirror", controller.Cluster.Mirrors.OS, "http://mirror.example.com")
	prints(t, "the labels", worker.Labels, "map[a:last bare: c:d node.kubernetes.io/node:]")
	prints(t, "the taints", worker.Taints, "[a=b:NoSchedule c:NoExecute]")
	prints(t, "the snippets", []int{len(controller.IgnitionSnippets), len(worker.IgnitionSnippets)}, "[1 0]")
	prints(t, "who has a BMC", []bool{controller.BMC != nil, worker.BMC != nil}, "[false true]")
	for _, n := range []node.Request{controller, worker} {
		prints(t, "the install", n.Install, "false")
		prints(t, "the disks", n.InstallDisk+n.PersistDisk, "")
		prints(t, "the kernel's arguments", strings.Join(n.KernelArgs, ","), "console=ttyS1,quiet,nomodeset")
		prints(t, "the consent", n.Consent.AllowWipe, "true")
	}
	w.run("output", "-raw", "cluster").has("service-account-issuer", "https://issuer.example.com")
}

func TestTyphoonPersistDiskMayDifferFromInstallDisk(t *testing.T) {
	w := newTyphoon(t)
	w.inventory(attrs{"install_disk": `"/dev/vda"`, "persist_disk": `"/dev/vdb"`, "workers": ""})
	w.apply()
	controller := w.site.request("node1.example.com")
	prints(t, "the disks", controller.InstallDisk+" "+controller.PersistDisk, "/dev/vda /dev/vdb")
}

func TestTyphoonRefusals(t *testing.T) {
	for _, refusal := range []struct{ name, variable, value, reason string }{
		{"another OS", "os_channel", `"stable"`, "boots no OS but Flatcar"},
		{"an OEM image", "oem_type", `"vmware_raw"`, "only Flatcar's generic image"},
		{"Butane", "snippets", `{ node1 = ["variant: flatcar\nversion: 1.0.0\n"] }`, "cannot read Butane"},
		{"Butane in JSON", "snippets", `{ node1 = ["{\"variant\":\"flatcar\"}"] }`, "cannot read Butane"},
		{"no components", "components", `{ enable = false }`, "cannot turn CoreDNS off"},
		{"no CoreDNS", "components", `{ coredns = { enable = false } }`, "cannot turn CoreDNS off"},
		{"a BMC by domain", "bmcs", `{ "node1.example.com" = { url = "ipmi://198.51.100.1" } }`, "no machine's name"},
		{"a name twice", "workers", `[{ name = "node1", mac = "52:54:00:00:00:02", domain = "node2.example.com" }]`, "the same name"},
	} {
		t.Run(refusal.name, func(t *testing.T) {
			w := newTyphoon(t)
			w.inventory(attrs{refusal.variable: refusal.value})
			w.fail("plan").has(refusal.reason)
		})
	}
}

func TestTyphoonIssuerIsNotPatchedAway(t *testing.T) {
	w := newTyphoon(t)
	w.inventory(attrs{
		"service_account_issuer": `"https://issuer.example.com"`,
		"kubeadm_patches":        `["kind: ClusterConfiguration\napiServer: {extraArgs: [{name: v, value: '2'}]}"]`,
	})
	w.apply()
	patches := w.site.request("node1.example.com").Cluster.KubeadmPatches
	prints(t, "the flags", string(spec.MergePatches(patches, spec.ClusterConfiguration).Field("apiServer.extraArgs")),
		`[{"name":"service-account-issuer","value":"https://issuer.example.com"},{"name":"v","value":"2"}]`)
}
