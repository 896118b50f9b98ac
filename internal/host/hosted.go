package host

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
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
	_, err := h.conn.Run(ctx, strings.NewReader(strings.Join(keys, "\n")+"\n"), "bash", "-c", script("authorize.sh"))
	return err
}

func (h *Host) runHook(ctx context.Context, command string, secrets map[string]string) error {
	var input bytes.Buffer
	for name, secret := range secrets {
		fmt.Fprintln(&input, name, base64.StdEncoding.EncodeToString([]byte(secret)))
	}
	fmt.Fprintln(&input, ".")
	_, err := h.runScript(ctx, "hook.sh", &input, command)
	if exit, ok := errors.AsType[*sshconn.ExitError](err); ok {
		exit.Stderr = blank(exit.Stderr, secrets)
	}
	return err
}

// blank goes by lines, the longest first, so that no part of a secret is left.
func blank(text string, secrets map[string]string) string {
	var lines []string
	for _, secret := range secrets {
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); line != "" {
				lines = append(lines, line)
			}
		}
	}
	slices.SortFunc(lines, func(a, b string) int { return len(b) - len(a) })
	for _, line := range lines {
		text = strings.ReplaceAll(text, line, "[secret]")
	}
	return text
}
