package kube

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func readyAs(container string) corev1.PodStatus {
	return corev1.PodStatus{
		Phase:             corev1.PodRunning,
		Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		ContainerStatuses: []corev1.ContainerStatus{{Name: "c", Ready: true, ContainerID: "containerd://" + container}},
	}
}

var crashing = corev1.PodStatus{
	Phase:             corev1.PodRunning,
	ContainerStatuses: []corev1.ContainerStatus{{Name: "c", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}}},
}

func (p *controlPlane) reboot(t *testing.T, name string) {
	t.Helper()
	node, err := p.api.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
	check(t, err)
	node.Status.NodeInfo.BootID += " again"
	_, err = p.api.CoreV1().Nodes().UpdateStatus(t.Context(), node, metav1.UpdateOptions{})
	check(t, err)
}

func testReturning(t *testing.T, p *controlPlane) {
	p.addNode(t, "away", corev1.ConditionTrue)
	check(t, p.DaemonsReady(t.Context(), "away"))
	for _, cordonedByOperator := range []bool{false, true} {
		p.meddle(t, "away", func(node *corev1.Node) { node.Spec.Unschedulable = cordonedByOperator })
		p.drain(t, "away")
		check(t, p.Uncordon(t.Context(), "away"))
		same(t, p.node(t, "away").Returning, true)
		check(t, p.DaemonsReady(t.Context(), "away"))
		for range 2 {
			check(t, p.Returned(t.Context(), "away"))
			same(t, p.node(t, "away").Returning, false)
		}
	}

	for record, want := range map[string]string{`{"format":2,"boots":1}`: "upgrade the provider", "{": "damaged"} {
		p.meddle(t, "away", func(node *corev1.Node) { node.Annotations = map[string]string{awaitedAnnotation: record} })
		wantError(t, p.DaemonsReady(t.Context(), "away"), want)
		_, err := p.Drain(t.Context(), "away")
		wantError(t, err, want)
	}
}

func testDaemonsAfterReboot(t *testing.T, p *controlPlane) {
	const node, leftOver = "rebooted", "pod default/cni of DaemonSet cni is not Ready: its status is from before the reboot"
	p.addNode(t, node, corev1.ConditionTrue)
	p.addDaemon(t, node, "cni")
	p.setPodStatus(t, "cni", readyAs("first"))
	p.addDaemon(t, node, "broken")
	p.setPodStatus(t, "broken", crashing)

	// An upgrade in place drains the Node, and leaves the containers running.
	p.drain(t, node)
	check(t, p.DaemonsReady(t.Context(), node))

	p.reboot(t, node)
	wantError(t, p.DaemonsReady(t.Context(), node), leftOver)
	p.drain(t, node)
	wantError(t, p.DaemonsReady(t.Context(), node), leftOver)

	p.setPodStatus(t, "cni", crashing)
	p.drain(t, node)
	wantError(t, p.DaemonsReady(t.Context(), node), "default/cni", "container c is waiting (CrashLoopBackOff)")
	p.setPodStatus(t, "cni", readyAs("second"))
	check(t, p.DaemonsReady(t.Context(), node))

	// It is rebooted once more before anyone has seen it return.
	p.drain(t, node)
	p.reboot(t, node)
	wantError(t, p.DaemonsReady(t.Context(), node), leftOver)

	p.setPodStatus(t, "cni", readyAs("third"))
	check(t, p.api.CoreV1().Pods("default").Delete(t.Context(), "cni", metav1.DeleteOptions{}))
	wantError(t, p.DaemonsReady(t.Context(), node), "it is terminating")
	check(t, p.api.CoreV1().Pods("default").Delete(t.Context(), "cni", *metav1.NewDeleteOptions(0)))
	wantError(t, p.DaemonsReady(t.Context(), node), "DaemonSet default/cni has no pod there")
}

func testDaemonsUnwanted(t *testing.T, p *controlPlane) {
	const node = "changed"
	names := []string{"deleted", "moved", "repelled", "staying", "tolerant"}
	p.addNode(t, node, corev1.ConditionTrue)
	for _, name := range names {
		p.addDaemon(t, node, name)
	}
	p.drain(t, node)
	for _, name := range names {
		p.setPodStatus(t, name, crashing)
	}
	awaits := func(want ...string) {
		t.Helper()
		var got []string
		err := p.DaemonsReady(t.Context(), node)
		for _, name := range names {
			if err != nil && strings.Contains(err.Error(), "default/"+name) {
				got = append(got, name)
			}
		}
		same(t, got, want)
	}
	sets := p.api.AppsV1().DaemonSets("default")
	edit := func(name string, change func(*appsv1.DaemonSet)) {
		t.Helper()
		set, err := sets.Get(t.Context(), name, metav1.GetOptions{})
		check(t, err)
		change(set)
		_, err = sets.Update(t.Context(), set, metav1.UpdateOptions{})
		check(t, err)
	}
	taint := func(effect corev1.TaintEffect) {
		t.Helper()
		p.meddle(t, node, func(n *corev1.Node) { n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: "gpu", Effect: effect}) })
	}

	// The Node has the taint of one that is not ready, which excuses no daemon.
	for _, name := range []string{"repelled", "tolerant"} {
		check(t, p.api.CoreV1().Pods("default").Delete(t.Context(), name, *metav1.NewDeleteOptions(0)))
	}
	awaits(names...)

	check(t, sets.Delete(t.Context(), "deleted", metav1.DeleteOptions{}))
	edit("moved", func(set *appsv1.DaemonSet) { set.Spec.Template.Spec.NodeSelector = map[string]string{"theirs": "2"} })
	edit("tolerant", func(set *appsv1.DaemonSet) {
		set.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Key: "gpu", Operator: corev1.TolerationOpExists}}
	})
	awaits("repelled", "staying", "tolerant")
	taint(corev1.TaintEffectNoSchedule)
	awaits("staying", "tolerant")
	taint(corev1.TaintEffectNoExecute)
	awaits("tolerant")
}
