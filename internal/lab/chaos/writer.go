//go:build linux

package chaos

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	writeTimeout = 3 * time.Second
	writePause   = 500 * time.Millisecond
)

// ConfigMaps is where the writes go.
type ConfigMaps interface {
	Create(context.Context, *corev1.ConfigMap, metav1.CreateOptions) (*corev1.ConfigMap, error)
	List(context.Context, metav1.ListOptions) (*corev1.ConfigMapList, error)
}

// OpenConfigMaps returns the default namespace's, at the API server with this IP address.
func OpenConfigMaps(dial Dial, kubeconfig []byte, address string) (ConfigMaps, error) {
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	config.Host, config.Dial = "https://"+address+":6443", dial
	// The host's proxy is not in the rack.
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	// HTTP/2 would keep a connection long after the virtual IP has moved.
	config.NextProtos = []string{"http/1.1"}
	client, err := typedcorev1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return client.ConfigMaps(metav1.NamespaceDefault), nil
}

// Writes is what a client was told.
type Writes struct {
	Acknowledged []string
	Failed       int
	// LongestGap is the longest wait for an acknowledgement.
	LongestGap time.Duration
}

// Write creates one object after another until ctx ends.
func Write(ctx context.Context, to ConfigMaps) Writes {
	var writes Writes
	for i, last := 0, time.Now(); pause(ctx, writePause); i++ {
		name := fmt.Sprint("write-", i)
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
		_, err := to.Create(limited, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		cancel()
		writes.LongestGap = max(writes.LongestGap, time.Since(last))
		if err != nil {
			writes.Failed++
			continue
		}
		writes.Acknowledged, last = append(writes.Acknowledged, name), time.Now()
	}
	return writes
}

// Lost lists the acknowledged writes that a server does not have.
func (w Writes) Lost(ctx context.Context, from ConfigMaps) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	list, err := from.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	stored := map[string]bool{}
	for _, item := range list.Items {
		stored[item.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(w.Acknowledged), func(name string) bool { return stored[name] }), nil
}
