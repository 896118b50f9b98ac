package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	declaredAnnotation = "liveboot/declared"
	declaredFormat     = 1
)

// declared records which labels and taints are ours to prune. It lives on the
// Node, so that it changes in the same write as they do.
type declared struct {
	Format int      `json:"format"`
	Labels []string `json:"labels,omitempty"`
	// Taints are in the form key:effect, which is what identifies one.
	Taints []string `json:"taints,omitempty"`
}

func taintID(t spec.Taint) string { return t.Key + ":" + t.Effect }

// edits take a Node to what is declared.
type edits struct {
	setLabels  map[string]string
	dropLabels []string
	setTaints  []spec.Taint
	dropTaints []string
	record     declared
}

func (n Node) editsFor(m spec.Member) (edits, error) {
	earlier, err := readRecord[declared](declaredAnnotation, n.declared, declaredFormat)
	if err != nil {
		return edits{}, err
	}
	e := edits{
		setLabels: map[string]string{},
		record:    declared{Format: declaredFormat, Labels: slices.Sorted(maps.Keys(m.Labels))},
	}

	labels := map[string]string{}
	if m.Role == spec.Controller {
		// kubeadm sets this only once, and a kubelet that registers anew may not.
		labels[controlPlaneLabel] = n.Labels[controlPlaneLabel]
	}
	maps.Copy(labels, m.Labels)
	for key, want := range labels {
		if got, ok := n.Labels[key]; !ok || got != want {
			e.setLabels[key] = want
		}
	}
	for _, key := range earlier.Labels {
		_, present := n.Labels[key]
		if _, wanted := labels[key]; present && !wanted {
			e.dropLabels = append(e.dropLabels, key)
		}
	}

	for _, t := range m.Taints {
		e.record.Taints = append(e.record.Taints, taintID(t))
		if !slices.Contains(n.Taints, t) {
			e.setTaints = append(e.setTaints, t)
		}
	}
	slices.Sort(e.record.Taints)
	for _, t := range n.Taints {
		if id := taintID(t); slices.Contains(earlier.Taints, id) && !slices.Contains(e.record.Taints, id) {
			e.dropTaints = append(e.dropTaints, id)
		}
	}
	return e, nil
}

// Differences describes the labels and taints that Declare would change.
func (n Node) Differences(m spec.Member) []string {
	e, err := n.editsFor(m)
	if err != nil {
		return []string{err.Error()}
	}
	var found []string
	for _, key := range slices.Sorted(maps.Keys(e.setLabels)) {
		// A value may be sensitive.
		if _, ok := n.Labels[key]; ok {
			found = append(found, fmt.Sprintf("label %s has another value", key))
		} else {
			found = append(found, fmt.Sprintf("label %s is missing", key))
		}
	}
	for _, key := range e.dropLabels {
		found = append(found, fmt.Sprintf("label %s is no longer declared", key))
	}
	for _, want := range e.setTaints {
		if slices.ContainsFunc(n.Taints, func(t spec.Taint) bool { return taintID(t) == taintID(want) }) {
			found = append(found, fmt.Sprintf("taint %s has another value", taintID(want)))
		} else {
			found = append(found, fmt.Sprintf("taint %s is missing", taintID(want)))
		}
	}
	for _, id := range e.dropTaints {
		found = append(found, fmt.Sprintf("taint %s is no longer declared", id))
	}
	return found
}

// Declare sets the member's labels and taints, removes those that an earlier
// Declare set, and leaves everyone else's alone.
func (c *Client) Declare(ctx context.Context, m spec.Member) error {
	err := c.edit(ctx, m.Name, func(node *corev1.Node) error {
		e, err := summarize(node).editsFor(m)
		if err != nil {
			return err
		}
		return e.apply(node)
	})
	return nodeError("setting the labels and taints of", m.Name, err)
}

func (e edits) apply(node *corev1.Node) error {
	record, err := json.Marshal(e.record)
	if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, declaredAnnotation, string(record))

	for key, value := range e.setLabels {
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
	}
	for _, key := range e.dropLabels {
		delete(node.Labels, key)
	}

	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return slices.Contains(e.dropTaints, taintID(spec.Taint{Key: t.Key, Effect: string(t.Effect)}))
	})
	for _, t := range e.setTaints {
		want := corev1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)}
		node.Spec.Taints = append(slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return want.MatchTaint(&t) }), want)
	}
	return nil
}
