//go:build linux

package onnode

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

const (
	etc               = "/etc/kubernetes/"
	copies            = etc + ".liveboot-renewal/"
	kubeletPrefix     = "/var/lib/kubelet/pki/kubelet-client-"
	kubeletCredential = kubeletPrefix + "current.pem"
	// pendingRestart is made before any change, so that the next run restarts what a killed one did not.
	pendingRestart = self.Run + "/restart-control-plane"
)

func renew() error {
	// kubeadm's other tasks hold this too.
	held, err := awaitLock("kubeadm.lock")
	if err != nil {
		return err
	}
	defer held.Close()
	if !lasts(read(kubeletCredential), time.Now()) {
		if err := os.WriteFile(pendingRestart, nil, 0o600); err != nil {
			return err
		}
		if err := issueKubeletCredential(); err != nil {
			return err
		}
	}
	if isDue() {
		if err := os.WriteFile(pendingRestart, nil, 0o600); err != nil {
			return err
		}
		if err := renewControlPlane(held); err != nil {
			return err
		}
	}
	if !sys.Exists(pendingRestart) {
		return nil
	}
	// etcd reads its certificates for each connection, so it stays up. A fresh
	// kubelet starts the others without the delay that their crashes have earned.
	_ = held.run(exec.Command("pkill", "--signal", "KILL", "--full", "^kube-(apiserver|controller-manager|scheduler) "))
	if err := held.run(exec.Command("systemctl", "restart", "kubelet.service")); err != nil {
		return err
	}
	return os.Remove(pendingRestart)
}

// A kubelet without a credential exits, and so never starts the API server that
// could give it one.
func issueKubeletCredential() error {
	node, err := self.Load()
	if err != nil {
		return err
	}
	kubeconfig, err := sys.Run("kubeadm", "kubeconfig", "user", "--config", ConfigPath, "--org", "system:nodes", "--client-name", "system:node:"+node.Name)
	if err != nil {
		return err
	}
	certificate, key := embedded(kubeconfig, "certificate"), embedded(kubeconfig, "key")
	if certificate == "" || key == "" {
		return errors.New("kubeadm printed no credential for the kubelet")
	}
	path := kubeletPrefix + time.Now().Format("2006-01-02-15-04-05") + ".pem"
	if err := sys.WriteFile(path, certificate+key, 0o600); err != nil {
		return err
	}
	return sys.Relink(path, kubeletCredential)
}

// kubeadm overwrites files in place, so it is given copies.
func renewControlPlane(held lock) error {
	if err := os.RemoveAll(copies); err != nil {
		return err
	}
	if err := os.Mkdir(copies, 0o700); err != nil {
		return err
	}
	confs, err := filepath.Glob(etc + "*.conf")
	if err != nil {
		return err
	}
	if err := held.run(exec.Command("cp", slices.Concat([]string{"-a", etc + "pki"}, confs, []string{copies})...)); err != nil {
		return err
	}
	const onCopies = `mount --bind "$1" "$2" && kubeadm certs renew all --config "$3"`
	if err := held.run(exec.Command("unshare", "--mount", "sh", "-ec", onCopies, "sh", copies, etc, ConfigPath)); err != nil {
		return err
	}
	if err := sys.SyncFS(copies); err != nil {
		return err
	}
	if err := moveRenewed(); err != nil {
		return err
	}
	if err := os.RemoveAll(copies); err != nil {
		return err
	}
	return sys.SyncFS(etc)
}

// A certificate is moved after its key, and so stays due for as long as the two do not match.
func moveRenewed() error {
	var names []string
	for _, name := range certificates {
		names = append(names, name+".key", name+".crt")
	}
	// The others are the user's, and may have changed meanwhile.
	for _, name := range slices.Concat(kubeconfigs, []string{"super-admin.conf"}) {
		if sys.Exists(copies + name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		if err := os.Rename(copies+name, etc+name); err != nil {
			return err
		}
	}
	return nil
}
