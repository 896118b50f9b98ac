//go:build linux

package tasks

import (
	"errors"
	"os"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// etcdImage returns the one that kubeadm chooses for a configuration's file.
func etcdImage(path string) (string, error) {
	images, err := output("kubeadm", "config", "images", "list", "--config", path)
	if err != nil {
		return "", err
	}
	for image := range strings.SplitSeq(images, "\n") {
		if strings.Contains(image, "/etcd:") {
			return image, nil
		}
	}
	return "", errors.New("kubeadm lists no image of etcd")
}

// storedName is what containerd calls an image of etcd.
func storedName(image string) string {
	if registry, _, _ := strings.Cut(image, "/"); !strings.ContainsAny(registry, ".:") && registry != "localhost" {
		image = "docker.io/" + image
	}
	if tag, found := strings.CutPrefix(image, "docker.io/etcd:"); found {
		image = "docker.io/library/etcd:" + tag
	}
	if _, digest, found := strings.Cut(image, "@"); found {
		image = image[:strings.LastIndex(image, "/etcd:")] + "/etcd@" + digest
	}
	return image
}

// withEtcdPrograms calls use with the directory of programs in the image that will read its result, and with the image's name.
func withEtcdPrograms(use func(programs, image string) error) error {
	const root = self.Run + "/etcd-image"
	image, err := etcdImage(configPath)
	if err != nil {
		return err
	}
	image = storedName(image)
	if err := os.MkdirAll(root, 0o755); err != nil {
		return err
	}
	mount := []string{"--namespace", "k8s.io", "images", "mount", image, root}
	unmount := []string{"--namespace", "k8s.io", "images", "unmount", "--rm", root}
	// A task that was killed has left it mounted.
	_ = sys.Do("ctr", unmount...)
	// A pull asks the registry even for images that are at hand, and there may be none.
	if sys.Do("ctr", mount...) != nil {
		if err := pullImages("kubeadm"); err != nil {
			return err
		}
		if err := run("ctr", mount...); err != nil {
			return err
		}
	}
	defer func() { _ = run("ctr", unmount...) }()
	return use(root+"/usr/local/bin", image)
}
