package host

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// tasks returns the script that holds them all.
func tasks() string {
	var text strings.Builder
	for _, part := range []string{"header", "bootstrap", "rewrite", "upgrade", "recover", "main"} {
		text.WriteString(script("tasks/" + part + ".sh"))
	}
	return text.String()
}

// Kubeadm runs a task in a systemd unit, which goes on if the connection breaks. It first
// waits for a task that is still running. config is kept in RAM, for as long as the task runs.
func (h *Host) Kubeadm(ctx context.Context, task nodeapi.Task, config []byte) (nodeapi.TaskResult, error) {
	if task == nodeapi.UploadKeys {
		output, err := h.runScript(ctx, "upload-keys.sh", nil)
		return nodeapi.TaskResult{CertificateKey: strings.TrimSpace(string(output))}, err
	}
	output, err := h.runScript(ctx, "run-unit.sh", bytes.NewReader(config), tasks(), string(task))
	switch {
	case err == nil:
		return nodeapi.TaskResult{Bootstrapped: task == nodeapi.Report && strings.Contains(string(output), "bootstrapped")}, nil
	case task == nodeapi.Join && strings.Contains(err.Error(), `cannot get Node "`):
		err = fmt.Errorf("%w: %w", nodeapi.ErrEndpointUnready, err)
	}
	return nodeapi.TaskResult{}, fmt.Errorf("kubeadm %s: %w", task, err)
}
