//go:build linux

package tasks

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

const (
	// borrowed has a kubeadm that is newer than the node's kubelet.
	borrowed        = self.Mount + "/borrowed"
	manifestsBefore = etc + "/.liveboot-manifests"
	// declaredConfig has the new version, where the task's own has the stored one.
	declaredConfig = "/etc/liveboot/kubeadm.yaml"
)

// Pods have no say in an upgrade: the Job cannot run without a network plugin, and a
// controller that an earlier attempt left down is the one being mended.
var podChecks = []string{"CreateJob", "ControlPlaneNodesReady"}

// preferBorrowed holds for the rest of the process, which runs only one task.
func preferBorrowed() error { return os.Setenv("PATH", borrowed+":"+os.Getenv("PATH")) }

// checkUpgrade changes nothing. A controller's checks include whether CoreDNS's settings can be carried over.
func checkUpgrade(c config) error {
	if err := preferBorrowed(); err != nil {
		return err
	}
	if controller, err := anyExists(manifestOf("kube-apiserver")); err != nil {
		return err
	} else if !controller {
		return run("kubeadm", "upgrade", "node", "phase", "preflight", c.waiving())
	}
	version, err := kubeadmVersion()
	if err != nil {
		return err
	}
	return run("kubeadm", "upgrade", "plan", version, c.waiving(podChecks...))
}

// prepareUpgrade saves the manifests, and puts back those that an earlier attempt has lost. kubeadm moves
// one away before it puts the next in place, and syncs neither, so a power cut can leave none.
func prepareUpgrade(config) error {
	saved, err := matching(manifestsBefore, "*.yaml")
	if err != nil {
		return err
	}
	for _, path := range saved {
		if manifest := filepath.Join(manifests, filepath.Base(path)); !hasContent(manifest) {
			if err := sys.CopyFile(path, manifest, 0o600); err != nil {
				return err
			}
		}
	}
	for _, manifest := range allManifests() {
		if err := sys.CopyFile(manifest, filepath.Join(manifestsBefore, filepath.Base(manifest)), 0o600); err != nil {
			return err
		}
	}
	if err := sys.SyncFS(etc); err != nil {
		return err
	}
	return pullImages(borrowed + "/kubeadm")
}

// upgradeController runs "upgrade apply", which does all that "upgrade node" would, so no
// controller need know whether it is the first. The add-ons are upgraded with the last.
func upgradeController(c config) error {
	// A checkpoint that an earlier edit has left would lead back to the old version.
	if err := inOrder(dropCheckpoint, preferBorrowed); err != nil {
		return err
	}
	version, err := kubeadmVersion()
	if err != nil {
		return err
	}
	image, err := etcdImage(declaredConfig)
	if err != nil {
		return err
	}
	// Left to itself, kubeadm restarts even an etcd that keeps its version. It is also
	// left to kubeadm to object to a manifest that cannot be read.
	etcd, _ := readContainer("etcd")
	args := []string{"upgrade", "apply", version, "--yes", "--certificate-renewal=false", fmt.Sprintf("--etcd-upgrade=%t", etcd.Image != image)}
	if c.Patches.Directory != "" {
		args = append(args, "--patches", c.Patches.Directory)
	}
	return inOrder(
		// The upgrade goes by the stored settings, and the new version may need the new patches.
		func() error { return phase("upload-config", "kubeadm") },
		func() error { return run("kubeadm", append(args, c.waiving(podChecks...))...) },
		func() error { return sys.SyncFS(etc) },
		func() error { return remove(manifestsBefore) },
		tidyAfterUpgrade,
	)
}

func upgradeWorker(c config) error {
	return inOrder(dropCheckpoint, func() error { return run(borrowed+"/kubeadm", "upgrade", "node", c.waiving()) }, tidyAfterUpgrade)
}

// tidyAfterUpgrade also removes kubeadm's backups. Among them is a copy of etcd's data, for which there is the snapshot.
func tidyAfterUpgrade() error {
	return errors.Join(removeIn(etc+"/tmp", "kubeadm-backup-*", "kubeadm-upgraded-*", "kubeadm-kubelet-*"), remove(borrowed))
}
