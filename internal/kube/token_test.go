package kube

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveboot/terraform-provider-liveboot/internal/kube/kubetest"
)

func (p *controlPlane) tokens(t *testing.T) []corev1.Secret {
	t.Helper()
	list, err := p.api.CoreV1().Secrets("kube-system").List(t.Context(), metav1.ListOptions{})
	check(t, err)
	return list.Items
}

func testUnsignedToken(t *testing.T, p *controlPlane) {
	_, err := p.CreateToken(t.Context(), "join", time.Second)
	wantError(t, err, "cluster-info")
	_, err = p.CreateToken(t.Context(), "join", 0)
	wantError(t, err, "positive lifetime")
	same(t, len(p.tokens(t)), 0)
}

func testToken(t *testing.T, p *controlPlane) {
	_, err := p.api.CoreV1().ConfigMaps("kube-public").Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "cluster-info"},
		Data:       map[string]string{"kubeconfig": "kind: Config"},
	}, metav1.CreateOptions{})
	check(t, err)
	kubetest.ControlPlane{Dir: p.dir}.Run(t, "kube-controller-manager", "--kubeconfig=local.conf", "--controllers=bootstrapsigner", "--leader-elect=false", "--secure-port=0")

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	token, err := p.CreateToken(ctx, "join w1", time.Hour)
	check(t, err)

	info, err := p.api.CoreV1().ConfigMaps("kube-public").Get(ctx, "cluster-info", metav1.GetOptions{})
	check(t, err)
	if info.Data["jws-kubeconfig-"+token.Value[:6]] == "" {
		t.Error("cluster-info is not signed")
	}
	review, err := p.api.AuthenticationV1().TokenReviews().Create(ctx, &authenticationv1.TokenReview{
		Spec: authenticationv1.TokenReviewSpec{Token: token.Value},
	}, metav1.CreateOptions{})
	check(t, err)
	if !slices.Contains(review.Status.User.Groups, joinGroup) {
		t.Errorf("the token logs in as %+v", review.Status)
	}
	listed := kubetest.Kubeadm(t, p.dir, "token list --kubeconfig local.conf")
	for _, want := range []string{token.Value, "59m", "authentication,signing", "join w1"} {
		if !strings.Contains(listed, want) {
			t.Errorf("kubeadm lists no %q:\n%s", want, listed)
		}
	}

	for range 2 {
		check(t, p.RevokeToken(ctx, token))
	}
	same(t, len(p.tokens(t)), 0)

	if command := kubetest.Kubeadm(t, p.dir, "token create --print-join-command --config kubeadm.yaml --kubeconfig local.conf"); !strings.Contains(command, " "+token.CAHash+" ") {
		t.Errorf("the CA hash is %s, but kubeadm says: %s", token.CAHash, command)
	}
}
