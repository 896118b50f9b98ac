package spec

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
)

// ManifestDirectory is where the kubelet looks for static pods.
const ManifestDirectory = "/etc/kubernetes/manifests"

const (
	// ProgramDirectory holds liveboot's programs on a node. Flatcar runs none from /etc,
	// an extension can make /opt read-only, and some hosts let nothing be added to /.
	ProgramDirectory = "/var/liveboot/bin"
	// LinkDirectory has a link to each. The first release had the programs themselves
	// there, so these are the paths that lead to them on any node.
	LinkDirectory = "/etc/liveboot"
)

// A reservation keeps users from paths, and from all below them. The last
// element of a path may be a pattern.
type reservation struct {
	reason string
	paths  []string
}

var systemPaths = []reservation{
	{"it is read-only on Flatcar; use /opt or /etc", []string{"/usr", "/bin", "/sbin", "/lib", "/lib64"}},
	{"it belongs to the kernel; use /etc/sysctl.d, a udev rule or a unit", []string{"/proc", "/sys", "/dev"}},
	{"it belongs to liveboot; choose another path", []string{
		"/persist", "/var/liveboot", "/etc/liveboot", "/run/liveboot", "/var/lib/liveboot", "/etc/systemd/system/liveboot-*",
	}},
	{"the machine id follows from the cluster and the node's name, and with this file no unit would be enabled", []string{"/etc/machine-id"}},
	{"the host name is the node's name", []string{"/etc/hostname"}},
	{"a node makes its own host keys, and keeps them on its persistent partition", []string{"/etc/ssh/ssh_host_*_key", "/etc/ssh/ssh_host_*_key.pub"}},
}

var persistedPaths = []reservation{
	{"the persistent partition is mounted over it after Ignition has run; use files or static_pods", []string{
		"/etc/kubernetes", "/var/lib/etcd", "/var/lib/kubelet", "/var/lib/containerd", "/var/log/containers", "/var/log/pods",
	}},
}

var kubernetesPaths = []reservation{
	{"kubeadm writes it; change it through kubeadm_patches", []string{
		"/etc/kubernetes/admin.conf", "/etc/kubernetes/super-admin.conf",
		"/etc/kubernetes/kubelet.conf", "/etc/kubernetes/bootstrap-kubelet.conf",
		"/etc/kubernetes/controller-manager.conf", "/etc/kubernetes/scheduler.conf",
		ManifestDirectory + "/etcd.yaml", ManifestDirectory + "/kube-apiserver.yaml",
		ManifestDirectory + "/kube-controller-manager.yaml", ManifestDirectory + "/kube-scheduler.yaml",
		"/var/lib/kubelet/config.yaml", "/var/lib/kubelet/instance-config.yaml", "/var/lib/kubelet/kubeadm-flags.env",
	}},
	{"it is one of the cluster's own keys or certificates; choose another name", []string{
		"/etc/kubernetes/pki/ca.*", "/etc/kubernetes/pki/sa.*", "/etc/kubernetes/pki/apiserver*",
		"/etc/kubernetes/pki/front-proxy-*", "/etc/kubernetes/pki/etcd", "/var/lib/kubelet/pki",
	}},
	{"it holds the cluster's data; choose another path", []string{"/var/lib/etcd", "/var/lib/containerd", "/var/lib/kubelet/pods", "/var/log/pods"}},
}

func reservationOf(p string, reservations []reservation) (reservation, bool) {
	for ; len(p) > 1; p = path.Dir(p) {
		for _, r := range reservations {
			for _, pattern := range r.paths {
				if matched, _ := path.Match(pattern, p); matched {
					return r, true
				}
			}
		}
	}
	return reservation{}, false
}

// ParseFilePath takes the absolute path of a file or a secret file.
func ParseFilePath(s string) (string, error) {
	odd := func(r rune) bool { return !unicode.IsPrint(r) || r == '\\' || r == unicode.ReplacementChar }
	p := path.Clean(s)
	elements := strings.Split(s, "/")
	switch {
	case len(s) > MaxPathBytes || slices.ContainsFunc(elements, func(e string) bool { return len(e) > 255 }):
		return p, fmt.Errorf("the path is too long; the limit is %d bytes, and 255 for each name in it", MaxPathBytes)
	case strings.ContainsFunc(s, odd) || s != strings.TrimSpace(s):
		return p, fmt.Errorf("path %q holds a control character or a backslash, or has a space at one end; remove it", s)
	case !path.IsAbs(s):
		return p, fmt.Errorf("path %q is not absolute; start it with /", s)
	case slices.Contains(elements, ".."):
		return p, fmt.Errorf("path %q holds \"..\"; write it out in full", s)
	case strings.HasSuffix(s, "/") || strings.HasSuffix(s, "/."):
		return p, fmt.Errorf("path %q names a directory; add the file's name", s)
	}
	reservations := slices.Concat(systemPaths, kubernetesPaths)
	if r, ok := reservationOf(p, reservations); ok {
		return p, fmt.Errorf("%s cannot be written: %s", p, r.reason)
	}
	for _, r := range reservations {
		if slices.ContainsFunc(r.paths, func(reserved string) bool { return strings.HasPrefix(reserved, p+"/") }) {
			return p, fmt.Errorf("%s is a directory on the node; add the file's name", p)
		}
	}
	return p, nil
}

// CheckPaths refuses parsed paths that cannot all be files at once.
func CheckPaths(paths []string) error {
	var problems []error
	seen := map[string]bool{}
	// Sorting puts a parent before all that is below it.
	for _, p := range slices.Sorted(slices.Values(paths)) {
		if seen[p] {
			problems = append(problems, fmt.Errorf("%s is declared twice among the files, static pods and secret files; keep one", p))
		}
		for parent := path.Dir(p); len(parent) > 1; parent = path.Dir(parent) {
			if seen[parent] {
				problems = append(problems, fmt.Errorf("%s is declared as a file, but %s needs it to be a directory; rename one", parent, p))
			}
		}
		seen[p] = true
	}
	return errors.Join(problems...)
}
