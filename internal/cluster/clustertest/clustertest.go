// Package clustertest stands three controllers before one real API server. Each has
// kubeadm's files, with an admin.conf of its own. Only the logins are made up.
package clustertest

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/liveboot/terraform-provider-liveboot/internal/access"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube/kubetest"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

// Addresses are the controllers'. Nothing connects to them.
var Addresses = []string{"192.0.2.1", "192.0.2.2", "192.0.2.3"}

// State is what a test may change.
type State struct {
	// Only, if set, is the one address that lets anyone in.
	Only string
	// APIDown has no API server answer, and NoCAKey takes that file away.
	APIDown, NoCAKey bool
	// Recorded is the kubeconfig_version that was last applied to the controllers.
	Recorded int
}

// Rack is an access.Network.
type Rack struct {
	access.Network
	// Admin is for a test's own looks and edits.
	Admin kubernetes.Interface
	Boot  bootserver.Service

	plane      kubetest.ControlPlane
	mu         sync.Mutex
	state      State
	id         string
	foreign    bool
	adminConfs map[string][]byte
}

// Start returns once the API server is ready.
func Start(t *testing.T) *Rack {
	t.Helper()
	r := &Rack{plane: kubetest.StartWithRBAC(t), adminConfs: map[string][]byte{}}
	r.Renew(t)
	superAdmin, err := os.ReadFile(filepath.Join(r.plane.Dir, "super-admin.conf"))
	check(t, err)
	r.Admin = r.client(t, string(superAdmin))
	eventually(t, func() error { return r.Admin.Discovery().RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error() })
	eventually(t, func() error {
		_, err := r.Admin.CoreV1().ConfigMaps("kube-system").Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kubeadm-config"}}, metav1.CreateOptions{})
		return err
	})
	_, err = r.Admin.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "kubeadm:cluster-admins"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "kubeadm:cluster-admins"}},
	}, metav1.CreateOptions{})
	check(t, err)
	eventually(t, func() error { return r.Try(t, string(r.plane.AdminConf)) })
	return r
}

// Reset gives a test a cluster that has handed out nothing, and an empty boot server.
func (r *Rack) Reset(t *testing.T) {
	t.Helper()
	r.state, r.id = State{}, ""
	r.Boot = bootserver.External(t.TempDir(), slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = r.Boot.Close() })
	if err := r.Admin.RbacV1().ClusterRoleBindings().Delete(t.Context(), kube.AdminBinding, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		check(t, err)
	}
}

// Join makes the controllers those of a cluster. Foreign ones have no record.
func (r *Rack) Join(t *testing.T, clusterID string, foreign bool) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.id, r.foreign = clusterID, foreign
	for _, address := range Addresses {
		check(t, r.Boot.SetPin(t.Context(), inventory.Pin{ClusterID: clusterID, Address: address, MAC: spec.StandInMAC("c", address), HostKey: hostKey, Foreign: foreign}))
	}
}

const hostKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"

// Set replaces the state.
func (r *Rack) Set(s State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state = s
}

// Renew has kubeadm give each controller a new admin.conf.
func (r *Rack) Renew(t *testing.T) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, address := range Addresses {
		dir := t.TempDir()
		kubetest.Kubeadm(t, r.plane.Dir, "init phase kubeconfig admin --config kubeadm.yaml --kubeconfig-dir "+dir)
		conf, err := os.ReadFile(filepath.Join(dir, "admin.conf"))
		check(t, err)
		r.adminConfs[address] = conf
	}
}

// Restore puts the binding back to a version, as an older backup would.
func (r *Rack) Restore(t *testing.T, version string) {
	t.Helper()
	bindings := r.Admin.RbacV1().ClusterRoleBindings()
	binding, err := bindings.Get(t.Context(), kube.AdminBinding, metav1.GetOptions{})
	check(t, err)
	binding.Subjects[0].Name = kube.AdminBinding + ":" + version
	_, err = bindings.Update(t.Context(), binding, metav1.UpdateOptions{})
	check(t, err)
}

// Try lists all Secrets with a kubeconfig.
func (r *Rack) Try(t *testing.T, kubeconfig string) error {
	t.Helper()
	_, err := r.client(t, kubeconfig).CoreV1().Secrets("").List(t.Context(), metav1.ListOptions{})
	return err
}

// User returns the name by which the API server knows a kubeconfig's holder.
func (r *Rack) User(t *testing.T, kubeconfig string) string {
	t.Helper()
	review, err := r.client(t, kubeconfig).AuthenticationV1().SelfSubjectReviews().Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	check(t, err)
	return review.Status.UserInfo.Username
}

func (r *Rack) client(t *testing.T, kubeconfig string) kubernetes.Interface {
	t.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
	check(t, err)
	if config.Host != "https://k8s.invalid:6443" {
		check(t, errors.New("the kubeconfig is for "+config.Host))
	}
	config.Host, config.ServerName, config.QPS = "https://"+r.plane.Address, "k8s.invalid", -1
	client, err := kubernetes.NewForConfig(config)
	check(t, err)
	return client
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	check(t, wait.Until(ctx, try))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
