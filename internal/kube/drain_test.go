package kube

import (
	"context"
	"errors"
	"log/slog"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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

func (p *controlPlane) setPodStatus(t *testing.T, name string, status corev1.PodStatus) {
	t.Helper()
	pods := p.api.CoreV1().Pods("default")
	pod, err := pods.Get(t.Context(), name, metav1.GetOptions{})
	check(t, err)
	pod.Status = status
	_, err = pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
	check(t, err)
}

// addDaemon makes a DaemonSet and its pod on one Node, both of one name.
func (p *controlPlane) addDaemon(t *testing.T, node, name string) {
	t.Helper()
	labels := map[string]string{"app": name}
	set, err := p.api.AppsV1().DaemonSets("default").Create(t.Context(), &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec("")},
		},
	}, metav1.CreateOptions{})
	check(t, err)
	p.addPod(t, node, ownedBy(name, "DaemonSet", set.UID))
}

func ownedBy(name, kind string, uid types.UID) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: name, UID: uid, Controller: new(true)}}}
}

// addBudget makes a budget that allows no disruption of the pods of one app.
func (p *controlPlane) addBudget(t *testing.T, namespace, name, app string) {
	t.Helper()
	budgets := p.api.PolicyV1().PodDisruptionBudgets(namespace)
	budget, err := budgets.Create(t.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}},
	}, metav1.CreateOptions{})
	check(t, err)
	budget.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation, CurrentHealthy: 1, DesiredHealthy: 1, ExpectedPods: 1}
	_, err = budgets.UpdateStatus(t.Context(), budget, metav1.UpdateOptions{})
	check(t, err)
}

func (p *controlPlane) drain(t *testing.T, name string) (unmanaged []string) {
	t.Helper()
	unmanaged, err := p.Drain(t.Context(), name)
	check(t, err)
	return unmanaged
}

func (p *controlPlane) evicted(t *testing.T, name string) bool {
	t.Helper()
	pod, err := p.api.CoreV1().Pods("default").Get(t.Context(), name, metav1.GetOptions{})
	check(t, err)
	return pod.DeletionTimestamp != nil
}

func testCordon(t *testing.T, p *controlPlane) {
	p.addNode(t, "cordoned", corev1.ConditionTrue)
	expect := func(cordoned, drained bool) {
		t.Helper()
		node := p.node(t, "cordoned")
		same(t, []bool{node.Cordoned, node.Drained}, []bool{cordoned, drained})
	}
	for range 2 {
		p.drain(t, "cordoned")
		expect(true, true)
	}
	check(t, p.Uncordon(t.Context(), "cordoned"))
	expect(false, false)

	p.meddle(t, "cordoned", func(node *corev1.Node) { node.Spec.Unschedulable = true })
	p.drain(t, "cordoned")
	check(t, p.Uncordon(t.Context(), "cordoned"))
	expect(true, false)
}

func testDrainDead(t *testing.T, p *controlPlane) {
	p.addNode(t, "dead", corev1.ConditionUnknown)
	p.addDaemon(t, "dead", "daemon")
	p.addPod(t, "dead", ownedBy("orphan", "DaemonSet", "gone"))
	p.addPod(t, "dead", ownedBy("replica", "ReplicaSet", "some"))
	p.addPod(t, "dead", metav1.ObjectMeta{Name: "ended"})
	p.setPodStatus(t, "ended", corev1.PodStatus{Phase: corev1.PodSucceeded})
	p.addPod(t, "dead", metav1.ObjectMeta{Name: "leaving"})
	check(t, p.api.CoreV1().Pods("default").Delete(t.Context(), "leaving", metav1.DeleteOptions{}))
	p.addPod(t, "dead", metav1.ObjectMeta{Name: "bare"})
	p.addPod(t, "another", metav1.ObjectMeta{Name: "elsewhere"})

	same(t, p.drain(t, "dead"), []string{"default/bare", "default/orphan"})
	for name, want := range map[string]bool{"bare": true, "replica": true, "daemon": false, "elsewhere": false} {
		if got := p.evicted(t, name); got != want {
			t.Errorf("pod %s evicted: %v", name, got)
		}
	}
}

func testDrainWaits(t *testing.T, p *controlPlane) {
	p.addNode(t, "alive", corev1.ConditionTrue)
	p.addPod(t, "alive", metav1.ObjectMeta{Name: "slow"})
	done := make(chan error, 1)
	go func() {
		_, err := p.Drain(t.Context(), "alive")
		done <- err
	}()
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

func testDrainBudget(t *testing.T, p *controlPlane) {
	p.addNode(t, "guarded", corev1.ConditionTrue)
	p.addPod(t, "guarded", metav1.ObjectMeta{Name: "db", Labels: map[string]string{"app": "db"}})
	p.addPod(t, "guarded", metav1.ObjectMeta{Name: "debug"})
	p.addBudget(t, "default", "quorum", "db")
	p.addBudget(t, "default", "other-app", "web")
	p.addBudget(t, "kube-system", "other-namespace", "db")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	refused := make(chan struct{})
	noteRefusal := sync.OnceFunc(func() { close(refused) })
	client := *p.Client
	client.log = slog.New(slog.NewTextHandler(lineWriter(func(line string) {
		if strings.Contains(line, "will retry") {
			noteRefusal()
		}
	}), nil))
	var unmanaged []string
	done := make(chan error, 1)
	go func() {
		var err error
		unmanaged, err = client.Drain(ctx, "guarded")
		done <- err
	}()
	<-refused
	eventually(t, func() error {
		if !p.evicted(t, "debug") {
			return errors.New("the pod without a budget was not evicted")
		}
		return nil
	})
	cancel()

	err := <-done
	wantError(t, err, "pods left: default/db, default/debug (terminating)", "PodDisruptionBudget default/quorum allows 0 disruptions", "last refusal")
	same(t, strings.Contains(err.Error(), "other-"), false)
	same(t, errors.Is(err, context.Canceled), true)
	same(t, unmanaged, []string{"default/debug"})
	same(t, p.evicted(t, "db"), false)

	// A goroutine of the helper's that sleeps between attempts would show here.
	var stacks strings.Builder
	check(t, pprof.Lookup("goroutine").WriteTo(&stacks, 2))
	for stack := range strings.SplitSeq(stacks.String(), "\n\n") {
		if strings.Contains(stack, "time.Sleep") && strings.Contains(stack, "kubectl/pkg/drain") {
			t.Errorf("an eviction outlived the drain:\n%s", stack)
		}
	}
}

// The API server refuses for good to evict such a pod, and names neither budget.
func testDrainTwoBudgets(t *testing.T, p *controlPlane) {
	p.addNode(t, "twice", corev1.ConditionTrue)
	p.addPod(t, "twice", metav1.ObjectMeta{Name: "queue", Labels: map[string]string{"app": "queue"}})
	p.addBudget(t, "default", "first", "queue")
	p.addBudget(t, "default", "second", "queue")
	unmanaged, err := p.Drain(t.Context(), "twice")
	wantError(t, err, "more than one", "PodDisruptionBudget default/first", "PodDisruptionBudget default/second")
	same(t, unmanaged, nil)
}
