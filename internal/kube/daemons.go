package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// DaemonsReady returns nil if each DaemonSet that had a Ready pod on the Node
// when it was drained has one again, or wants none there any more. It learns of
// a reboot from the Node, so wait for that to show the new BootID first.
func (c *Client) DaemonsReady(ctx context.Context, name string) error {
	node, err := c.api.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nodeError("reading", name, err)
	}
	record, err := awaitedOf(node)
	if err != nil || len(record.DaemonSets) == 0 {
		return nodeError("reading", name, err)
	}
	pods, err := podsOn(ctx, c.api, name)
	if err != nil {
		return err
	}

	var missing []string
	for _, id := range record.DaemonSets {
		own := slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return daemonSetOf(&pod) != id })
		if slices.ContainsFunc(own, func(pod corev1.Pod) bool { return isReady(&pod) && !record.isLeftOver(&pod, node) }) {
			continue
		}
		namespace, setName, _ := strings.Cut(id, "/")
		set, err := c.api.AppsV1().DaemonSets(namespace).Get(ctx, setName, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
		case err != nil:
			return fmt.Errorf("reading DaemonSet %s: %w", id, err)
		case !wantsPodOn(set, node, len(own) > 0):
		case len(own) == 0:
			missing = append(missing, "DaemonSet "+id+" has no pod there")
		default:
			for _, pod := range own {
				why := "its status is from before the reboot"
				if !isReady(&pod) {
					why = whyNotReady(&pod)
				}
				missing = append(missing, fmt.Sprintf("pod %s of DaemonSet %s is not Ready: %s", podName(&pod), setName, why))
			}
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("not all that ran on Node %s before its drain is back: %s", name, strings.Join(missing, "; "))
	}
	return nil
}

// wantsPodOn follows the DaemonSet controller, which leaves a pod where a
// NoSchedule taint would let it make none.
func wantsPodOn(set *appsv1.DaemonSet, node *corev1.Node, hasPod bool) bool {
	pod := &corev1.Pod{Spec: set.Spec.Template.Spec}
	if set.DeletionTimestamp != nil || pod.Spec.NodeName != "" && pod.Spec.NodeName != node.Name {
		return false
	}
	// To the controller too, an affinity that cannot be parsed matches nothing.
	if fits, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); !fits {
		return false
	}
	_, repelled := scheduling.FindMatchingUntoleratedTaint(node.Spec.Taints, pod.Spec.Tolerations, func(t *corev1.Taint) bool {
		// These tell of a passing state, such as that of a Node that is not yet back.
		if strings.HasPrefix(t.Key, "node.kubernetes.io/") {
			return false
		}
		return t.Effect == corev1.TaintEffectNoExecute || t.Effect == corev1.TaintEffectNoSchedule && !hasPod
	})
	return !repelled
}
