//go:build linux

package sys

import (
	"strings"
	"sync"
)

// SignalContainers sends a signal, such as KILL, to each of Kubernetes' containers, which outlive
// both the kubelet and containerd. It returns how many there were.
func SignalContainers(signal string) int {
	// "tasks delete --force" can wait for ever, on a task that it failed to kill.
	list, _ := Run("timeout", "30", "ctr", "--namespace", "k8s.io", "tasks", "list", "--quiet")
	tasks := strings.Fields(list)
	var all sync.WaitGroup
	for _, task := range tasks {
		all.Go(func() {
			_ = Do("timeout", "30", "ctr", "--namespace", "k8s.io", "tasks", "kill", "--signal", signal, task)
		})
	}
	all.Wait()
	return len(tasks)
}

// ContainersRun is true while any of them has not ended. A containerd that cannot be asked may have left some behind.
func ContainersRun() bool {
	list, err := Run("timeout", "30", "ctr", "--namespace", "k8s.io", "tasks", "list")
	if err != nil {
		return Do("pgrep", "--full", "containerd-shim.* -namespace k8s.io") == nil
	}
	return strings.Contains(list, "RUNNING") || strings.Contains(list, "PAUSED")
}

// StartKubelet starts containerd too. It does not wait, as both are ordered after the unit that opens the partition. A node may have no kubelet yet.
func StartKubelet() {
	for _, unit := range []string{"containerd.service", "kubelet.service"} {
		_ = Do("systemctl", "--no-block", "start", unit)
	}
}
