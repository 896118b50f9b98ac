// Package manifeststest stands a real API server in for a cluster's controllers.
package manifeststest

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube/kubetest"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

// Cluster is a manifests.Clusters.
type Cluster struct {
	// Interface is for a test's own looks and edits.
	kubernetes.Interface
	Connection kube.Connection
	// Down has no controller answer, and Destroyed says that there are none.
	Down, Destroyed atomic.Bool
}

// Start returns once the API server is ready.
func Start(t *testing.T) *Cluster {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	p := kubetest.Start(t)
	credentials, err := kube.ParseCredentials(p.AdminConf, "lab")
	check(err)
	// The certificate does not name the loopback address, and is checked against the endpoint.
	client, err := kube.New(credentials, p.Address, nil, nil)
	check(err)
	t.Cleanup(client.Close)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	check(wait.Until(ctx, func() error { return client.Ready(ctx) }))
	c := &Cluster{Connection: client.Connection()}
	c.Interface, err = kubernetes.NewForConfigAndClient(&rest.Config{Host: c.Connection.URL, QPS: -1}, c.Connection.HTTP)
	check(err)
	return c
}

// Connect implements manifests.Clusters.
func (c *Cluster) Connect(context.Context, spec.Cluster) (kube.Connection, error) {
	if c.Down.Load() {
		return kube.Connection{}, errors.New("no controller can be used")
	}
	return c.Connection, nil
}

// HasControllers implements manifests.Clusters.
func (c *Cluster) HasControllers(context.Context, spec.Cluster) (bool, error) {
	return !c.Destroyed.Load(), nil
}
