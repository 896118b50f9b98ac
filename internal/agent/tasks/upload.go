//go:build linux

package tasks

import (
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// upload updates the copies that joining nodes and kube-proxy read, once the settings are seen to work.
func upload(config) error {
	err := inOrder(
		func() error { return awaitStart("kube-controller-manager", logsOf("kube-controller-manager")) },
		func() error { return awaitStart("kube-scheduler", logsOf("kube-scheduler")) },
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
