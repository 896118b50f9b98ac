package kube

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/drain"
)

// cordonAnnotation marks a cordon as ours by its presence.
const cordonAnnotation = "liveboot/cordoned"

// Drain cordons a Node and evicts its pods, for as long as ctx allows. It
// honours disruption budgets, leaves DaemonSet and static pods, and evicts pods
// that have no controller or use emptyDir. The cordon stays if Drain fails.
func (c *Client) Drain(ctx context.Context, name string) error {
	var ready bool
	err := c.edit(ctx, name, func(node *corev1.Node) error {
		ready = summarize(node).Ready
		// An operator's cordon stays theirs, and so outlasts Uncordon.
		if !node.Spec.Unschedulable {
			node.Spec.Unschedulable = true
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, cordonAnnotation, "true")
		}
		return nil
	})
	if err != nil {
		return nodeError("cordoning", name, err)
	}

	progress := &drainProgress{ctx: ctx, log: c.log.With("node", name), left: map[string]bool{}}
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
	pods, errs := helper.GetPodsForDeletion(name)
	if len(errs) > 0 {
		return fmt.Errorf("listing the pods on Node %s: %w", name, errs[0])
	}
	for _, pod := range pods.Pods() {
		progress.left[podName(&pod)] = true
	}

	// The helper sleeps between attempts without watching ctx.
	done := make(chan error, 1)
	go func() { done <- helper.DeleteOrEvictPods(pods.Pods()) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	return fmt.Errorf("draining Node %s: %w; %s", name, err, progress.summary())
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

// drainProgress remembers what a failed drain was waiting for, which the
// helper's own error leaves out.
type drainProgress struct {
	ctx context.Context
	log *slog.Logger

	mu        sync.Mutex
	left      map[string]bool
	complaint string
}

func (p *drainProgress) note(line string) { p.log.InfoContext(p.ctx, line) }

func (p *drainProgress) complain(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.complaint = line
	p.log.WarnContext(p.ctx, line)
}

func (p *drainProgress) finished(pod *corev1.Pod, _ bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		delete(p.left, podName(pod))
	}
}

func (p *drainProgress) summary() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	text := "pods left: " + strings.Join(slices.Sorted(maps.Keys(p.left)), ", ")
	if p.complaint != "" {
		text += "; last refusal: " + p.complaint
	}
	return text
}

func podName(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

// lineWriter suits the helper, which writes one whole line at a time.
type lineWriter func(string)

func (w lineWriter) Write(p []byte) (int, error) {
	w(strings.TrimSpace(string(p)))
	return len(p), nil
}
