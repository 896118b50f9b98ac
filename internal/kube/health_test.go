package kube

import (
	"fmt"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func (p *controlPlane) finds(t *testing.T, h spec.HealthCheck, want string) {
	t.Helper()
	var got string
	if err := p.Check(t.Context(), h); err != nil {
		got = err.Error()
	}
	same(t, got, want)
}

func (p *controlPlane) applyObject(t *testing.T, manifest string) {
	t.Helper()
	var object unstructured.Unstructured
	check(t, yaml.Unmarshal([]byte(manifest), &object))
	resource, _, err := p.resourceOf(t.Context(), object.GetAPIVersion(), object.GetKind())
	check(t, err)
	_, err = resource.Namespace(object.GetNamespace()).Patch(t.Context(), object.GetName(), types.ApplyPatchType, []byte(manifest), metav1.PatchOptions{FieldManager: "test"})
	check(t, err)
}

func testCheckBuiltIn(t *testing.T, p *controlPlane) {
	p.addNode(t, "well", corev1.ConditionTrue)
	p.addNode(t, "unwell", corev1.ConditionFalse)
	p.applyObject(t, `{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: key}, stringData: {key: hidden}}`)
	for _, c := range []struct {
		check spec.HealthCheck
		want  string
	}{
		{spec.HealthCheck{APIVersion: "v1", Kind: "Node", Name: "well", Condition: "Ready"}, ""},
		{spec.HealthCheck{APIVersion: "v1", Kind: "Node", Name: "unwell", Condition: "Ready"}, "Node unwell has the condition Ready = False, not True"},
		{spec.HealthCheck{APIVersion: "v1", Kind: "Node", Name: "well", Condition: "Happy"}, "Node well has no condition Happy"},
		{spec.HealthCheck{APIVersion: "v1", Kind: "Node", Name: "absent", Condition: "Ready"}, `cannot check Node absent: nodes "absent" not found`},
		{spec.HealthCheck{APIVersion: "v1", Kind: "Node", Namespace: "a", Condition: "Ready"}, "cannot check every Node in a: no Node is in a namespace, and the check names one"},
		{spec.HealthCheck{APIVersion: "apps/v1", Kind: "Deployment", Name: "a", Condition: "Available"}, "cannot check Deployment a: each Deployment is in a namespace, and the check names none"},
		{spec.HealthCheck{APIVersion: "apps/v1", Kind: "Scale", Condition: "Ready"}, "cannot check every Scale: apps/v1 has no kind Scale"},
		{spec.HealthCheck{APIVersion: "apps/", Kind: "Deployment", Condition: "Ready"}, `cannot check every Deployment: "apps/" is not an API version, like v1 or apps/v1`},
		{spec.HealthCheck{APIVersion: "v1", Kind: "Secret", Namespace: "default", Field: "{.data.key}", Values: []string{"a"}}, "Secret default/key does not have the wanted .data.key"},
	} {
		p.finds(t, c.check, c.want)
	}
}

func testCheckCustom(t *testing.T, p *controlPlane) {
	every := spec.HealthCheck{APIVersion: "example.com/v1", Kind: "Store", Field: "{.status.health}", Values: []string{"OK", "IDLE"}}
	p.finds(t, every, "cannot check every Store: the cluster does not serve example.com/v1")
	definition, err := os.ReadFile("testdata/crd.yaml")
	check(t, err)
	p.applyObject(t, string(definition))
	eventually(t, func() error { return p.Check(t.Context(), every) })

	// The kind has no status subresource, so each write is a new generation.
	put := func(namespace, name, status string) {
		t.Helper()
		p.applyObject(t, fmt.Sprintf("{apiVersion: example.com/v1, kind: Store, metadata: {namespace: %s, name: %s}, status: {%s}}", namespace, name, status))
	}
	put("default", "main", "health: IDLE, copies: [{name: a, count: 3}]")
	put("kube-system", "spare", "health: WARN")
	p.finds(t, every, "Store kube-system/spare has .status.health = WARN, not OK or IDLE")
	one := every
	one.Namespace = "default"
	p.finds(t, one, "")

	one.Name, one.Values = "main", []string{"3"}
	for field, want := range map[string]string{
		`{.status.copies[?(@.name=="a")].count}`: "",
		`{.status.copies[?(@.name=="b")].count}`: `Store default/main has nothing at .status.copies[?(@.name=="b")].count, not 3`,
		"{.status.size}":                         "Store default/main has no .status.size: size is not found",
		"{.status":                               "Store default/main cannot be checked, as {.status is not a JSONPath: unclosed action",
	} {
		one.Field = field
		p.finds(t, one, want)
	}

	one.Field, one.Values, one.Condition = "", nil, "Ready"
	for _, c := range []struct{ status, want string }{
		{`observedGeneration: 1, conditions: [{type: Ready, status: "True"}]`, "Store default/main is at generation 2, and its condition Ready is from generation 1"},
		{`observedGeneration: 3, conditions: [{type: Ready, status: "True", observedGeneration: 2}]`, "Store default/main is at generation 3, and its condition Ready is from generation 2"},
		{`conditions: [{type: Ready, status: "True", observedGeneration: 4}]`, ""},
		{`observedGeneration: a-hash, conditions: [odd, {type: Ready, status: "True"}]`, ""},
		{`conditions: [{type: Ready, status: "False", reason: Rebuilding, message: 2 of 3}]`, "Store default/main has the condition Ready = False (Rebuilding: 2 of 3), not True"},
	} {
		put("default", "main", c.status)
		p.finds(t, one, c.want)
	}

	for i := range findingsShown {
		put("default", fmt.Sprint("more-", i), "health: WARN")
	}
	wantError(t, p.Check(t.Context(), every), "default/more-0", "; and 2 more")
}
