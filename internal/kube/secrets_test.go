package kube

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveboot/terraform-provider-liveboot/internal/keyring"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
)

// storedSecrets asks etcd itself.
func (p *controlPlane) storedSecrets(t *testing.T) (values []string) {
	t.Helper()
	encode := base64.StdEncoding.EncodeToString
	query := fmt.Sprintf(`{"key": %q, "range_end": %q}`, encode([]byte("/registry/secrets/")), encode([]byte("/registry/secrets0")))
	answer, err := http.Post(p.etcdURL+"/v3/kv/range", "application/json", strings.NewReader(query))
	check(t, err)
	defer answer.Body.Close()
	var found struct{ Kvs []struct{ Value []byte } }
	check(t, json.NewDecoder(answer.Body).Decode(&found))
	for _, kv := range found.Kvs {
		values = append(values, string(kv.Value))
	}
	return values
}

func TestSecretsAreWrittenAgainWithAReloadedKeyAndNeverAudited(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	keys, policy, log := filepath.Join(dir, "keys"), filepath.Join(dir, "policy"), filepath.Join(dir, "log")
	check(t, errors.Join(os.WriteFile(keys, []byte(keyring.Ring{}.Encode()), 0o600), os.WriteFile(policy, []byte(kubeadm.AuditPolicy().Content), 0o600)))
	p := startControlPlane(t, "--"+keyring.Flag, keys, "--"+keyring.Flag+"-automatic-reload", "--audit-policy-file", policy, "--audit-log-path", log)
	// There are more than a page of them, and an immutable one takes the patch too.
	const count = 60
	for i := range count {
		secret := corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("s", i)}, StringData: map[string]string{"word": "canary"}, Immutable: new(i == 0)}
		eventually(t, func() error {
			_, err := p.api.CoreV1().Secrets("default").Create(t.Context(), &secret, metav1.CreateOptions{})
			return err
		})
	}
	if stored := p.storedSecrets(t); !strings.Contains(stored[0], "canary") {
		t.Fatal("it was not stored in the clear to begin with")
	}

	// A namespace that was forced away has left one behind, which is listed first.
	_, err := p.api.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, metav1.CreateOptions{})
	check(t, err)
	_, err = p.api.CoreV1().Secrets("a").Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "orphan"}}, metav1.CreateOptions{})
	check(t, errors.Join(err, p.api.CoreV1().Namespaces().Delete(t.Context(), "a", metav1.DeleteOptions{})))
	_, err = p.api.CoreV1().Namespaces().Finalize(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, metav1.UpdateOptions{})
	check(t, err)

	ring := keyring.New(0)
	check(t, os.WriteFile(keys, []byte(ring.Encode()), 0o600))
	eventually(t, func() error {
		if reloads, err := p.KeyReloads(t.Context()); err != nil || reloads != 1 {
			return errors.Join(err, fmt.Errorf("%d reloads", reloads))
		}
		return nil
	})
	eventually(t, func() error {
		if err := p.RewriteSecrets(t.Context()); !strings.Contains(fmt.Sprint(err), "a/orphan again: its namespace is gone") {
			return fmt.Errorf("got %w", errors.Join(err, errors.New("no word of the orphan")))
		}
		return nil
	})
	check(t, p.api.CoreV1().Secrets("a").Delete(t.Context(), "orphan", metav1.DeleteOptions{}))
	stored := p.storedSecrets(t)
	for _, value := range stored {
		if len(stored) != count || !strings.HasPrefix(value, keyring.Prefix(ring.Writer)) || strings.Contains(value, "canary") {
			t.Fatalf("among %d, etcd has %q", len(stored), value)
		}
	}
	if secret, err := p.api.CoreV1().Secrets("default").Get(t.Context(), "s0", metav1.GetOptions{}); err != nil || string(secret.Data["word"]) != "canary" {
		t.Errorf("got %v: %v", secret, err)
	}

	text, err := os.ReadFile(log)
	check(t, err)
	for part, want := range map[string]bool{"/secrets/s59": true, "kubernetes-admin": true, "canary": false, "Y2FuYXJ5": false, `"/readyz"`: false, `"/metrics"`: false} {
		if strings.Contains(string(text), part) != want {
			t.Errorf("whether the audit log has %s should be %t", part, want)
		}
	}
}
