package spec

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const pod = `apiVersion: v1
kind: Pod
metadata:
  name: vip
spec:
  aFieldFromALaterRelease: true
  containers:
  - name: vip
    image: example.com/vip
`

func TestFilePaths(t *testing.T) {
	checkForms(t, ParseFilePath, forms{
		good: map[string][]string{
			"/etc/motd": {"//etc/./motd"}, "/opt/it's a $file": nil, "/usr2/a": nil, "/etc/kubernetes/pki/oidc-ca.crt": nil,
			"/etc/kubernetes/audit.yaml": nil, "/var/lib/kubelet/config.json": nil, "/etc/ssh/sshd_config.d/10.conf": nil,
		},
		bad: map[string]string{
			"": "not absolute", "etc/motd": "not absolute", "/": "directory", "/opt/a/": "directory", "/etc": "directory", "/var/lib": "directory",
			"/etc/kubernetes/manifests": "directory", "/opt/../usr/a": "..", "/opt/a\nb": "control", "/opt/\xff": "control", `/opt\a`: "backslash",
			"/" + strings.Repeat("a", 256): "too long", "//usr/bin/a": "read-only", "/lib/a": "read-only", "/proc/a": "kernel", "/sys/a": "kernel", "/dev/sda": "kernel",
			"/persist/a": "liveboot", "/etc/liveboot/node.json": "liveboot", "/etc/machine-id": "machine id", "/etc/ssh/ssh_host_rsa_key": "host keys",
			"/etc/kubernetes/kubelet.conf": "kubeadm", "/etc/kubernetes/manifests/etcd.yaml": "kubeadm", "/etc/kubernetes/pki/ca.key": "own keys",
			"/etc/kubernetes/pki/etcd/ca.crt": "own keys", "/var/lib/etcd/member/snap/db": "data",
		},
	})
}

func TestFileModes(t *testing.T) {
	parse := func(s string) (string, error) {
		mode, err := ParseFileMode(s)
		return fmt.Sprintf("%04o", uint32(mode)), err
	}
	checkForms(t, parse, forms{
		good: map[string][]string{"0644": {"644", "0o644"}, "0000": nil},
		bad:  map[string]string{"": "octal", "6": "octal", "493": "octal", "4755": "setuid", "rw-r--r--": "octal"},
	})
}

func TestStaticPods(t *testing.T) {
	checkForms(t, ParseStaticPodName, forms{
		good: map[string][]string{"vip": {"vip.yaml", "VIP.yml"}},
		bad:  map[string]string{"etcd": "kubeadm", "kube-apiserver.yaml": "kubeadm", "../a": "cannot be a name", ".a": "cannot be a name"},
	})
	checkForms(t, ParseStaticPod, forms{
		good: map[string][]string{pod: resaved(pod), "---\n" + pod + "---\n": nil},
		bad: map[string]string{
			"": "0 documents", pod + "---\n" + pod: "2 documents", "a: [": "not valid YAML", "vip.yaml": "not a Pod",
			strings.Replace(pod, "Pod", "DaemonSet", 1):                                  "only a v1 Pod",
			strings.Replace(pod, "name: vip", "labels: {}", 1):                           "metadata.name",
			strings.Replace(pod, "name: vip", "name: etcd\n  namespace: kube-system", 1): "kubeadm",
			strings.Replace(pod, "containers", "container", 1):                           "spec.containers",
		},
	})
}

func TestAllFilesHoldsStaticPods(t *testing.T) {
	m := Member{Files: []File{{"/opt/a", "a", 0o644}}, StaticPods: map[string]string{"vip": pod}}
	want := []File{{"/etc/kubernetes/manifests/vip.yaml", pod, 0o600}, {"/opt/a", "a", 0o644}}
	if diff := cmp.Diff(want, m.AllFiles()); diff != "" {
		t.Error(diff)
	}
}

func TestFilesMustNotCollide(t *testing.T) {
	m := Member{Files: []File{{Path: "/opt/a/b"}, {Path: "/opt/a-b"}}, StaticPods: map[string]string{"vip": pod}}
	if err := m.CheckFiles([]File{{Path: "/opt/a/bc"}}); err != nil {
		t.Error(err)
	}
	for path, want := range map[string]string{"/opt/a/b": "twice", StaticPodPath("vip"): "twice", "/opt/a": "directory", "/opt/a/b/c/d": "directory"} {
		wantError(t, path, m.CheckFiles([]File{{Path: path, Content: "canary"}}), want)
	}
	wantError(t, "one large file", CheckFileContent(strings.Repeat("a", MaxFileBytes+1)), "limit")
	wantError(t, "all together", m.CheckFiles([]File{{Path: "/opt/z", Content: strings.Repeat("a", MaxTotalFileBytes)}}), "limit")
}
