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
