package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/jsonpath"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// findingsShown keeps an error short where hundreds of volumes are rebuilding.
const findingsShown = 5

// Check returns nil if a health check holds now, and otherwise says what it found.
// One that names no object holds where there are none.
func (c *Client) Check(ctx context.Context, h spec.HealthCheck) error {
	objects, err := c.objectsOf(ctx, h)
	if err != nil {
		return fmt.Errorf("cannot check %s: %w", h, err)
	}
	var findings []string
	for _, object := range objects {
		if finding := examine(&object, h); finding != "" {
			findings = append(findings, h.Kind+" "+path.Join(object.GetNamespace(), object.GetName())+" "+finding)
		}
	}
	if more := len(findings) - findingsShown; more > 0 {
		findings = append(findings[:findingsShown], fmt.Sprintf("and %d more", more))
	}
	if len(findings) > 0 {
		return errors.New(strings.Join(findings, "; "))
	}
	return nil
}

func (c *Client) objectsOf(ctx context.Context, h spec.HealthCheck) ([]unstructured.Unstructured, error) {
	resource, namespaced, err := c.resourceOf(ctx, h.APIVersion, h.Kind)
	switch {
	case err != nil:
		return nil, err
	case namespaced && h.Name != "" && h.Namespace == "":
		return nil, fmt.Errorf("each %s is in a namespace, and the check names none", h.Kind)
	case !namespaced && h.Namespace != "":
		return nil, fmt.Errorf("no %s is in a namespace, and the check names one", h.Kind)
	}
	if h.Name != "" {
		object, err := resource.Namespace(h.Namespace).Get(ctx, h.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return []unstructured.Unstructured{*object}, nil
	}
	list, err := resource.Namespace(h.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// resourceOf asks each time, as a kind may be installed during a run. It asks
// about one group only, as another's server may be down with its node.
func (c *Client) resourceOf(ctx context.Context, apiVersion, kind string) (_ dynamic.NamespaceableResourceInterface, namespaced bool, _ error) {
	version, err := schema.ParseGroupVersion(apiVersion)
	if err != nil || version.Version == "" {
		return nil, false, fmt.Errorf("%q is not an API version, like v1 or apps/v1", apiVersion)
	}
	root := "/apis"
	if version.Group == "" {
		root = "/api"
	}
	// The discovery client's own method takes no context.
	var served metav1.APIResourceList
	err = c.api.Discovery().RESTClient().Get().AbsPath(root, version.String()).Do(ctx).Into(&served)
	if apierrors.IsNotFound(err) {
		return nil, false, fmt.Errorf("the cluster does not serve %s", apiVersion)
	}
	if err != nil {
		return nil, false, fmt.Errorf("asking for the kinds of %s: %w", apiVersion, err)
	}
	for _, r := range served.APIResources {
		// A subresource, such as pods/status, has its parent's kind.
		if r.Kind == kind && !strings.Contains(r.Name, "/") {
			return c.objects.Resource(version.WithResource(r.Name)), r.Namespaced, nil
		}
	}
	return nil, false, fmt.Errorf("%s has no kind %s", apiVersion, kind)
}

// examine says what is wrong with an object, or nothing.
func examine(object *unstructured.Unstructured, h spec.HealthCheck) string {
	if h.Condition != "" {
		return examineCondition(object, h.Condition)
	}
	return examineField(object, h.Field, h.Values)
}

func examineCondition(object *unstructured.Unstructured, wanted string) string {
	// Kinds agree on these fields' names, but not on their types, so one of
	// another type counts as absent.
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for _, item := range conditions {
		condition, _ := item.(map[string]any)
		text := func(field string) string {
			value, _ := condition[field].(string)
			return value
		}
		if text("type") != wanted {
			continue
		}
		if status := text("status"); status != string(metav1.ConditionTrue) {
			return fmt.Sprintf("has the condition %s = %s%s, not True", wanted, status, explain(text("reason"), text("message")))
		}
		ofCondition, _, _ := unstructured.NestedInt64(condition, "observedGeneration")
		ofStatus, _, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration")
		if observed := cmp.Or(ofCondition, ofStatus); observed != 0 && observed < object.GetGeneration() {
			return fmt.Sprintf("is at generation %d, and its condition %s is from generation %d", object.GetGeneration(), wanted, observed)
		}
		return ""
	}
	return "has no condition " + wanted
}

func examineField(object *unstructured.Unstructured, field string, values []string) string {
	name := strings.TrimSuffix(strings.TrimPrefix(field, "{"), "}")
	// A template that has a range can be run only once.
	template := jsonpath.New("field")
	if err := template.Parse(field); err != nil {
		return fmt.Sprintf("cannot be checked, as %s is not a JSONPath: %v", field, err)
	}
	var text strings.Builder
	err := template.Execute(&text, object.Object)
	wanted := strings.Join(values, " or ")
	switch {
	case err == nil && slices.Contains(values, text.String()):
		return ""
	case object.GroupVersionKind().GroupKind() == schema.GroupKind{Kind: "Secret"}:
		// The template's errors may quote the object too.
		return fmt.Sprintf("does not have the wanted %s", name)
	case err != nil:
		return fmt.Sprintf("has no %s: %v", name, err)
	case text.Len() == 0:
		return fmt.Sprintf("has nothing at %s, not %s", name, wanted)
	}
	return fmt.Sprintf("has %s = %s, not %s", name, text.String(), wanted)
}
