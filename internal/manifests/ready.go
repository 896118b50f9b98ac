package manifests

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

func (r *run) checkReady(ctx context.Context, s *server) error {
	if r.WaitForReady {
		if err := r.checkObjects(ctx, s); err != nil {
			return err
		}
	}
	if r.WaitForNodes {
		return checkNodes(ctx, s)
	}
	return nil
}

// checkObjects does not ask again about one that has been ready.
func (r *run) checkObjects(ctx context.Context, s *server) error {
	var entries []entry
	for _, o := range r.Objects {
		if e := r.applied[o.Ref]; !r.ready[e.Ref] {
			entries = append(entries, e)
		}
	}
	sightings, err := s.look(ctx, entries)
	if err != nil {
		return err
	}
	var waiting []error
	declared := index(r.Objects)
	for _, seen := range sightings {
		switch err := seen.readiness(); {
		case seen.live == nil && declared[seen.Ref].expires():
			r.ready[seen.Ref] = true
			r.warn("a Job's result is unknown", "%s had gone before it was seen to finish, and may have failed. Raise its ttlSecondsAfterFinished.", seen.Ref)
		case err == nil:
			r.ready[seen.Ref] = true
		case wait.IsFinal(err):
			return err
		default:
			waiting = append(waiting, err)
		}
	}
	return summarize(waiting)
}

// expires is true for a Job that is declared to go once it has finished.
func (o Object) expires() bool {
	if o.groupKind() != "Job.batch" {
		return false
	}
	ttl, _, _ := unstructured.NestedFieldNoCopy(o.body.Object, "spec", "ttlSecondsAfterFinished")
	return ttl != nil
}

func (s sighting) readiness() error {
	isJob := s.groupKind() == "Job.batch"
	if s.live == nil {
		return wait.Final(fmt.Errorf("%s was deleted meanwhile", s.Ref))
	}
	result, err := status.Compute(s.live)
	if err != nil {
		result = &status.Result{Status: status.UnknownStatus, Message: "its status is in no form that is known"}
	}
	// kstatus is content with a Job that has started.
	running := isJob && !s.hasCondition("Complete") && !s.hasCondition("Suspended")
	if result.Status == status.CurrentStatus && !running {
		return nil
	}
	text := s.String() + " is not ready"
	if s.SecretVersion == 0 {
		text += ": " + result.Message
	}
	if isJob && result.Status == status.FailedStatus {
		return wait.Final(errors.New(text + ". To run it again, delete it with kubectl and apply"))
	}
	return errors.New(text)
}

func (s sighting) hasCondition(name string) bool {
	object, err := status.GetObjectWithConditions(s.live.Object)
	if err != nil {
		return false
	}
	for _, c := range object.Status.Conditions {
		if c.Type == name {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}

// checkNodes passes over a Node that has stopped reporting, which no manifest can help.
func checkNodes(ctx context.Context, s *server) error {
	nodes, err := s.typed.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing the Nodes: %w", err)
	}
	var waiting []error
	for _, node := range nodes.Items {
		for _, c := range node.Status.Conditions {
			if c.Type == corev1.NodeReady && c.Status == corev1.ConditionFalse {
				waiting = append(waiting, fmt.Errorf("the Node %s is not Ready: %s", node.Name, c.Message))
			}
		}
	}
	return summarize(waiting)
}
