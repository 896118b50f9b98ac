package kube

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
)

func podsOn(ctx context.Context, api kubernetes.Interface, node string) ([]corev1.Pod, error) {
	onNode := fields.OneTermEqualSelector("spec.nodeName", node)
	list, err := api.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: onNode.String()})
	if err != nil {
		return nil, fmt.Errorf("listing the pods on Node %s: %w", node, err)
	}
	return list.Items, nil
}

func podName(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

func isTerminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func isReady(pod *corev1.Pod) bool {
	return !isTerminating(pod) && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// whyNotReady gives the kubelet's words for what a pod is waiting for.
func whyNotReady(pod *corev1.Pod) string {
	if isTerminating(pod) {
		return "it is terminating"
	}
	// The other containers wait for a failing init container, so that one comes first.
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch waiting, ended := c.State.Waiting, c.State.Terminated; {
		case c.Ready:
		case waiting != nil:
			return "container " + c.Name + " is waiting" + explain(waiting.Reason, waiting.Message)
		case ended != nil:
			return fmt.Sprintf("container %s exited with status %d%s", c.Name, ended.ExitCode, explain(ended.Reason, ""))
		default:
			return "container " + c.Name + " runs, and is not ready"
		}
	}
	return "it is " + string(pod.Status.Phase) + explain(pod.Status.Reason, pod.Status.Message)
}

// explain gives a status's reason and message in brackets, if it has either.
func explain(reason, message string) string {
	switch {
	case reason == "" && message == "":
		return ""
	case reason == "" || message == "":
		return " (" + reason + message + ")"
	}
	return " (" + reason + ": " + message + ")"
}
