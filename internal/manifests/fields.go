package manifests

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"

	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

const (
	// manager is our name in managed fields.
	manager = "liveboot-manifests"
	// originKey says who made an object, to a set that takes it up after another has let it go.
	originKey = "liveboot/origin"
	created   = "created"
	found     = "found"
)

// ownedFields is a digest of which fields we manage, or empty if there are none.
// Whoever changes or removes one takes it from us. So this shows an edit even
// of a Secret, with nothing stored that depends on its values.
func ownedFields(live *unstructured.Unstructured) string {
	for _, fields := range live.GetManagedFields() {
		if fields.Manager == manager && fields.Operation == metav1.ManagedFieldsOperationApply && fields.FieldsV1 != nil {
			sum := sha256.Sum256(fields.FieldsV1.Raw)
			return hex.EncodeToString(sum[:8])
		}
	}
	return ""
}

func isOurMaking(live *unstructured.Unstructured) bool {
	return live.GetAnnotations()[originKey] == created && ownedFields(live) != ""
}

func (s sighting) isIntact() bool {
	return s.live != nil && s.live.GetUID() == s.UID && ownedFields(s.live) == s.Fields
}

// send applies an object, and takes its fields from whoever has them.
func (s sighting) send(ctx context.Context, o Object, dryRun ...string) (*unstructured.Unstructured, error) {
	body, origin := o.body.DeepCopy(), created
	if s.Found {
		origin = found
	}
	body.SetNamespace(s.Namespace)
	if unstructured.SetNestedField(body.Object, origin, "metadata", "annotations", originKey) != nil {
		return nil, wait.Final(errors.New("its metadata.annotations is not a mapping"))
	}
	encoded, err := body.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return s.place.Patch(ctx, s.Name, types.ApplyPatchType, encoded,
		metav1.PatchOptions{FieldManager: manager, Force: new(true), FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun})
}

// takeHandEdits makes ours what kubectl has set, so that the next apply removes it.
func (s sighting) takeHandEdits(ctx context.Context) (took bool) {
	editors := sets.New[string]()
	for _, fields := range s.live.GetManagedFields() {
		if strings.HasPrefix(fields.Manager, "kubectl") {
			editors.Insert(fields.Manager)
		}
	}
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(s.live, editors, manager)
	if err != nil || patch == nil {
		return false
	}
	_, err = s.place.Patch(ctx, s.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: manager})
	return err == nil
}
