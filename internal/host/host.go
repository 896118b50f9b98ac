// Package host does typed operations on a running machine, over SSH.
package host

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"strconv"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

//go:embed scripts
var scripts embed.FS

// Host is a connection to a machine, on which commands run as root.
type Host struct {
	*sshconn.Conn
	Persist *persist.Client
}

// Connect makes one attempt to log in. An empty pin takes any host key.
func Connect(ctx context.Context, dialer *sshconn.Dialer, address, pin string) (*Host, error) {
	conn, err := dialer.Dial(ctx, address, pin)
	if err != nil {
		return nil, err
	}
	h := &Host{Conn: conn}
	h.Persist = persist.NewClient(h)
	return h, nil
}

// Run runs a program as root.
func (h *Host) Run(ctx context.Context, stdin io.Reader, argv ...string) ([]byte, error) {
	return h.Conn.Run(ctx, stdin, append([]string{"sudo", "-n", "--"}, argv...)...)
}

func script(name string) string {
	text, err := scripts.ReadFile("scripts/" + name)
	if err != nil {
		panic(err) // the names are constants
	}
	return string(text)
}

func (h *Host) runScript(ctx context.Context, name string, stdin io.Reader, args ...string) ([]byte, error) {
	return h.Run(ctx, stdin, append([]string{"bash", "-c", script(name), name}, args...)...)
}

// Identity is what any Linux machine can tell of itself.
type Identity struct {
	BootID string
	// SystemUUID is empty on a machine without DMI.
	SystemUUID string
	MACs       []spec.MAC
	Addresses  []netip.Addr
	// Liveboot is true if the machine booted from liveboot's Ignition config.
	Liveboot bool
}

// Identify writes nothing, and needs neither liveboot's script nor jq.
func (h *Host) Identify(ctx context.Context) (Identity, error) {
	output, err := h.runScript(ctx, "identify.sh", nil, persist.ScriptPath)
	if err != nil {
		return Identity{}, err
	}
	var answer struct {
		BootID     string `json:"boot_id"`
		SystemUUID string `json:"system_uuid"`
		Liveboot   bool   `json:"liveboot"`
		Links      []struct {
			Address   string `json:"address"`
			Permanent string `json:"permaddr"`
			Addresses []struct {
				Local netip.Addr `json:"local"`
			} `json:"addr_info"`
		} `json:"links"`
	}
	if err := json.Unmarshal(output, &answer); err != nil {
		return Identity{}, fmt.Errorf("reading the machine's identity: %w", err)
	}
	id := Identity{BootID: answer.BootID, SystemUUID: answer.SystemUUID, Liveboot: answer.Liveboot}
	for _, link := range answer.Links {
		for _, text := range []string{link.Address, link.Permanent} {
			if mac, err := spec.ParseMAC(text); err == nil {
				id.MACs = append(id.MACs, mac)
			}
		}
		for _, address := range link.Addresses {
			id.Addresses = append(id.Addresses, address.Local)
		}
	}
	return id, nil
}

// ReadFile returns a file's content.
func (h *Host) ReadFile(ctx context.Context, path string) ([]byte, error) {
	return h.Run(ctx, nil, "cat", "--", path)
}

// WriteFile replaces a file atomically. The content is never on a command line.
func (h *Host) WriteFile(ctx context.Context, f spec.File) error {
	_, err := h.runScript(ctx, "write-file.sh", bytes.NewBufferString(f.Content),
		f.Path, fmt.Sprintf("%o", f.Mode.Perm()), strconv.Itoa(len(f.Content)))
	return err
}

// Checksums returns the SHA-256 of each file, by path.
func (h *Host) Checksums(ctx context.Context, paths []string) (map[string]string, error) {
	output, err := h.Run(ctx, nil, append([]string{"sha256sum", "--"}, paths...)...)
	sums := map[string]string{}
	for line := range strings.Lines(string(output)) {
		sum, path, _ := strings.Cut(strings.TrimSpace(line), "  ")
		sums[path] = sum
	}
	return sums, err
}

// Sync writes out what a hard reset would lose.
func (h *Host) Sync(ctx context.Context) error {
	_, err := h.Run(ctx, nil, "sync")
	return err
}

// Reboot restarts the machine a moment after it has returned.
func (h *Host) Reboot(ctx context.Context) error { return h.soon(ctx, "reboot") }

// PowerOff stops the machine a moment after it has returned.
func (h *Host) PowerOff(ctx context.Context) error { return h.soon(ctx, "poweroff") }

func (h *Host) soon(ctx context.Context, verb string) error {
	_, err := h.Run(ctx, nil, "systemd-run", "--quiet", "--on-active=1", "--timer-property=AccuracySec=100ms", "systemctl", verb)
	return err
}

// RestartKubelet also makes the kubelet register its Node, if that is missing.
func (h *Host) RestartKubelet(ctx context.Context) error {
	_, err := h.Run(ctx, nil, "systemctl", "restart", "kubelet.service")
	return err
}
