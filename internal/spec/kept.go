package spec

import (
	"slices"
	"strings"
)

// The directories of Kubernetes that a volume may hold.
const (
	EtcdDirectory       = "/var/lib/etcd"
	ContainerdDirectory = "/var/lib/containerd"
)

var (
	// KubernetesDirectories are on the partition, each under its own path.
	KubernetesDirectories = []string{"/etc/kubernetes", ContainerdDirectory, EtcdDirectory, "/var/lib/kubelet", "/var/log/containers", "/var/log/pods"}
	// DataDirectories are kept as if they were among a node's persist_paths.
	DataDirectories = []string{"/opt/local-path-provisioner", "/srv", "/var/lib", "/var/openebs"}
	// SystemDirectories lie in those, but are the OS's own and start fresh with it. Some are in use
	// before the partition is, and the others would be wrong after a reimage, such as the leases of pods that are gone.
	SystemDirectories = []string{
		"/var/lib/cni", "/var/lib/confexts", "/var/lib/dbus", "/var/lib/extensions", "/var/lib/extensions.mutable",
		"/var/lib/flatcar-install", "/var/lib/liveboot", "/var/lib/nfs", "/var/lib/polkit-1", "/var/lib/portables",
		"/var/lib/selinux", "/var/lib/sudo", "/var/lib/systemd", "/var/lib/tpm", "/var/lib/update_engine",
	}
)

// IsWithin is true if a clean path is one of the directories, or lies below one.
func IsWithin(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") })
}

// OwnPaths lists the directories that the node keeps by its own settings.
func (m Machine) OwnPaths() []string {
	paths := slices.Clone(m.PersistPaths)
	for _, v := range m.Volumes {
		paths = append(paths, v.Path)
	}
	return paths
}

// IsKept is true if a clean path outlasts a reimage of a node with these OwnPaths.
func IsKept(path string, ownPaths []string) bool {
	return IsWithin(path, ownPaths...) || IsWithin(path, KubernetesDirectories...) ||
		IsWithin(path, DataDirectories...) && !IsWithin(path, SystemDirectories...)
}
