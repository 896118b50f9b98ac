package spec

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func snippet(body string) string { return `{"ignition":{"version":"3.4.0"},` + body + `}` }

func TestReformattingASnippetChangesNothing(t *testing.T) {
	checkForms(t, ParseIgnitionSnippet, forms{good: map[string][]string{
		`{"ignition":{"version":"3.0.0"},"storage":{"files":[{"mode":420,"path":"/opt/a"}]}}`: retyped(
			"{\n\"storage\": {\"files\": [{\"path\": \"/opt/a\", \"mode\": 420}]},\n\t\"ignition\": {\"version\": \"3.0.0\"}\n}\n"),
	}})
}

func TestASnippetCannotLetABootEraseADisk(t *testing.T) {
	checkForms(t, ParseIgnitionSnippet, forms{bad: map[string]string{
		snippet(`"storage":{"disks":[{"device":"/dev/sda","wipeTable":true}]}`):                            "storage.disks",
		snippet(`"Storage":{"Disks":[{"device":"/dev/sda"}]}`):                                             "storage.disks",
		snippet(`"storage":{"raid":[{"name":"a","level":"raid1","devices":["/dev/sda"]}]}`):                "storage.raid",
		snippet(`"storage":{"luks":[{"name":"a","device":"/dev/sda"}]}`):                                   "storage.luks",
		snippet(`"storage":{"filesystems":[{"device":"/dev/sda","format":"ext4"}]}`):                       "storage.filesystems",
		snippet(`"storage":{"filesystems":[{"device":"/dev/sda","format":"none","wipeFilesystem":true}]}`): "storage.filesystems",
		`{"ignition":{"version":"3.4.0","config":{"merge":[{"source":"data:,"}]}}}`:                        "ignition.config",
		`{"ignition":{"version":"3.1.0","config":{"replace":{"source":"data:,"}}}}`:                        "ignition.config",
	}})
}

func TestBadSnippets(t *testing.T) {
	checkForms(t, ParseIgnitionSnippet, forms{bad: map[string]string{
		"":                                     "not valid JSON",
		"{\n\"ignition\": }":                   "line 2",
		"variant: flatcar\nversion: 1.0.0\n":   "Butane",
		"systemd:\n  units: []\n":              "Butane",
		`{"variant":"flatcar"}`:                "Butane",
		`{}`:                                   "ignition.version",
		`{"ignition":{"version":"2.3.0"}}`:     "ignition.version",
		`{"ignition":{"version":"3.5.0"}}`:     "ignition.version",
		strings.Repeat(" ", MaxSnippetBytes+1): "limit",

		snippet(`"storage":{"fils":[]}`):                                                    "fils",
		snippet(`"storage":{"files":[{"path":"a"}]}`):                                       "not absolute",
		snippet(`"kernelArguments":{"shouldExist":["a"]}`):                                  "kernel_args",
		snippet(`"storage":{"files":[{"path":"/etc/machine-id"}]}`):                         "machine id",
		snippet(`"storage":{"links":[{"path":"/etc/liveboot/persist","target":"/opt/a"}]}`): "liveboot",
		snippet(`"storage":{"directories":[{"path":"/etc/kubernetes/a"}]}`):                 "use files",

		snippet(`"systemd":{"units":[{"name":"liveboot-persist.service","mask":true}]}`):                            "reserved",
		snippet(`"systemd":{"units":[{"name":"kubelet.service","dropins":[{"name":"20-liveboot-persist.conf"}]}]}`): "reserved",
	}})
}

func TestPatchesHaveOneNormalForm(t *testing.T) {
	const text = `# tuning
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
maxPods: 200
cpuCFSQuota: null
---
{"networking": {"dnsDomain": "lab.local"}, "kind": "ClusterConfiguration"}
---
`
	want := []Patch{
		{KubeletConfiguration, `{"cpuCFSQuota":null,"maxPods":200}`},
		{ClusterConfiguration, `{"networking":{"dnsDomain":"lab.local"}}`},
	}
	for _, s := range append(resaved(text), text) {
		got, err := ParsePatches(s)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", s, err, diff)
		}
	}
}

func TestBadPatches(t *testing.T) {
	const initial, join, cluster = "kind: InitConfiguration\n", "kind: JoinConfiguration\n", "kind: ClusterConfiguration\n"
	checkForms(t, func(s string) ([]Patch, error) { return ParsePatches(s) }, forms{bad: map[string]string{
		"maxPods: 1":           "KubeletConfiguration",
		"kind: Pod":            "use one of",
		"- op: add":            "must be a mapping",
		"a: [":                 "not valid YAML",
		cluster + "a: 1\na: 2": "not valid YAML",

		cluster + "apiVersion: kubeadm.k8s.io/v1beta3":                      "v1beta4",
		initial + "bootstrapTokens: [{token: canary}]":                      "secret",
		initial + "certificateKey: canary":                                  "secret",
		join + "discovery: {tlsBootstrapToken: canary}":                     "secret",
		join + "controlPlane: {certificateKey: canary}":                     "controlPlane",
		join + "nodeRegistration: {name: a}":                                "nodeRegistration.name",
		join + "nodeRegistration: {kubeletExtraArgs: [{name: node-ip}]}":    "node-ip",
		cluster + "controlPlaneEndpoint: a":                                 "use endpoint",
		cluster + "kubernetesVersion: null":                                 "use kubernetes_version",
		cluster + "networking: {podSubnet: a}":                              "use pod_cidr",
		cluster + "networking: null":                                        "use service_cidr",
		cluster + "etcd: {external: {}}":                                    "etcd.external",
		cluster + "etcd: {local: {dataDir: /tmp}}":                          "persistent partition",
		cluster + "etcd: {local: {extraArgs: [{name: force-new-cluster}]}}": "force-new-cluster",
		cluster + "apiServer: {extraArgs: {v: '2'}}":                        "must be a list",
		cluster + "scheduler: {extraArgs: [{name: v, value: 2}]}":           "quoted",
	}})
}
