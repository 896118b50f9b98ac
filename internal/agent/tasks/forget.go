//go:build linux

package tasks

import (
	"errors"
	"io/fs"
	"os"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// forget makes the node a stranger to the cluster again. Unlike kubeadm reset, it keeps
// the user's files and a copy of etcd's data, and leaves etcd's membership to the caller.
func forget(config) error {
	if err := inOrder(dropCheckpoint, clearDoneFlag); err != nil {
		return err
	}
	if traces, err := anyExists(pki, etcdData, kubeletConfig); !traces {
		return err
	}
	// systemd starts the kubelet again at once, and without this file it exits.
	if err := remove(kubeletConfig); err != nil {
		return err
	}
	_ = run("systemctl", "stop", kubeletUnit)
	sys.SignalContainers("KILL")
	err := errors.Join(
		removeIn(etc, "admin.conf", "super-admin.conf", "kubelet.conf", "bootstrap-kubelet.conf", "controller-manager.conf", "scheduler.conf"),
		remove(allManifests()...), remove(kubeletDir+"/pki"), removeManagerState())
	if err != nil {
		return err
	}
	return inOrder(setEtcdAside, removeKeys)
}

// clearDoneFlag is durable, as etcd's data may be on a volume and must not go before the flag.
func clearDoneFlag() error {
	if err := os.Remove(nodeapi.DoneFlag); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return sys.SyncFS(etc)
}

func removeKeys() error {
	err := errors.Join(
		removeKeyPairs("ca", "apiserver", "apiserver-etcd-client", "apiserver-kubelet-client", "front-proxy-ca", "front-proxy-client"),
		// The hidden files are keys that were on their way here.
		removeIn(pki, "sa.key", "sa.pub", ".liveboot-??????", sys.Staged, "etcd"))
	if err != nil {
		return err
	}
	if left, err := os.ReadDir(pki); errors.Is(err, fs.ErrNotExist) || len(left) > 0 {
		return nil
	}
	return os.Remove(pki)
}

func removeKeyPairs(names ...string) (err error) {
	for _, name := range names {
		err = errors.Join(err, remove(pki+"/"+name+".crt", pki+"/"+name+".key"))
	}
	return err
}
