package manifests

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Ref names an object, in whichever version of its kind.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (r Ref) String() string { return r.Kind + " " + path.Join(r.Namespace, r.Name) }

func (r Ref) groupKind() string { return strings.TrimSuffix(r.Kind+"."+r.Group, ".") }

// Object is one that is declared. If its kind is a custom one it has a namespace,
// since only the cluster knows whether it needs one.
type Object struct {
	Ref
	version string
	// secret keeps all but the Ref out of messages.
	secret bool
	body   *unstructured.Unstructured
}

// declared finds objects by the Ref that the cluster has for them.
type declared map[Ref]Object

func index(objects []Object) declared {
	d := declared{}
	for _, o := range objects {
		d[o.Ref] = o
		d[Ref{Group: o.Group, Kind: o.Kind, Name: o.Name}] = o
	}
	return d
}

func (d declared) has(r Ref) bool { return d[r].body != nil }

// A stage orders kinds so that each comes after those that it may need.
type stage int

const (
	definitions stage = iota
	namespaces
	settings
	workloads
	custom
	// A webhook that came before its server would turn that server's own objects away.
	webhooks
)

// kinds has the built-in ones that are not workloads in a namespace.
var kinds = map[string]struct {
	stage       stage
	clusterWide bool
}{
	"CustomResourceDefinition.apiextensions.k8s.io": {definitions, true},
	"Namespace": {namespaces, true},

	"ClusterRole.rbac.authorization.k8s.io":        {settings, true},
	"ClusterRoleBinding.rbac.authorization.k8s.io": {settings, true},
	"CSIDriver.storage.k8s.io":                     {settings, true},
	"IngressClass.networking.k8s.io":               {settings, true},
	"PersistentVolume":                             {settings, true},
	"PriorityClass.scheduling.k8s.io":              {settings, true},
	"RuntimeClass.node.k8s.io":                     {settings, true},
	"StorageClass.storage.k8s.io":                  {settings, true},
	"ConfigMap":                                    {settings, false},
	"LimitRange":                                   {settings, false},
	"NetworkPolicy.networking.k8s.io":              {settings, false},
	"ResourceQuota":                                {settings, false},
	"Role.rbac.authorization.k8s.io":               {settings, false},
	"RoleBinding.rbac.authorization.k8s.io":        {settings, false},
	"Secret":                                       {settings, false},
	"Service":                                      {settings, false},
	"ServiceAccount":                               {settings, false},

	"APIService.apiregistration.k8s.io":                           {workloads, true},
	"MutatingWebhookConfiguration.admissionregistration.k8s.io":   {webhooks, true},
	"ValidatingWebhookConfiguration.admissionregistration.k8s.io": {webhooks, true},
}

func (r Ref) stage() stage {
	if known, ok := kinds[r.groupKind()]; ok {
		return known.stage
	}
	if strings.Contains(r.Group, ".") && r.Group != "networking.k8s.io" {
		return custom
	}
	return workloads
}

func inOrder(objects []Object) []Object {
	return slices.SortedStableFunc(slices.Values(objects), func(a, b Object) int { return cmp.Compare(a.stage(), b.stage()) })
}

// Guarded are the kinds that take data with them when they are deleted.
var Guarded = []string{"CustomResourceDefinition", "Namespace", "PersistentVolume", "PersistentVolumeClaim"}

func (r Ref) isGuarded(allowed []string) bool {
	builtIn := r.Group == "" || r.stage() == definitions
	return builtIn && slices.Contains(Guarded, r.Kind) && !slices.Contains(allowed, r.Kind)
}

// Spared returns the objects that an edit drops, and that only their kind keeps from being deleted.
func Spared(before, after []Object, allowed []string) (spared []Ref) {
	stays := index(after)
	for _, o := range before {
		if !stays.has(o.Ref) && o.isGuarded(allowed) {
			spared = append(spared, o.Ref)
		}
	}
	return spared
}

// Doomed returns the objects of the Guarded kinds that an edit drops, and has leave to delete.
func Doomed(before, after []Object, allowed []string) []Ref {
	return slices.DeleteFunc(Spared(before, after, nil), func(r Ref) bool { return r.isGuarded(allowed) })
}
