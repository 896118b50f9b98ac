//go:build linux

package tasks

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// processes returns the ids of those that run a program of a static pod.
func processes(program string) []string {
	pids, _ := sys.Run("pgrep", "--full", "^"+program+" ")
	return strings.Fields(pids)
}

// rewrite has a phase of kubeadm write a static pod's manifest. If that
// changes it, the old process must be gone before anyone judges the new one.
func rewrite(pod string, phaseArgs ...string) error {
	before, _ := os.ReadFile(manifestOf(pod))
	pids := processes(pod)
	if err := phase(phaseArgs...); err != nil {
		return err
	}
	after, err := os.ReadFile(manifestOf(pod))
	if err != nil || bytes.Equal(bytes.TrimRight(before, "\n"), bytes.TrimRight(after, "\n")) {
		return err
	}
	for _, pid := range pids {
		// The kubelet restarts nothing for a change of comments or layout.
		for deadline := time.Now().Add(90 * time.Second); sys.Exists("/proc/"+pid) && time.Now().Before(deadline); {
			time.Sleep(200 * time.Millisecond)
		}
	}
	return nil
}

func rewriteControlPlane(config) error {
	const fresh = etc + "/.liveboot-kubeconfigs"
	// kubeadm keeps whatever certificates and kubeconfigs it finds.
	if err := errors.Join(remove(fresh), removeKeyPairs("apiserver")); err != nil {
		return err
	}
	if err := phase("certs", "apiserver"); err != nil {
		return err
	}
	for _, name := range []string{"admin", "controller-manager", "scheduler"} {
		if err := phase("kubeconfig", name, "--kubeconfig-dir", fresh); err != nil {
			return err
		}
		if err := os.Rename(fresh+"/"+name+".conf", etc+"/"+name+".conf"); err != nil {
			return err
		}
	}
	if err := os.Remove(fresh); err != nil {
		return err
	}
	// Without etcd no component starts, whatever its settings. Other controllers may have to be mended first.
	judged := sys.Exists(checkpointPath) || isHealthy("etcd")
	for _, name := range []string{"apiserver", "controller-manager", "scheduler"} {
		pod := "kube-" + name
		logs := logsOf(pod)
		before, _ := sys.Digest(manifestOf(pod)) // it may be missing
		err := rewrite(pod, "control-plane", name)
		if err == nil && judged {
			err = awaitStart(pod, logs)
		}
		if after, _ := sys.Digest(manifestOf(pod)); err == nil && judged && pod == controllerManager && after != before {
			err = awaitLeader(logs)
		}
		if err != nil {
			return err
		}
	}
	return dropCheckpoint()
}

// rewriteEtcd writes a manifest that names this member alone as the initial cluster. etcd ignores
// that once it has data, and without data it could then only fail, or start a second cluster.
func rewriteEtcd(config) error {
	if hasData, err := etcdHasData(); err != nil {
		return err
	} else if !hasData {
		return fmt.Errorf("etcd has no data in %s, so its manifest is left as it is", etcdDir)
	}
	if err := reissueEtcdCertificates(); err != nil {
		return err
	}
	logs := logsOf("etcd")
	if err := rewrite("etcd", "etcd", "local"); err != nil {
		return err
	}
	if sys.Exists(checkpointPath) {
		return inOrder(func() error { return awaitStart("etcd", logs) }, keepEtcd)
	}
	awaitEtcdProcess()
	return nil
}

// awaitEtcdProcess gives up quietly: a kubelet that is down is mended next, and what is wrong with etcd is reported later.
func awaitEtcdProcess() {
	deadline := time.Now().Add(2 * time.Minute)
	for time.Now().Before(deadline) && sys.Do("systemctl", "--quiet", "is-active", kubeletUnit) == nil && len(processes("etcd")) == 0 {
		time.Sleep(500 * time.Millisecond)
	}
}

// guardEtcd forbids etcd to start a new cluster, if its manifest does not yet. That restarts it.
func guardEtcd(c config) error {
	if found, err := anyExists(nodeapi.EtcdManifest); !found {
		return err
	}
	// A manifest that cannot be read is no guard.
	if etcd, _ := readContainer("etcd"); etcd.flag("initial-cluster-state") == "existing" {
		return nil
	}
	if !c.guardsEtcd() {
		return errors.New("kubeadm's configuration lacks initial-cluster-state, so etcd's manifest is left as it is")
	}
	// After a boot, the kubelet may have read the old manifest and not started it yet. That etcd would pass for the new one.
	awaitEtcdProcess()
	return rewrite("etcd", "etcd", "local")
}
