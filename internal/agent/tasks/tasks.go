//go:build linux

// Package tasks carries out kubeadm's tasks, each of which can be cut short and run again.
package tasks

import (
	"fmt"
	"os"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

const (
	etc       = "/etc/kubernetes"
	pki       = etc + "/pki"
	manifests = etc + "/manifests"

	kubeletDir = "/var/lib/kubelet"
	// A renewal of the certificates holds this lock too.
	kubeadmLock = self.Run + "/kubeadm.lock"
)

var tasks = map[nodeapi.Task]func(config) error{
	nodeapi.Pull:                pull,
	nodeapi.PrepareInit:         prepareInit,
	nodeapi.Init:                initCluster,
	nodeapi.Join:                join,
	nodeapi.Forget:              forget,
	nodeapi.RewriteKubelet:      orRollBack(rewriteKubelet),
	nodeapi.RewriteControlPlane: orRollBack(rewriteControlPlane),
	nodeapi.RewriteEtcd:         orRollBack(rewriteEtcd),
	nodeapi.Checkpoint:          takeCheckpoint,
	nodeapi.GuardEtcd:           guardEtcd,
	nodeapi.Upload:              upload,
	nodeapi.CheckUpgrade:        checkUpgrade,
	nodeapi.PrepareUpgrade:      prepareUpgrade,
	nodeapi.UpgradeController:   upgradeController,
	nodeapi.UpgradeWorker:       upgradeWorker,
	nodeapi.RenewKubelet:        renewKubelet,
	nodeapi.Restore:             restore,
}

// Main carries out a task in the unit that Run has started. The caller prints the error, which
// belongs in the log, and exits: the task's watches end with the process, and its programs with the unit.
func Main(task string) error {
	do, known := tasks[nodeapi.Task(task)]
	if !known {
		return fmt.Errorf("there is no task %q", task)
	}
	unlock, err := sys.Lock(kubeadmLock)
	if err != nil {
		return err
	}
	defer unlock()
	text, err := os.ReadFile(configPath)
	if err != nil {
		return err
	}
	c, err := parseConfig(string(text))
	if err != nil {
		return err
	}
	if err := do(c); err != nil {
		return err
	}
	return os.WriteFile(successFlag, nil, 0o600)
}
