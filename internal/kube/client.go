// Package kube does what provisioning needs of the Kubernetes API: Nodes, their
// labels and taints, draining, join tokens, health checks and the cluster's lock.
package kube

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

const (
	// manager is our name in managed fields.
	manager        = "liveboot"
	requestTimeout = 30 * time.Second
)

// DialFunc opens every connection that the client makes.
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// Client talks to one API server. It is safe for concurrent use.
type Client struct {
	api     kubernetes.Interface
	objects dynamic.Interface
	http    *http.Client
	server  string
	ca      *x509.Certificate
	log     *slog.Logger
}

// New does no I/O, and takes nothing from KUBECONFIG or the proxy variables.
// Requests go to server, a host:port, if that is not empty; its certificate must
// still be valid for the credentials' Host. A nil dial connects directly.
func New(c Credentials, server string, dial DialFunc, log *slog.Logger) (*Client, error) {
	endpoint, err := url.Parse(c.Host)
	if err != nil || endpoint.Scheme != "https" || endpoint.Hostname() == "" {
		return nil, fmt.Errorf("the cluster's endpoint %q is not an https URL", c.Host)
	}
	cas, err := cert.ParseCertsPEM([]byte(c.CACertificate))
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's CA certificate: %w", err)
	}
	roots := x509.NewCertPool()
	for _, ca := range cas {
		roots.AddCert(ca)
	}
	pair, err := tls.X509KeyPair([]byte(c.ClientCertificate), []byte(c.ClientKey))
	if err != nil {
		return nil, fmt.Errorf("reading the administrator's certificate: %w", err)
	}
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}

	// client-go would keep a transport of its own making, and with it the
	// connection behind dial, for the life of the process.
	httpClient := &http.Client{
		Timeout: requestTimeout,
		Transport: &http.Transport{
			DialContext: dial,
			TLSClientConfig: &tls.Config{
				ServerName:   endpoint.Hostname(),
				RootCAs:      roots,
				Certificates: []tls.Certificate{pair},
				MinVersion:   tls.VersionTLS12,
			},
			TLSHandshakeTimeout: 10 * time.Second,
			IdleConnTimeout:     time.Minute,
			ForceAttemptHTTP2:   true,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 15 * time.Second},
		},
	}
	server = cmp.Or(server, endpoint.Host)
	config := &rest.Config{Host: "https://" + server, QPS: 50, Burst: 100, WarningHandlerWithContext: warnings{log}}
	api, err := kubernetes.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, fmt.Errorf("making a client for the API server at %s: %w", server, err)
	}
	objects, err := dynamic.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, fmt.Errorf("making a client for the API server at %s: %w", server, err)
	}
	return &Client{api: api, objects: objects, http: httpClient, server: server, ca: cas[0], log: log}, nil
}

// Close drops idle connections, which otherwise linger for a minute.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Ready returns nil if the API server says that it is ready, and otherwise
// names the checks that fail.
func (c *Client) Ready(ctx context.Context) error {
	body, err := c.api.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).DoRaw(ctx)
	if err == nil {
		return nil
	}
	var failing []string
	for line := range strings.Lines(string(body)) {
		if check, ok := strings.CutPrefix(line, "[-]"); ok {
			name, _, _ := strings.Cut(check, " ")
			failing = append(failing, name)
		}
	}
	if len(failing) > 0 {
		return fmt.Errorf("the API server at %s is not ready; failing checks: %s", c.server, strings.Join(failing, ", "))
	}
	return fmt.Errorf("the API server at %s is not ready: %w", c.server, err)
}

type warnings struct{ log *slog.Logger }

func (w warnings) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	w.log.WarnContext(ctx, "the API server warns", "warning", text)
}
