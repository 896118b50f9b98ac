package provider

import (
	"regexp"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
)

func TestDataSources(t *testing.T) {
	const (
		live    = "data.liveboot_ignition.live"
		admin   = "data.liveboot_kubeconfig.admin"
		release = "https://mirror.example.com/arm64-usr/4593.2.6/"
	)
	boot := attrs{"architecture": `"arm64"`, "os_version": `"4593.2.6"`, "kernel_args": `["console=ttyS0"]`, "ignition_snippets": "[" + snippet + "]", "persist_disk": `"/dev/sdb"`}
	source := attrs{"role": `"worker"`, "bmc": ""}
	unitTest(t, newRecorder(), resource.TestStep{
		Config: clusterBlock(attrs{"mirrors": `{ os = "https://mirror.example.com/" }`}) +
			worker(2, boot, attrs{"node_labels": `{ a = "b" }`, "files": `{ "/etc/a" = { content = "a" } }`, "allow_wipe": "true"}) +
			block(`data "liveboot_ignition" "live"`, machine(2), boot, source) +
			block(`data "liveboot_ignition" "installed"`, machine(3), source, attrs{"enable_install": ""}) +
			block(`data "liveboot_kubeconfig" "admin"`, attrs{"cluster": "liveboot_cluster.main.spec"}),
		Check: resource.ComposeAggregateTestCheckFunc(
			resource.TestCheckResourceAttrPair(live, "rendered", "liveboot_worker.n2", "ignition"),
			resource.TestMatchResourceAttr(live, "kernel_cmdline", regexp.MustCompile(`^flatcar.first_boot=1 .* console=ttyS0$`)),
			resource.TestCheckResourceAttr(live, "kernel_url", release+"flatcar_production_pxe.vmlinuz"),
			resource.TestCheckResourceAttr(live, "initrd_url", release+"flatcar_production_pxe_image.cpio.gz"),
			resource.TestCheckResourceAttrSet("data.liveboot_ignition.installed", "rendered"),
			resource.TestCheckResourceAttr(admin, "host", "https://k8s.example.com:6443"),
			resource.TestCheckResourceAttr(admin, "cluster_ca_certificate", "ca"),
			resource.TestCheckResourceAttr(admin, "client_certificate", "certificate"),
			resource.TestCheckResourceAttr(admin, "client_key", adminKey),
			resource.TestCheckResourceAttr(admin, "kubeconfig", "client-key-data: "+adminKey),
		),
	})
}
