package host

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
)

// These operations are for a machine that runs an OS of its own.

func (h *Host) awaitCloudInit(ctx context.Context) (warnings []string, err error) {
	output, err := h.runScript(ctx, "cloud-init.sh", nil)
	if text := strings.TrimSpace(string(output)); text != "" {
		warnings = []string{text}
	}
	return warnings, err
}

// KubernetesVersion returns that of the machine's kubeadm, without "v", or
// names the programs that a node needs and the machine lacks.
func (h *Host) KubernetesVersion(ctx context.Context) (string, error) {
	output, err := h.runScript(ctx, "packages.sh", nil)
	return strings.TrimPrefix(strings.TrimSpace(string(output)), "v"), err
}

// Runtime describes the machine as a kubelet will find it.
func (h *Host) Runtime(ctx context.Context) (found kubeadm.Host, err error) {
	output, err := h.runScript(ctx, "runtime.sh", nil)
	if err == nil {
		err = json.Unmarshal(output, &found)
	}
	return found, err
}

func (h *Host) authorize(ctx context.Context, keys []string) error {
	_, err := h.shell.Run(ctx, strings.NewReader(strings.Join(keys, "\n")+"\n"), "bash", "-c", script("authorize.sh"))
	return err
}
