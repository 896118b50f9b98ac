package manifests

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

// finalizerTime is how long an operator gets to clean up after its objects, before it may be deleted itself.
const finalizerTime = 30 * time.Second

func (r *run) prune(ctx context.Context, s *server) error {
	b, err := r.open(ctx, s)
	if err != nil {
		return err
	}
	if err := r.deleteDropped(ctx, s, b); err != nil {
		return err
	}
	return s.save(ctx, b.own)
}

func (r *run) remove(ctx context.Context, s *server) error {
	b, err := s.openBooks(ctx, r.Set)
	// Under create_before_destroy, the successor has the objects by now.
	if err != nil || b.own.Generation != r.Generation {
		return err
	}
	if !r.KeepOnDestroy {
		// If this is cut short, a refresh must not find all to be well.
		if b.own.Edition = ""; b.own.stored != nil {
			_ = s.save(ctx, b.own) // a full etcd takes no writes, but does delete
		}
		if err := r.deleteDropped(ctx, s, b); err != nil {
			return err
		}
	}
	return s.discard(ctx, append(b.former, b.own)...)
}

// deleteDropped goes through the stages backwards, and takes what it has dealt with out of the inventory.
func (r *run) deleteDropped(ctx context.Context, s *server, b books) error {
	declared := index(r.Objects)
	var kept []Ref
	for at := webhooks; at >= definitions; at-- {
		isDue := func(e entry) bool { return e.stage() == at && !declared.has(e.Ref) }
		due := slices.DeleteFunc(slices.Clone(b.own.Entries), func(e entry) bool { return !isDue(e) || b.owners[e.Ref] != "" })
		sightings, err := s.look(ctx, due)
		if err != nil {
			return err
		}
		var deleted []entry
		for _, seen := range sightings {
			if seen.live == nil {
				continue
			}
			if seen.asksToBeKept() {
				kept = append(kept, seen.Ref)
			}
			why := r.whyKept(seen)
			if why == "" {
				if why, err = r.whatItHolds(ctx, s, b, kept, seen); err != nil {
					return err
				}
			}
			if why != "" {
				r.warn("objects were left in the cluster", "%s is no longer managed, and was not deleted: %s.", seen.Ref, why)
				continue
			}
			options := metav1.NewPreconditionDeleteOptions(string(seen.live.GetUID()))
			options.PropagationPolicy = new(metav1.DeletePropagationBackground)
			if err := seen.place.Delete(ctx, seen.Name, *options); err != nil && !apierrors.IsNotFound(err) {
				return explain(seen.Ref, seen.SecretVersion > 0, err)
			}
			deleted = append(deleted, seen.entry)
		}
		if at == custom {
			r.awaitGone(ctx, s, deleted)
		}
		b.own.Entries = slices.DeleteFunc(b.own.Entries, isDue)
	}
	return nil
}

func (r *run) whyKept(seen sighting) string {
	switch {
	case seen.Found:
		return "it was there before it was declared"
	case seen.live.GetUID() != seen.UID && !isOurMaking(seen.live):
		return "somebody else has made the one that is there now"
	case seen.isGuarded(r.AllowDelete):
		return "allow_delete does not name its kind"
	case seen.asksToBeKept():
		return "its annotation helm.sh/resource-policy says to keep it"
	}
	return ""
}

func (s sighting) asksToBeKept() bool {
	return s.live.GetAnnotations()["helm.sh/resource-policy"] == "keep"
}

// whatItHolds says what would go with a Namespace or a definition, and must not.
func (r *run) whatItHolds(ctx context.Context, s *server, b books, kept []Ref, seen sighting) (string, error) {
	if seen.stage() > namespaces {
		return "", nil
	}
	group, _, _ := unstructured.NestedString(seen.live.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(seen.live.Object, "spec", "names", "kind")
	// By this stage, the set's dropped objects have left its inventory.
	declared := slices.Collect(maps.Keys(b.owners))
	for _, e := range b.own.Entries {
		declared = append(declared, e.Ref)
	}
	holds := func(ref Ref) bool {
		return seen.stage() == namespaces && ref.Namespace == seen.Name || ref.Group == group && ref.Kind == kind
	}
	if i := slices.IndexFunc(declared, holds); i >= 0 {
		return declared[i].String() + " is still declared, and would go with it", nil
	}
	if i := slices.IndexFunc(kept, holds); i >= 0 {
		return kept[i].String() + " is to be kept, and would go with it", nil
	}
	if seen.stage() == definitions || slices.Contains(r.AllowDelete, "PersistentVolumeClaim") {
		return "", nil
	}
	claims, err := s.typed.CoreV1().PersistentVolumeClaims(seen.Name).List(ctx, metav1.ListOptions{})
	if err != nil || len(claims.Items) == 0 {
		return "", err
	}
	return "it holds the PersistentVolumeClaim " + claims.Items[0].Name + ", and allow_delete does not name that kind", nil
}

func (r *run) awaitGone(ctx context.Context, s *server, deleted []entry) {
	ctx, cancel := context.WithTimeout(ctx, finalizerTime)
	defer cancel()
	var lingering []error
	err := wait.Until(ctx, func() error {
		sightings, err := s.look(ctx, deleted)
		if err != nil {
			return wait.Final(err)
		}
		lingering = nil
		for _, seen := range sightings {
			if seen.live != nil {
				lingering = append(lingering, fmt.Errorf("%s waits for its finalizers %v", seen.Ref, seen.live.GetFinalizers()))
			}
		}
		return summarize(lingering)
	})
	if err != nil && len(lingering) > 0 {
		r.warn("objects are still being deleted", "%v", summarize(lingering))
	}
}
