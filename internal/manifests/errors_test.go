package manifests

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestARefusalKeepsItsReasonsAndLosesItsValues(t *testing.T) {
	err := explain(Ref{Kind: "Job", Name: "a"}, false, apierrors.NewInvalid(schema.GroupKind{Kind: "Job"}, "a", field.ErrorList{
		field.Invalid(field.NewPath("spec", "template"), corev1.EnvVar{Value: "canary}: canary"}, "field is immutable"),
		field.Invalid(field.NewPath("spec", "host"), `canary": canary`, "must be a name"),
		field.NotSupported(field.NewPath("spec", "mode"), "canary", []string{"fast"}),
	}))
	for _, want := range []string{"spec.template: Invalid value: field is immutable", "spec.host: Invalid value: must be a name", `supported values: "fast"`} {
		if !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
