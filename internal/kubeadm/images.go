package kubeadm

import (
	"cmp"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// PauseImage returns the image that kubeadm lists for a pod's sandbox. containerd
// has a default of its own, which a mirror of kubeadm's list would lack.
func PauseImage(c spec.Cluster) string {
	tag := "3.10.2"
	switch minor := spec.Minor(c.KubernetesVersion); {
	case minor < 34:
		tag = "3.10"
	case minor < 36:
		tag = "3.10.1"
	}
	return cmp.Or(settingsOf(c).ImageRepository, "registry.k8s.io") + "/pause:" + tag
}

// EtcdVersion returns the tag to which a patch pins etcd, or else the first two
// numbers of kubeadm's default. It is empty for a Kubernetes that is newer than this list.
func EtcdVersion(c spec.Cluster) string {
	if pin := settingsOf(c).Etcd.Local.ImageTag; pin != "" {
		return pin
	}
	switch minor := spec.Minor(c.KubernetesVersion); {
	case minor < 34:
		return "3.5"
	case minor < 37:
		return "3.6"
	case minor <= spec.NewestKubernetesMinor:
		return "3.7"
	}
	return ""
}

type imageSettings struct {
	ImageRepository string `json:"imageRepository"`
	Etcd            struct {
		Local struct {
			ImageTag string `json:"imageTag"`
		} `json:"local"`
	} `json:"etcd"`
}

func settingsOf(c spec.Cluster) imageSettings {
	return patched[imageSettings](c.KubeadmPatches, spec.ClusterConfiguration)
}
