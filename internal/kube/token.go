package kube

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	bootstrap "k8s.io/cluster-bootstrap/token/api"
	tokenutil "k8s.io/cluster-bootstrap/token/util"
)

// kubeadm's role bindings let this group request a kubelet's certificate.
const joinGroup = "system:bootstrappers:kubeadm:default-node-token"

// Token lets a machine join. Value is a secret.
type Token struct {
	Value string
	// CAHash is in kubeadm's form, sha256:HEX.
	CAHash string
}

// CreateToken makes a bootstrap token, and returns once cluster-info is signed
// with it, since kubeadm join cannot trust the cluster before that.
func (c *Client) CreateToken(ctx context.Context, description string, ttl time.Duration) (Token, error) {
	if ttl <= 0 {
		return Token{}, fmt.Errorf("a join token needs a positive lifetime, not %s", ttl)
	}
	value, err := tokenutil.GenerateBootstrapToken()
	if err != nil {
		return Token{}, fmt.Errorf("making a join token: %w", err)
	}
	token := Token{Value: value, CAHash: fmt.Sprintf("sha256:%x", sha256.Sum256(c.ca.RawSubjectPublicKeyInfo))}
	id, secret, _ := strings.Cut(value, ".")

	err = c.storeToken(ctx, id, secret, description, ttl)
	if err == nil {
		err = c.awaitSignature(ctx, id, ttl)
	}
	if err != nil {
		// Even a failed write may have landed. If this fails too, the token expires.
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = c.RevokeToken(cleanup, token)
		return Token{}, fmt.Errorf("making a join token: %w", err)
	}
	return token, nil
}

func (c *Client) storeToken(ctx context.Context, id, secret, description string, ttl time.Duration) error {
	secrets := c.api.CoreV1().Secrets(metav1.NamespaceSystem)
	object := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: tokenutil.BootstrapTokenSecretName(id)},
		Type:       bootstrap.SecretTypeBootstrapToken,
		StringData: map[string]string{
			bootstrap.BootstrapTokenIDKey:               id,
			bootstrap.BootstrapTokenSecretKey:           secret,
			bootstrap.BootstrapTokenDescriptionKey:      description,
			bootstrap.BootstrapTokenUsageAuthentication: "true",
			bootstrap.BootstrapTokenUsageSigningKey:     "true",
			bootstrap.BootstrapTokenExtraGroupsKey:      joinGroup,
		},
	}
	// The cluster's clock judges the expiry, and a machine without NTP can be
	// hours from ours. A dry run reads that clock.
	trial, err := secrets.Create(ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return err
	}
	object.StringData[bootstrap.BootstrapTokenExpirationKey] = trial.CreationTimestamp.Add(ttl).UTC().Format(time.RFC3339)
	_, err = secrets.Create(ctx, object, metav1.CreateOptions{FieldManager: manager})
	return err
}

func (c *Client) awaitSignature(ctx context.Context, id string, ttl time.Duration) error {
	last := errors.New("cluster-info is not signed with it; check that kube-controller-manager is running")
	err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, ttl, true, func(ctx context.Context) (bool, error) {
		info, err := c.api.CoreV1().ConfigMaps(metav1.NamespacePublic).Get(ctx, bootstrap.ConfigMapClusterInfo, metav1.GetOptions{})
		if err == nil {
			return info.Data[bootstrap.JWSSignatureKeyPrefix+id] != "", nil
		}
		if ctx.Err() == nil {
			last = fmt.Errorf("reading cluster-info: %w", err)
		}
		return false, nil
	})
	if err != nil {
		return fmt.Errorf("%w: %w", err, last)
	}
	return nil
}

// RevokeToken deletes a token. One that is already gone is no error.
func (c *Client) RevokeToken(ctx context.Context, t Token) error {
	if !tokenutil.IsValidBootstrapToken(t.Value) {
		return errors.New("the join token to revoke is malformed")
	}
	id, _, _ := strings.Cut(t.Value, ".")
	err := c.api.CoreV1().Secrets(metav1.NamespaceSystem).Delete(ctx, tokenutil.BootstrapTokenSecretName(id), metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("revoking join token %s: %w", id, err)
	}
	return nil
}
