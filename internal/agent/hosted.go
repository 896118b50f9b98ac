//go:build linux

package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/files"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/reload"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/settings"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// A host that runs an OS of its own has a directory in place of the partition. Its disks are not ours.

var errHosted = errors.New("the host has an OS of its own, and its disks are not liveboot's")

func claimHost(n self.Node, r nodeapi.Record) (nodeapi.Claimed, error) {
	if err := os.MkdirAll(n.Store(), 0o700); err != nil {
		return nodeapi.Claimed{}, err
	}
	if _, err := n.Record(); err == nil {
		return nodeapi.Claimed{}, nil
	}
	return nodeapi.Claimed{Fresh: true}, n.SaveRecord(r)
}

// leaveHost leaves the packages, and whatever the user's own commands did.
func leaveHost(n self.Node, clusterID string) error {
	if clusterID != n.ClusterID {
		return &nodeapi.RefusedError{
			Finding: fmt.Sprintf("the host is node %s of cluster %s, not of cluster %s", n.Name, n.ClusterID, clusterID),
			Remedy:  "Check the node's address",
		}
	}
	if n.IsOpen() {
		// A timer whose service vanishes would leave the host degraded.
		if err := sys.Do("systemctl", "stop", "liveboot-*.timer"); err != nil {
			return err
		}
		if err := errors.Join(files.DropAll(n), settings.Leave(n)); err != nil {
			return err
		}
		// containerd forgets the logins. If it does not start again, that keeps no host from leaving.
		_, _ = reload.Now()
	}
	if err := sys.Do("kubeadm", "reset", "--force", "--cri-socket", "unix:///run/containerd/containerd.sock"); err != nil {
		return err
	}
	if err := sys.Do("systemctl", "daemon-reload"); err != nil {
		return err
	}
	ours, _ := filepath.Glob("/etc/kubernetes/.liveboot-*")
	for _, path := range append(ours, "/var/lib/liveboot", self.Run, persist.ScriptPath, persist.ProgramPath, persist.ConfigPath, nodeapi.AgentPath) {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	// These stay if bootstrap data has put its own program there.
	_, _ = os.Remove(spec.ProgramDirectory), os.Remove(filepath.Dir(spec.ProgramDirectory))
	return nil
}
