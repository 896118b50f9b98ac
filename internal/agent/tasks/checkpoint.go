//go:build linux

package tasks

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/files"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// checkpointPath is in RAM, and lasts from before an edit until its components have all been seen to work.
const checkpointPath = self.Run + "/checkpoint.json"

var kubeletDropIns = []string{"/etc/systemd/system/kubelet.service.d"}

// A checkpoint has settings with which the node's components were seen to work.
type checkpoint struct {
	// Kubelet has its files, by path.
	Kubelet map[string]string
	DropIns files.Saved
	// Pods are by name.
	Pods map[string]savedPod
}

type savedPod struct {
	Manifest string
	// Mounted are the declared files in its volumes.
	Mounted files.Saved
}

// takeCheckpoint keeps an earlier one while a component is down, as a run that was killed may have broken it.
func takeCheckpoint(config) error {
	n, err := self.Load()
	if err != nil || sys.Do("systemctl", "--quiet", "is-active", kubeletUnit) != nil {
		return err
	}
	earlier, found, _ := loadCheckpoint() // one that cannot be read is replaced
	saved := checkpoint{Pods: map[string]savedPod{}}
	if saved.Kubelet, err = kubeletFiles(); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// Such a run may also have left files that no component has read yet.
	if found && maps.Equal(earlier.Kubelet, saved.Kubelet) {
		saved.DropIns = earlier.DropIns
	} else if saved.DropIns, err = files.Save(n, kubeletDropIns); err != nil {
		return err
	}
	for _, pod := range staticPods {
		if !sys.Exists(manifestOf(pod)) {
			continue
		}
		if !isHealthy(pod) {
			return nil
		}
		if saved.Pods[pod], err = savePod(n, pod); err != nil {
			return err
		}
		if earlier.Pods[pod].Manifest == saved.Pods[pod].Manifest {
			saved.Pods[pod] = earlier.Pods[pod]
		}
	}
	return saved.store()
}

func kubeletFiles() (map[string]string, error) {
	contents := map[string]string{}
	for _, path := range nodeapi.GeneratedFiles(spec.Worker) {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		contents[path] = string(text)
	}
	return contents, nil
}

func savePod(n self.Node, pod string) (saved savedPod, err error) {
	text, m, err := readManifest(pod)
	if err == nil {
		saved.Manifest = string(text)
		saved.Mounted, err = files.Save(n, m.hostPaths())
	}
	return saved, err
}

func (c checkpoint) store() error {
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return sys.WriteFile(checkpointPath, string(text), 0o600)
}

func loadCheckpoint() (c checkpoint, found bool, err error) {
	text, err := os.ReadFile(checkpointPath)
	if errors.Is(err, fs.ErrNotExist) {
		return c, false, nil
	} else if err == nil {
		err = json.Unmarshal(text, &c)
	}
	return c, err == nil, err
}

func dropCheckpoint() error { return remove(checkpointPath) }

// keepEtcd takes it out of the checkpoint, since a new version that has run may have changed the data.
func keepEtcd() error {
	c, found, err := loadCheckpoint()
	if !found {
		return err
	}
	delete(c.Pods, "etcd")
	return c.store()
}

// orRollBack makes a task that goes back to the checkpoint if it fails. It does so even if the provider has gone.
func orRollBack(task func(config) error) func(config) error {
	return func(c config) error {
		failure := task(c)
		if failure == nil {
			return nil
		}
		saved, found, err := loadCheckpoint()
		if !found {
			return errors.Join(failure, err)
		}
		if err := saved.rollBack(); err != nil {
			return fmt.Errorf("%w\nGoing back to the earlier settings has failed too: %w", failure, err)
		}
		return fmt.Errorf("%w\nThe edit was rolled back on this node, which runs with its earlier settings. Correct or revert the edit", failure)
	}
}

func (c checkpoint) rollBack() error {
	n, err := self.Load()
	if err != nil {
		return err
	}
	policies := managerPolicies()
	// Whatever cannot be read differs.
	failed, _ := kubeletFiles()
	dropIns, _ := files.Save(n, kubeletDropIns)
	if err := c.putBack(n); err != nil {
		return err
	}
	if managerPolicies() != policies {
		if err := removeManagerState(); err != nil {
			return err
		}
	}
	if !maps.Equal(failed, c.Kubelet) || !dropIns.Equal(c.DropIns) {
		reload := func() error { return run("systemctl", "daemon-reload") }
		if err := inOrder(reload, restartKubelet, func() error { return awaitKubelet(40 * time.Second) }); err != nil {
			return err
		}
	}
	for _, pod := range slices.Sorted(maps.Keys(c.Pods)) {
		if err := awaitStart(pod, logsOf(pod)); err != nil {
			return err
		}
	}
	return dropCheckpoint()
}

func (c checkpoint) putBack(n self.Node) error {
	unlock, err := self.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	err = files.Revert(n, c.DropIns)
	for pod, saved := range c.Pods {
		err = errors.Join(err, files.Revert(n, saved.Mounted), sys.WriteFile(manifestOf(pod), saved.Manifest, 0o600))
	}
	for path, content := range c.Kubelet {
		err = errors.Join(err, sys.WriteFile(path, content, 0o600))
	}
	return err
}
