package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

// AdminBinding is the ClusterRoleBinding that makes administrators of one version's kubeconfigs.
// Kubernetes cannot revoke a certificate, so each version has a group, and only the latest is bound.
const AdminBinding = "liveboot:admins"

func adminGroup(version int) string { return AdminBinding + ":" + strconv.Itoa(version) }

func adminSubjects(version int) []rbacv1.Subject {
	return []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: adminGroup(version)}}
}

// Admission is what the binding says.
type Admission struct {
	// Version is the highest that it names.
	Version int
	// Edited is true unless it names that version's group and no one else.
	Edited bool
}

func admissionOf(binding *rbacv1.ClusterRoleBinding) (a Admission) {
	for _, subject := range binding.Subjects {
		number, ours := strings.CutPrefix(subject.Name, AdminBinding+":")
		if version, err := strconv.Atoi(number); ours && err == nil {
			a.Version = max(a.Version, version)
		}
	}
	a.Edited = !slices.Equal(binding.Subjects, adminSubjects(a.Version))
	return a
}

// Admins reads and writes the binding.
type Admins struct{ api kubernetes.Interface }

// AdminsAt does no I/O.
func AdminsAt(c Connection) (Admins, error) {
	api, err := kubernetes.NewForConfigAndClient(&rest.Config{Host: c.URL}, c.HTTP)
	return Admins{api}, err
}

// Read returns nil if there is no binding.
func (a Admins) Read(ctx context.Context) (*Admission, error) {
	binding, err := a.api.RbacV1().ClusterRoleBindings().Get(ctx, AdminBinding, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the ClusterRoleBinding %s: %w", AdminBinding, err)
	}
	return new(admissionOf(binding)), nil
}

// Ensure makes the binding if there is none, and never changes one. It returns what holds then.
func (a Admins) Ensure(ctx context.Context, version int) (Admission, error) {
	now, _, err := a.write(ctx, version, false)
	return now, err
}

// Raise revokes all versions below this one in a single write. It never goes back to an earlier one.
func (a Admins) Raise(ctx context.Context, version int) (now Admission, changed bool, err error) {
	return a.write(ctx, version, true)
}

func (a Admins) write(ctx context.Context, version int, replace bool) (now Admission, changed bool, err error) {
	bindings := a.api.RbacV1().ClusterRoleBindings()
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(retry.DefaultRetry, lostRace, func() error {
		binding, err := bindings.Get(ctx, AdminBinding, metav1.GetOptions{})
		switch found := admissionOf(binding); {
		case apierrors.IsNotFound(err):
			binding, err = bindings.Create(ctx, &rbacv1.ClusterRoleBinding{
				ObjectMeta: metav1.ObjectMeta{Name: AdminBinding},
				RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
				Subjects:   adminSubjects(version),
			}, metav1.CreateOptions{FieldManager: manager})
			changed = err == nil
		case err == nil && replace && (found.Version < version || found.Edited):
			binding.Subjects = adminSubjects(max(version, found.Version))
			binding, err = bindings.Update(ctx, binding, metav1.UpdateOptions{FieldManager: manager})
			changed = err == nil
		}
		now = admissionOf(binding)
		return err
	})
	if err == nil && !now.Edited {
		err = a.awaitEffect(ctx, now.Version)
	}
	if err != nil {
		return now, changed, fmt.Errorf("writing the ClusterRoleBinding %s: %w", AdminBinding, err)
	}
	return now, changed, nil
}

// awaitEffect is needed as the API server authorizes from a cache, which follows a write.
func (a Admins) awaitEffect(ctx context.Context, version int) error {
	ctx, cancel := context.WithTimeout(ctx, wait.LookTimeout)
	defer cancel()
	return wait.Until(ctx, func() error {
		review, err := a.api.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			Groups:             []string{adminGroup(version)},
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "*", Group: "*", Resource: "*"},
		}}, metav1.CreateOptions{})
		if err == nil && !review.Status.Allowed {
			err = errors.New("the API server does not act on it")
		}
		return err
	})
}
