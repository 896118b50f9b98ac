package manifests

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Limits on one set. Its inventory must fit in a ConfigMap.
const (
	MaxObjects = 2000
	MaxBytes   = 16 << 20
)

// A Reader gathers the objects of a set's texts. Its errors quote no value.
type Reader struct {
	// Namespace is for the objects that name none.
	Namespace string
	Objects   []Object
	// Hooks are the objects that Helm would not install either, and that are left out.
	Hooks []Ref

	size int
	seen map[Ref]bool
}

var lineNumber = regexp.MustCompile(`line \d+`)

// Read takes YAML or JSON. Only a secret text may hold a Secret's data.
func (r *Reader) Read(text string, secret bool) error {
	if r.size += len(text); r.size > MaxBytes {
		return fmt.Errorf("the manifests pass the limit of %d MiB; share them among several resources", MaxBytes>>20)
	}
	documents, err := spec.ManifestDocuments(text, MaxBytes)
	if err != nil && secret {
		return fmt.Errorf("%s is not valid YAML, or has a key twice; the parser's words are withheld, as they may quote a secret", cmp.Or(lineNumber.FindString(err.Error()), "the text"))
	}
	if err != nil {
		return err
	}
	for i, document := range documents {
		var body unstructured.Unstructured
		if json.Unmarshal(document, &body.Object) != nil {
			return fmt.Errorf("document %d is not a Kubernetes object; give the YAML itself, as file() reads it, and not a path, a URL or a bare list", i+1)
		}
		if err := r.add(&body, secret); err != nil {
			return fmt.Errorf("document %d: %w", i+1, err)
		}
	}
	return nil
}

func (r *Reader) add(body *unstructured.Unstructured, secret bool) error {
	if items, has := body.Object["items"]; has && strings.HasSuffix(body.GetKind(), "List") && body.GetName() == "" {
		if items == nil {
			return nil
		}
		return r.addItems(body, secret)
	}
	o, err := identify(body, r.Namespace)
	if err != nil {
		return err
	}
	// A hook that is left out is in state all the same.
	if o.secret = secret; o.groupKind() == "Secret" {
		if err := o.encodeData(); err != nil {
			return fmt.Errorf("%s: %w", o, err)
		}
	}
	if !isInstalled(body) {
		r.Hooks = append(r.Hooks, o.Ref)
		return nil
	}
	if r.seen[o.Ref] {
		return fmt.Errorf("%s is declared twice; keep one", o)
	}
	if r.seen == nil {
		r.seen = map[Ref]bool{}
	}
	dropServerFields(o)
	r.seen[o.Ref], r.Objects = true, append(r.Objects, o)
	return spec.CheckCount("objects or more", len(r.Objects), MaxObjects)
}

func (r *Reader) addItems(list *unstructured.Unstructured, secret bool) error {
	items, err := list.ToList()
	if err != nil {
		return errors.New("the items of a List must be objects")
	}
	for i := range items.Items {
		if err := r.add(&items.Items[i], secret); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}

func identify(body *unstructured.Unstructured, namespace string) (Object, error) {
	version, err := schema.ParseGroupVersion(body.GetAPIVersion())
	if err != nil || version.Version == "" || body.GetKind() == "" {
		return Object{}, errors.New("it needs an apiVersion and a kind, such as apps/v1 and Deployment")
	}
	ref := Ref{Group: version.Group, Kind: body.GetKind(), Namespace: cmp.Or(body.GetNamespace(), namespace), Name: body.GetName()}
	if kinds[ref.groupKind()].clusterWide {
		ref.Namespace = ""
	}
	given, _, _ := unstructured.NestedFieldNoCopy(body.Object, "metadata", "namespace")
	_, isText := given.(string)
	switch {
	case ref.Group == "kustomize.config.k8s.io":
		return Object{}, errors.New("it is for kustomize, and not for a cluster; give what kubectl kustomize prints")
	case ref.Name == "":
		return Object{}, fmt.Errorf("the %s needs a metadata.name that is text; quote one that looks like a number. generateName will not do", ref.Kind)
	case given != nil && !isText:
		return Object{}, fmt.Errorf("the metadata.namespace of %s %s is not text; quote it", ref.Kind, ref.Name)
	case len(rest.IsValidPathSegmentName(ref.Name))+len(rest.IsValidPathSegmentName(ref.Namespace)) > 0:
		return Object{}, fmt.Errorf("the name or namespace of the %s has a / or a %%, or is only dots", ref.Kind)
	case ref.groupKind() == "ConfigMap" && ref.Namespace == inventoryNamespace && strings.HasPrefix(ref.Name, inventoryPrefix):
		return Object{}, fmt.Errorf("%s has a name that is kept for inventories; choose another", ref)
	}
	return Object{Ref: ref, version: version.Version, body: body}, nil
}

// isInstalled is false for a chart's tests, and for a Job that is meant to uninstall it.
func isInstalled(body *unstructured.Unstructured) bool {
	hooks, _, _ := unstructured.NestedString(body.Object, "metadata", "annotations", "helm.sh/hook")
	return hooks == "" || strings.Contains(hooks, "install") || strings.Contains(hooks, "upgrade")
}

// encodeData moves stringData to data. The server would too, but then could not tell whose the keys are.
func (o Object) encodeData() error {
	data := map[string]string{}
	for _, field := range []string{"data", "stringData"} {
		if o.body.Object[field] == nil {
			continue
		}
		values, _, err := unstructured.NestedStringMap(o.body.Object, field)
		if err != nil {
			return fmt.Errorf("its %s must map keys to text; quote values that are empty, or look like numbers or booleans", field)
		}
		for key, value := range values {
			if field == "stringData" {
				value = base64.StdEncoding.EncodeToString([]byte(value))
			} else if _, err := base64.StdEncoding.DecodeString(value); err != nil {
				return errors.New("a value in its data is not base64; use stringData for plain text")
			}
			data[key] = value
		}
	}
	delete(o.body.Object, "data")
	delete(o.body.Object, "stringData")
	switch {
	case len(data) == 0:
		return nil
	case !o.secret:
		return errors.New("its data would be stored in plans and state; move it to secret_manifests_wo")
	}
	return unstructured.SetNestedStringMap(o.body.Object, data, "data")
}

// dropServerFields makes a manifest of what kubectl get prints.
func dropServerFields(o Object) {
	for _, field := range []string{"creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"} {
		unstructured.RemoveNestedField(o.body.Object, "metadata", field)
	}
	if o.stage() != custom {
		delete(o.body.Object, "status")
	}
	if annotations, _, _ := unstructured.NestedFieldNoCopy(o.body.Object, "metadata", "annotations"); annotations == nil {
		unstructured.RemoveNestedField(o.body.Object, "metadata", "annotations")
	}
	// Kubernetes fills in such a role's rules, and to declare them would empty it at each apply.
	if o.groupKind() == "ClusterRole.rbac.authorization.k8s.io" && o.body.Object["aggregationRule"] != nil {
		delete(o.body.Object, "rules")
	}
}
