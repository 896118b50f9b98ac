package kube

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
)

// describeBudgets has a line for each disruption budget that covers one of the pods.
func describeBudgets(ctx context.Context, api kubernetes.Interface, pods []corev1.Pod) []string {
	budgets, err := api.PolicyV1().PodDisruptionBudgets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return []string{"the disruption budgets could not be read: " + err.Error()}
	}
	var lines []string
	for _, budget := range budgets.Items {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err == nil && slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
			return pod.Namespace == budget.Namespace && selector.Matches(labels.Set(pod.Labels))
		}) {
			status, noun := budget.Status, "disruptions"
			if status.DisruptionsAllowed == 1 {
				noun = "disruption"
			}
			lines = append(lines, fmt.Sprintf("PodDisruptionBudget %s/%s allows %d %s (healthy pods: %d, needed: %d)",
				budget.Namespace, budget.Name, status.DisruptionsAllowed, noun, status.CurrentHealthy, status.DesiredHealthy))
		}
	}
	return lines
}
