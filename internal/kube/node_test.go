package kube

import (
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// The API server gives every new Node this taint.
var notReady = spec.Taint{Key: corev1.TaintNodeNotReady, Effect: "NoSchedule"}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmp.AllowUnexported(Node{})); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func (p *controlPlane) addNode(t *testing.T, name string, ready corev1.ConditionStatus) string {
	t.Helper()
	node, err := p.api.CoreV1().Nodes().Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"theirs": "1"}},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}},
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: name}, {Type: corev1.NodeInternalIP, Address: "192.0.2.7"}},
			NodeInfo:   corev1.NodeSystemInfo{BootID: "boot", MachineID: "machine", SystemUUID: "system", KubeletVersion: "v1.36.8"},
		},
	}, metav1.CreateOptions{})
	check(t, err)
	return string(node.UID)
}

func (p *controlPlane) node(t *testing.T, name string) Node {
	t.Helper()
	node, err := p.Node(t.Context(), name)
	check(t, err)
	return node
}

// meddle changes a Node as someone else would.
func (p *controlPlane) meddle(t *testing.T, name string, change func(*corev1.Node)) {
	t.Helper()
	node, err := p.api.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
	check(t, err)
	change(node)
	_, err = p.api.CoreV1().Nodes().Update(t.Context(), node, metav1.UpdateOptions{})
	check(t, err)
}

func testNodes(t *testing.T, p *controlPlane) {
	want := Node{
		Name: "plain", UID: p.addNode(t, "plain", corev1.ConditionTrue), Ready: true,
		BootID: "boot", MachineID: "machine", SystemUUID: "system", KubeletVersion: "v1.36.8",
		Addresses: []string{"192.0.2.7"}, Labels: map[string]string{"theirs": "1"}, Taints: []spec.Taint{notReady},
	}
	same(t, p.node(t, "plain"), want)
	nodes, err := p.Nodes(t.Context())
	check(t, err)
	same(t, slices.DeleteFunc(nodes, func(n Node) bool { return n.Name != "plain" }), []Node{want})

	for range 2 {
		check(t, p.DeleteNode(t.Context(), "plain"))
	}
	_, err = p.Node(t.Context(), "plain")
	_, drainErr := p.Drain(t.Context(), "plain")
	for _, err := range []error{
		err, drainErr, p.Declare(t.Context(), spec.Member{Name: "plain"}), p.Uncordon(t.Context(), "plain"),
		p.DaemonsReady(t.Context(), "plain"), p.Returned(t.Context(), "plain"),
	} {
		if !errors.Is(err, ErrNotFound) {
			t.Errorf("got %v", err)
		}
	}
}

func testDeclare(t *testing.T, p *controlPlane) {
	p.addNode(t, "declared", corev1.ConditionTrue)
	gpu, otherGPU := spec.Taint{Key: "gpu", Value: "a", Effect: "NoSchedule"}, spec.Taint{Key: "gpu", Value: "b", Effect: "NoSchedule"}
	evict := spec.Taint{Key: "gpu", Effect: "NoExecute"}
	for _, step := range []struct {
		labels, wantLabels map[string]string
		taints             []spec.Taint
		differences        []string
	}{{
		labels: map[string]string{"zone": "a", "flag": ""}, taints: []spec.Taint{gpu, evict},
		wantLabels:  map[string]string{"theirs": "1", "zone": "a", "flag": ""},
		differences: []string{"label flag is missing", "label zone is missing", "taint gpu:NoSchedule is missing", "taint gpu:NoExecute is missing"},
	}, {
		labels: map[string]string{"zone": "b"}, taints: []spec.Taint{otherGPU},
		wantLabels: map[string]string{"theirs": "1", "zone": "b"},
		differences: []string{
			"label zone has another value", "label flag is no longer declared",
			"taint gpu:NoSchedule has another value", "taint gpu:NoExecute is no longer declared",
		},
	}, {
		wantLabels:  map[string]string{"theirs": "1"},
		differences: []string{"label zone is no longer declared", "taint gpu:NoSchedule is no longer declared"},
	}} {
		m := spec.Member{Name: "declared", Role: spec.Worker, Labels: step.labels, Taints: step.taints}
		same(t, p.node(t, m.Name).Differences(m), step.differences)
		check(t, p.Declare(t.Context(), m))
		node := p.node(t, m.Name)
		same(t, node.Labels, step.wantLabels)
		same(t, node.Taints, append([]spec.Taint{notReady}, step.taints...))
		same(t, node.Differences(m), nil)
	}
}

func testRoleLabel(t *testing.T, p *controlPlane) {
	p.addNode(t, "controller", corev1.ConditionTrue)
	for _, labels := range []map[string]string{nil, {controlPlaneLabel: ""}, nil} {
		check(t, p.Declare(t.Context(), spec.Member{Name: "controller", Role: spec.Controller, Labels: labels}))
		same(t, p.node(t, "controller").ControlPlane, true)
	}
}

func testConcurrentEdit(t *testing.T, p *controlPlane) {
	p.addNode(t, "busy", corev1.ConditionTrue)
	taint := func(node *corev1.Node, key string) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: "NoSchedule"})
	}
	first := true
	check(t, p.edit(t.Context(), "busy", func(node *corev1.Node) error {
		if first {
			first = false
			p.meddle(t, "busy", func(node *corev1.Node) { taint(node, "theirs") })
		}
		taint(node, "ours")
		return nil
	}))
	same(t, p.node(t, "busy").Taints, []spec.Taint{notReady, {Key: "theirs", Effect: "NoSchedule"}, {Key: "ours", Effect: "NoSchedule"}})
}

func testUnreadableRecord(t *testing.T, p *controlPlane) {
	p.addNode(t, "future", corev1.ConditionTrue)
	for record, want := range map[string]string{`{"format":2,"labels":{"theirs":1}}`: "upgrade the provider", "{": "damaged"} {
		p.meddle(t, "future", func(node *corev1.Node) { node.Annotations = map[string]string{declaredAnnotation: record} })
		wantError(t, p.Declare(t.Context(), spec.Member{Name: "future"}), want)
		same(t, p.node(t, "future").declared, record)
	}
}
