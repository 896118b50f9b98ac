//go:build linux

package chaos

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// forgetful refuses one write, and forgets another.
type forgetful struct{ stored corev1.ConfigMapList }

func (f *forgetful) Create(_ context.Context, c *corev1.ConfigMap, _ metav1.CreateOptions) (*corev1.ConfigMap, error) {
	if c.Name == "write-1" {
		return nil, errors.New("no leader")
	}
	if c.Name != "write-2" {
		f.stored.Items = append(f.stored.Items, *c)
	}
	return c, nil
}

func (f *forgetful) List(context.Context, metav1.ListOptions) (*corev1.ConfigMapList, error) {
	return &f.stored, nil
}

func TestOnlyAnAcknowledgedWriteCanBeLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 4*writePause+1)
		defer cancel()
		api := &forgetful{}
		writes := Write(ctx, api)
		if len(writes.Acknowledged) != 3 || writes.Failed != 1 || writes.LongestGap != 2*writePause {
			t.Errorf("got %+v", writes)
		}
		if lost, err := writes.Lost(t.Context(), api); err != nil || !slices.Equal(lost, []string{"write-2"}) {
			t.Errorf("lost %q, %v", lost, err)
		}
	})
}
