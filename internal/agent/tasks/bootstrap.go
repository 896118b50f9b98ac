//go:build linux

package tasks

import (
	"os"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// etcdDirCheck is kubeadm's check that etcd's directory is empty.
const etcdDirCheck = "DirAvailable--var-lib-etcd"

func pull(config) error { return pullImages("kubeadm") }

func pullImages(kubeadm string) error {
	return run(kubeadm, "config", "images", "pull", "--config", configPath)
}

// prepareInit has the checks pull all images at once, and meanwhile makes the keys.
func prepareInit(c config) error {
	if started, err := anyExists(nodeapi.EtcdManifest); err != nil {
		return err
	} else if !started {
		// kubeadm would keep an earlier attempt's, whatever names and addresses they have.
		if err := removeKeyPairs("apiserver", "etcd/server", "etcd/peer"); err != nil {
			return err
		}
	}
	checked := make(chan error, 1)
	go func() { checked <- phase("preflight", c.waiving(etcdDirCheck)) }()
	if err := phase("certs", "all"); err != nil {
		return err
	}
	return <-checked
}

// initCluster goes on with the keys and data of an earlier attempt, whose traces
// the preflight checks would object to.
func initCluster(c config) error {
	checks := []string{etcdDirCheck}
	if traces, err := anyExists(append(allManifests(), kubeletConfig)...); err != nil {
		return err
	} else if traces {
		for _, port := range []string{c.apiPort(), "2379", "2380", "10250", "10257", "10259"} {
			checks = append(checks, "Port-"+port)
		}
		for _, pod := range staticPods {
			checks = append(checks, "FileAvailable--etc-kubernetes-manifests-"+pod+".yaml")
		}
	}
	if err := seedEtcd(c); err != nil {
		return err
	}
	if err := withKubelet("init", "--config", configPath, "--skip-token-print", c.waiving(checks...)); err != nil {
		return err
	}
	return finish()
}

func join(c config) error {
	// Data that was set aside is no obstacle, but data that etcd would read is.
	var checks []string
	if found, err := anyExists(etcdData); err != nil {
		return err
	} else if !found {
		checks = append(checks, etcdDirCheck)
	}
	if c.ControlPlane != nil {
		go hurryKubelet(c)
	}
	if err := withKubelet("join", "--config", configPath, c.waiving(checks...)); err != nil {
		return err
	}
	return finish()
}

// hurryKubelet is for a controller's kubelet, which asks its own API server for a certificate
// long before that can answer, and by then waits up to 16 seconds between attempts.
func hurryKubelet(c config) {
	for !answers(c.url(c.apiPort())+"/readyz", "2") {
		time.Sleep(500 * time.Millisecond)
	}
	if !hasContent(kubeletCredential) {
		_ = restartKubelet()
	}
}

// finish removes the copy of etcd's data before it sets the flag: one that
// outlived it would later be kept in place of the data that counts.
func finish() error {
	return inOrder(
		syncState,
		func() error { return discard(setAside) },
		func() error { return remove(etcdData + "/" + seedNote) },
		func() error { return removeIn(etcdDir, ".liveboot-*", sys.Staged) },
		syncState,
		func() error { return os.WriteFile(nodeapi.DoneFlag, nil, 0o644) },
		func() error { return sys.SyncFS(etc) },
	)
}
