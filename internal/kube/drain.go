package kube

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubectl/pkg/drain"
)

const (
	// cordonAnnotation marks a cordon as ours by its presence.
	cordonAnnotation = "liveboot/cordoned"
	// lastLookTimeout is for finding out what a drain that was cut short has left.
	lastLookTimeout = 10 * time.Second
)

// Drain cordons a Node and evicts its pods, for as long as ctx allows. It
// honours disruption budgets, leaves DaemonSet and static pods, and evicts pods
// that have no controller or use emptyDir. It records what DaemonsReady will
// wait for. The cordon and the record stay if Drain fails.
//
// Even with an error, unmanaged has the namespace/name of each evicted pod that
// nothing will make anew. Drain may outlast ctx by some seconds.
func (c *Client) Drain(ctx context.Context, name string) (unmanaged []string, err error) {
	ready, err := c.cordon(ctx, name)
	if err != nil {
		return nil, err
	}

	progress := &drainProgress{ctx: ctx, log: c.log.With("node", name), evicted: map[types.UID]bool{}}
	helper := &drain.Helper{
		Ctx:                             ctx,
		Client:                          c.api,
		Force:                           true,
		IgnoreAllDaemonSets:             true,
		DeleteEmptyDirData:              true,
		GracePeriodSeconds:              -1,
		Out:                             lineWriter(progress.note),
		ErrOut:                          lineWriter(progress.complain),
		OnPodDeletionOrEvictionFinished: progress.finished,
	}
	if !ready {
		// No kubelet is there to confirm that a pod has ended.
		helper.GracePeriodSeconds = 1
		helper.SkipWaitForDeleteTimeoutSeconds = 1
	}
	list, errs := helper.GetPodsForDeletion(name)
	if len(errs) > 0 {
		return nil, fmt.Errorf("listing the pods on Node %s: %w", name, errs[0])
	}
	pods := list.Pods()

	// The helper notices the end of ctx only between attempts. It is waited for
	// all the same, so that nothing is evicted behind the caller's back.
	if err := helper.DeleteOrEvictPods(pods); err != nil {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		evicted, summary := c.reviewDrain(ctx, name, pods, progress)
		return unmanagedAmong(evicted), fmt.Errorf("draining Node %s: %w; %s", name, err, summary)
	}
	if len(pods) > 0 {
		// A daemon's container may have been replaced while the others were leaving.
		_, err = c.cordon(ctx, name)
	}
	return unmanagedAmong(pods), err
}

// cordon also records what runs on the Node, in the same write.
func (c *Client) cordon(ctx context.Context, name string) (ready bool, err error) {
	pods, err := podsOn(ctx, c.api, name)
	if err != nil {
		return false, err
	}
	err = c.edit(ctx, name, func(node *corev1.Node) error {
		ready = summarize(node).Ready
		// An operator's cordon stays theirs, and so outlasts Uncordon.
		if !node.Spec.Unschedulable {
			node.Spec.Unschedulable = true
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, cordonAnnotation, "true")
		}
		return recordAwaited(node, pods)
	})
	return ready, nodeError("cordoning", name, err)
}

// Uncordon lifts a cordon that Drain made, and no other.
func (c *Client) Uncordon(ctx context.Context, name string) error {
	err := c.edit(ctx, name, func(node *corev1.Node) error {
		if metav1.HasAnnotation(node.ObjectMeta, cordonAnnotation) {
			node.Spec.Unschedulable = false
			delete(node.Annotations, cordonAnnotation)
		}
		return nil
	})
	return nodeError("uncordoning", name, err)
}

// reviewDrain finds which pods a failed drain has evicted, and says what it was
// waiting for, which the helper's own error leaves out.
func (c *Client) reviewDrain(ctx context.Context, name string, pods []corev1.Pod, progress *drainProgress) (evicted []corev1.Pod, summary string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastLookTimeout)
	defer cancel()
	present, err := podsOn(ctx, c.api, name)
	if err != nil {
		present = slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return progress.evicted[pod.UID] })
	}

	var left []corev1.Pod
	var names []string
	for _, pod := range pods {
		switch i := slices.IndexFunc(present, func(p corev1.Pod) bool { return p.UID == pod.UID }); {
		case i < 0:
			evicted = append(evicted, pod)
		case isTerminating(&present[i]):
			evicted, left, names = append(evicted, pod), append(left, pod), append(names, podName(&pod)+" (terminating)")
		default:
			left, names = append(left, pod), append(names, podName(&pod))
		}
	}

	lines := []string{"pods left: " + strings.Join(names, ", ")}
	switch {
	case len(left) == 0:
		return evicted, "no pod is left"
	case err != nil:
		lines = append(lines, "some of them may have been evicted, as the last look failed: "+err.Error())
	default:
		lines = append(lines, describeBudgets(ctx, c.api, left)...)
	}
	if progress.complaint != "" {
		lines = append(lines, "last refusal: "+progress.complaint)
	}
	return evicted, strings.Join(lines, "; ")
}

// unmanagedAmong takes evicted pods as they were before the drain, which evicts
// a DaemonSet's running pod only if the DaemonSet is gone.
func unmanagedAmong(pods []corev1.Pod) []string {
	var names []string
	for _, pod := range pods {
		if !hasEnded(&pod) && !isTerminating(&pod) && (metav1.GetControllerOf(&pod) == nil || daemonSetOf(&pod) != "") {
			names = append(names, podName(&pod))
		}
	}
	return names
}

// drainProgress hears from the helper's goroutines. It is read once they have ended.
type drainProgress struct {
	ctx context.Context
	log *slog.Logger

	mu        sync.Mutex
	evicted   map[types.UID]bool
	complaint string
}

func (p *drainProgress) note(line string) { p.log.InfoContext(p.ctx, line) }

func (p *drainProgress) complain(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.complaint = line
	p.log.WarnContext(p.ctx, line)
}

// finished has no use for the error, which is that of the wait after an eviction.
func (p *drainProgress) finished(pod *corev1.Pod, _ bool, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.evicted[pod.UID] = true
}

// lineWriter suits the helper, which writes one whole line at a time.
type lineWriter func(string)

func (w lineWriter) Write(p []byte) (int, error) {
	w(strings.TrimSpace(string(p)))
	return len(p), nil
}
