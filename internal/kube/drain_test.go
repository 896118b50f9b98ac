package kube

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// addPod makes a running pod that uses emptyDir.
func (p *controlPlane) addPod(t *testing.T, node string, meta metav1.ObjectMeta) {
	t.Helper()
	pods := p.api.CoreV1().Pods("default")
	pod, err := pods.Create(t.Context(), &corev1.Pod{ObjectMeta: meta, Spec: podSpec(node)}, metav1.CreateOptions{})
	check(t, err)
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	_, err = pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
	check(t, err)
}

func podSpec(node string) corev1.PodSpec {
	return corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "c", Image: "none"}}, Volumes: []corev1.Volume{{Name: "scratch"}}}
}

func (p *controlPlane) evicted(t *testing.T, name string) bool {
	t.Helper()
	pod, err := p.api.CoreV1().Pods("default").Get(t.Context(), name, metav1.GetOptions{})
	check(t, err)
	return pod.DeletionTimestamp != nil
}

func (p *controlPlane) testCordon(t *testing.T) {
	p.addNode(t, "cordoned", corev1.ConditionTrue)
	expect := func(cordoned, drained bool) {
		t.Helper()
		node := p.node(t, "cordoned")
		same(t, []bool{node.Cordoned, node.Drained}, []bool{cordoned, drained})
	}
	for range 2 {
		check(t, p.Drain(t.Context(), "cordoned"))
		expect(true, true)
	}
	check(t, p.Uncordon(t.Context(), "cordoned"))
	expect(false, false)

	p.meddle(t, "cordoned", func(node *corev1.Node) { node.Spec.Unschedulable = true })
	check(t, p.Drain(t.Context(), "cordoned"))
	check(t, p.Uncordon(t.Context(), "cordoned"))
	expect(true, false)
}

func (p *controlPlane) testDrainDead(t *testing.T) {
	p.addNode(t, "dead", corev1.ConditionUnknown)
	labels := map[string]string{"app": "daemon"}
	set, err := p.api.AppsV1().DaemonSets("default").Create(t.Context(), &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: "daemon"},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec("")},
		},
	}, metav1.CreateOptions{})
	check(t, err)
	owner := metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))
	p.addPod(t, "dead", metav1.ObjectMeta{Name: "daemon", OwnerReferences: []metav1.OwnerReference{*owner}})
	p.addPod(t, "dead", metav1.ObjectMeta{Name: "bare"})
	p.addPod(t, "another", metav1.ObjectMeta{Name: "elsewhere"})

	check(t, p.Drain(t.Context(), "dead"))
	for name, want := range map[string]bool{"bare": true, "daemon": false, "elsewhere": false} {
		if got := p.evicted(t, name); got != want {
			t.Errorf("pod %s evicted: %v", name, got)
		}
	}
}

func (p *controlPlane) testDrainWaits(t *testing.T) {
	p.addNode(t, "alive", corev1.ConditionTrue)
	p.addPod(t, "alive", metav1.ObjectMeta{Name: "slow"})
	done := make(chan error, 1)
	go func() { done <- p.Drain(t.Context(), "alive") }()
	eventually(t, func() error {
		if !p.evicted(t, "slow") {
			return errors.New("the pod was not evicted")
		}
		return nil
	})
	select {
	case err := <-done:
		t.Fatalf("the drain ended before the pod did: %v", err)
	default:
	}
	check(t, p.api.CoreV1().Pods("default").Delete(t.Context(), "slow", *metav1.NewDeleteOptions(0)))
	check(t, <-done)
}

func (p *controlPlane) testDrainBudget(t *testing.T) {
	p.addNode(t, "guarded", corev1.ConditionTrue)
	labels := map[string]string{"app": "db"}
	p.addPod(t, "guarded", metav1.ObjectMeta{Name: "db", Labels: labels})
	budgets := p.api.PolicyV1().PodDisruptionBudgets("default")
	budget, err := budgets.Create(t.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: "db"},
		Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: labels}},
	}, metav1.CreateOptions{})
	check(t, err)
	budget.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation, CurrentHealthy: 1, DesiredHealthy: 1, ExpectedPods: 1}
	_, err = budgets.UpdateStatus(t.Context(), budget, metav1.UpdateOptions{})
	check(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	client := *p.Client
	client.log = slog.New(slog.NewTextHandler(lineWriter(func(line string) {
		if strings.Contains(line, "will retry") {
			cancel()
		}
	}), nil))
	err = client.Drain(ctx, "guarded")
	wantError(t, err, "pods left: default/db", "disruption budget")
	same(t, errors.Is(err, context.Canceled), true)
	same(t, p.evicted(t, "db"), false)
}
