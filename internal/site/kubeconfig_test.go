package site

import (
	"fmt"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon"
	"github.com/liveboot/terraform-provider-liveboot/internal/cluster"
	"github.com/liveboot/terraform-provider-liveboot/internal/cluster/clustertest"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const clusterID = "0123456789abcdef"

func declared(version int) spec.Cluster {
	return spec.Cluster{
		ID: clusterID, Name: "lab", Endpoint: spec.Endpoint{Host: "k8s.invalid", Port: 6443},
		ControllerAddresses: clustertest.Addresses, KubeconfigVersion: version,
	}
}

type bench struct {
	*testing.T
	*clustertest.Rack
}

// site is a new one each time, as each run of Terraform has.
func (b bench) site() Site { return On(b.Rack, Config{Boot: b.Boot}) }

func (b bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b bench) stored(version int) cluster.Kubeconfig {
	b.Helper()
	k, err := b.site().Clusters.StoredKubeconfig(b.Context(), declared(version))
	b.must(err)
	return k
}

func (b bench) forRun(version int) cluster.Kubeconfig {
	b.Helper()
	k, err := b.site().Clusters.RunKubeconfig(b.Context(), declared(version), time.Hour)
	b.must(err)
	return k
}

func (b bench) forPerson(lifetime time.Duration) (cluster.Kubeconfig, error) {
	return b.site().Clusters.PersonKubeconfig(b.Context(), declared(0), "ada", lifetime)
}

func (b bench) revoke(version int) ([]notice.Warning, error) {
	return b.site().Clusters.RevokeKubeconfigs(b.Context(), declared(version))
}

func (b bench) revokes(version int, warning string) {
	b.Helper()
	warnings, err := b.revoke(version)
	b.must(err)
	b.warns(warnings, warning)
}

func (b bench) warns(warnings []notice.Warning, want string) {
	b.Helper()
	if !strings.Contains(fmt.Sprint(warnings), want) || want == "" && len(warnings) > 0 {
		b.Errorf("got the warnings %v, want %q", warnings, want)
	}
}

func (b bench) fails(err error, want string) {
	b.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		b.Errorf("got the error %v, want %q", err, want)
	}
}

func (b bench) work(all ...cluster.Kubeconfig) {
	b.Helper()
	for _, k := range all {
		b.must(b.Try(b.T, k.Kubeconfig))
	}
}

func (b bench) areForbidden(all ...cluster.Kubeconfig) {
	b.Helper()
	for i, k := range all {
		if err := b.Try(b.T, k.Kubeconfig); !apierrors.IsForbidden(err) {
			b.Errorf("kubeconfig %d got %v", i, err)
		}
	}
}

func (b bench) holds(version int, want bool) {
	b.Helper()
	if got, err := b.site().Clusters.RevocationHolds(b.Context(), declared(version)); got != want || err != nil {
		b.Errorf("version %d holds: %v, with the error %v", version, got, err)
	}
}

// applyController runs the add-ons' hooks that end a controller's apply.
func (b bench) applyController(version int) {
	b.Helper()
	n := addon.Node{Managed: spec.Managed{Cluster: declared(version)}}
	n.Role = spec.Controller
	for _, a := range b.site().Nodes.Addons {
		if _, ok := a.(revoker); ok {
			for _, hook := range a.Hooks(n, addon.AfterJoin) {
				_, err := hook.Run(b.Context(), nil)
				b.must(err)
			}
		}
	}
}

// The cases share one API server, which takes seconds to start.
func TestKubeconfigs(t *testing.T) {
	rack := clustertest.Start(t)
	for _, foreign := range []bool{false, true} {
		for name, test := range map[string]func(bench){
			"each kind is its own user, and expires":              testKindsOfKubeconfig,
			"the stored one is always the same":                   testStoredKubeconfig,
			"one edit revokes all, and nothing else does":         testRevocation,
			"a restore is followed by the revocation":             testRestoredBinding,
			"a revocation that cannot be made fails":              testFailedRevocation,
			"a binding that was edited is left to an apply":       testEditedBinding,
			"without the CA's key, Terraform is given admin.conf": testExternalCA,
		} {
			t.Run(fmt.Sprintf("%s, foreign %v", name, foreign), func(t *testing.T) {
				rack.Reset(t)
				rack.Join(t, clusterID, foreign)
				test(bench{t, rack})
			})
		}
	}
	t.Run("a cluster without controllers is not stuck", func(t *testing.T) {
		rack.Reset(t)
		b := bench{t, rack}
		b.revokes(1, "waits for a controller")
		rack.Join(t, clusterID, false)
		b.applyController(1)
		b.holds(1, true)
	})
	t.Run("a missing binding is made for the version that was applied", func(t *testing.T) {
		rack.Reset(t)
		rack.Join(t, clusterID, false)
		b := bench{t, rack}
		b.Set(clustertest.State{Recorded: 2})
		ofThePlan := b.forRun(3)
		b.holds(2, true)
		b.revokes(3, "")
		b.areForbidden(ofThePlan)

		rack.Reset(t)
		rack.Join(t, clusterID, false)
		b.Set(clustertest.State{Recorded: 3})
		b.work(b.forRun(2))
		b.areForbidden(ofThePlan)
	})
}

