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

// A checkpoint has settings with which the node's components were seen to work.
type checkpoint struct {
	// Kubelet has its files, by path.
	Kubelet map[string]string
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
	saved := checkpoint{Pods: map[string]savedPod{}}
	if saved.Kubelet, err = kubeletFiles(); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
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
	policies := managerPolicies()
	failed, _ := kubeletFiles() // any that is missing differs
	if err := c.putBack(); err != nil {
		return err
	}
	if managerPolicies() != policies {
		if err := removeManagerState(); err != nil {
			return err
		}
	}
	if !maps.Equal(failed, c.Kubelet) {
		if err := inOrder(restartKubelet, func() error { return awaitKubelet(40 * time.Second) }); err != nil {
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

func (c checkpoint) putBack() error {
	n, err := self.Load()
	if err != nil {
		return err
	}
	unlock, err := self.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	for pod, saved := range c.Pods {
		err = errors.Join(err, files.Revert(n, saved.Mounted), sys.WriteFile(manifestOf(pod), saved.Manifest, 0o600))
	}
	for path, content := range c.Kubelet {
		err = errors.Join(err, sys.WriteFile(path, content, 0o600))
	}
	return err
}
