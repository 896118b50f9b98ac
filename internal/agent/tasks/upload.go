//go:build linux

package tasks

import (
	"fmt"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// upload updates the copies that joining nodes and kube-proxy read, once the settings are seen to work.
func upload(config) error {
	err := inOrder(
		func() error { return awaitHealth("kube-controller-manager", "10257") },
		func() error { return awaitHealth("kube-scheduler", "10259") },
		func() error { return phase("upload-config", "all") },
	)
	if err != nil {
		return err
	}
	image, err := output("kubectl", "--kubeconfig", nodeapi.AdminKubeconfig, "--namespace", "kube-system", "get", "daemonset", "kube-proxy",
		"--ignore-not-found", "--output", "jsonpath={.spec.template.spec.containers[0].image}")
	if err != nil {
		return err
	}
	// Amid an upgrade, kube-proxy must stay behind until the last controller is done.
	if version, err := kubeadmVersion(); err != nil || !strings.HasSuffix(image, ":"+version) {
		return err
	}
	return phase("addon", "kube-proxy")
}

func awaitHealth(pod, defaultPort string) error {
	c, err := readContainer(pod)
	if err != nil {
		return err
	}
	url := c.healthURL(defaultPort)
	for deadline := time.Now().Add(4 * time.Minute); !answers(url, "5"); time.Sleep(500 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("%s is not healthy at %s; see its log, and the settings that were changed", pod, url)
		}
	}
	return nil
}