func testKindsOfKubeconfig(b bench) {
	person, err := b.forPerson(time.Hour)
	b.must(err)
	run := b.forRun(0)
	for user, k := range map[string]cluster.Kubeconfig{"ada": person, "liveboot:terraform": run, "liveboot:terraform-state": b.stored(0)} {
		b.work(k)
		b.warns(k.Warnings, "")
		certificates, err := cert.ParseCertsPEM([]byte(k.ClientCertificate))
		b.must(err)
		if got := b.User(b.T, k.Kubeconfig); got != user || !certificates[0].NotAfter.Equal(k.Expires.Truncate(time.Second)) {
			b.Errorf("%s is known as %s, and until %v in place of %v", user, got, certificates[0].NotAfter, k.Expires)
		}
	}
	if time.Until(run.Expires) > time.Hour || run.ClientKey == b.forRun(0).ClientKey {
		b.Errorf("a run's lasts until %v, or has the key of another", run.Expires)
	}
	expired, err := b.forPerson(-time.Second)
	b.must(err)
	if err := b.Try(b.T, expired.Kubeconfig); !apierrors.IsUnauthorized(err) {
		b.Errorf("one whose lifetime is over got %v", err)
	}
}

func testStoredKubeconfig(b bench) {
	first := b.stored(0)
	if time.Until(first.Expires) < 9*365*24*time.Hour {
		b.Errorf("it expires at %v", first.Expires)
	}
	b.Renew(b.T)
	for _, address := range clustertest.Addresses {
		for down, warning := range map[bool]string{false: "", true: "cannot be checked"} {
			b.Set(clustertest.State{Only: address, APIDown: down})
			again := b.stored(0)
			if b.warns(again.Warnings, warning); again.Credentials != first.Credentials {
				b.Errorf("%s gives another", address)
			}
			b.work(b.forRun(0))
		}
	}
	b.Set(clustertest.State{Only: "none"})
	_, err := b.site().Clusters.StoredKubeconfig(b.Context(), declared(0))
	b.fails(err, "no controller can be used")
}

func testRevocation(b bench) {
	person, err := b.forPerson(time.Hour)
	b.must(err)
	old := []cluster.Kubeconfig{person, b.stored(0), b.forRun(0), b.forRun(1)}
	planned := b.stored(1)
	b.warns(planned.Warnings, "does not work yet")
	b.holds(1, false)
	b.work(old...)

	b.revokes(1, "")
	b.areForbidden(old...)
	b.revokes(1, "in force already")
	b.work(planned, b.forRun(1))

	b.revokes(2, "")
	b.work(b.forRun(0), b.stored(1))
	b.applyController(1)
	_, err = b.revoke(1)
	b.fails(err, "Set kubeconfig_version to 3")
	b.areForbidden(append(old, planned)...)
}

func testRestoredBinding(b bench) {
	old := b.stored(0)
	b.revokes(1, "")
	current := b.stored(1)
	b.Restore(b.T, "0")
	b.holds(1, false)
	b.applyController(1)
	b.holds(1, true)
	b.areForbidden(old)
	b.work(current)
}

func testFailedRevocation(b bench) {
	old := b.stored(0)
	for _, state := range []clustertest.State{{APIDown: true}, {Only: "none"}, {Only: "none", APIDown: true}} {
		b.Set(state)
		_, err := b.revoke(1)
		b.fails(err, "may still work")
	}
	b.must(b.Boot.GrantPermit(b.Context(), clusterID))
	b.revokes(1, "waits for a controller")
	b.Set(clustertest.State{Only: "none"})
	_, err := b.revoke(1)
	b.fails(err, "may still work")

	b.Set(clustertest.State{})
	b.revokes(1, "")
	b.areForbidden(old)
}

func testEditedBinding(b bench) {
	old := b.stored(0)
	b.revokes(1, "")
	both := `{"subjects": [{"kind": "Group", "name": "liveboot:admins:0"}, {"kind": "Group", "name": "liveboot:admins:1"}]}`
	_, err := b.Admin.RbacV1().ClusterRoleBindings().Patch(b.Context(), kube.AdminBinding, types.MergePatchType, []byte(both), metav1.PatchOptions{})
	b.must(err)
	b.warns(b.forRun(1).Warnings, "has edited")
	b.holds(1, false)
	b.revokes(2, "")
	b.areForbidden(old)
}

func testExternalCA(b bench) {
	b.Set(clustertest.State{NoCAKey: true})
	for _, k := range []cluster.Kubeconfig{b.stored(0), b.forRun(0)} {
		b.warns(k.Warnings, "cannot be revoked")
		b.work(k)
	}
	_, err := b.forPerson(time.Hour)
	b.fails(err, "ca.key")
}
