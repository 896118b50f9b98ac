package kube

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

var keyReloads = regexp.MustCompile(`(?m)^apiserver_encryption_config_controller_automatic_reloads_total\{.*status="success".*\} (\d+)$`)

// KeyReloads counts how often this API server has taken up a changed file of keys since it started.
func (c *Client) KeyReloads(ctx context.Context) (int, error) {
	metrics, err := c.api.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return 0, fmt.Errorf("reading the metrics of the API server at %s: %w", c.server, err)
	}
	if match := keyReloads.FindSubmatch(metrics); match != nil {
		return strconv.Atoi(string(match[1]))
	}
	return 0, nil
}

// RewriteSecrets has every Secret stored with the present key. The API server writes only those that are not.
// One that is refused holds up no other.
func (c *Client) RewriteSecrets(ctx context.Context) error {
	var refusals []error
	for options := (metav1.ListOptions{Limit: 50}); ; {
		page, err := c.api.CoreV1().Secrets("").List(ctx, options)
		// etcd may have been compacted since the first page. The answer then says how to go on.
		if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsResourceExpired(err) && status.Status().Continue != "" {
			options.Continue = status.Status().Continue
			continue
		}
		if err != nil {
			return fmt.Errorf("listing the Secrets: %w", err)
		}
		for _, secret := range page.Items {
			if err := c.rewriteSecret(ctx, secret); err != nil {
				refusals = append(refusals, fmt.Errorf("writing the Secret %s/%s again: %w", secret.Namespace, secret.Name, err))
			}
		}
		if options.Continue = page.Continue; page.Continue == "" {
			return errors.Join(refusals[:min(len(refusals), 5)]...)
		}
	}
}

// rewriteSecret sends an empty patch, which cannot undo another's write or lose a field that we do not know.
func (c *Client) rewriteSecret(ctx context.Context, secret corev1.Secret) error {
	_, err := c.api.CoreV1().Secrets(secret.Namespace).Patch(ctx, secret.Name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{FieldManager: manager})
	status, ok := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !ok || !apierrors.IsNotFound(err):
		return err
	case status.Status().Details != nil && status.Status().Details.Kind == "namespaces":
		return errors.New("its namespace is gone. Delete the Secret, or create the namespace again")
	}
	return nil
}
