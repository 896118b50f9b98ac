//go:build linux

package onnode

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	requestsPath  = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
	servingSigner = "kubernetes.io/kubelet-serving"
	answerLimit   = 30 * time.Second
)

// api makes the approver's three requests. client-go would make the agent several times as large.
type api struct {
	server string
	client *http.Client
}

type metadata struct {
	Name            string            `json:"name,omitempty"`
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	Labels          map[string]string `json:"labels,omitempty"`
}

// request is a CertificateSigningRequest. The API server fills in who made it.
type request struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Request    []byte   `json:"request"`
		SignerName string   `json:"signerName"`
		Usages     []string `json:"usages"`
		Username   string   `json:"username"`
		Groups     []string `json:"groups"`
	} `json:"spec,omitzero"`
	Status struct {
		Conditions []condition `json:"conditions"`
	} `json:"status"`
}

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

type event struct {
	Type   string          `json:"type"`
	Object json.RawMessage `json:"object"`
}

// errOutdated means that someone else has changed or deleted the object.
var errOutdated = errors.New("the object has changed")

// connect reads a kubeconfig that kubeadm wrote.
func connect(kubeconfig string) (api, error) {
	text, err := os.ReadFile(kubeconfig)
	if err != nil {
		return api{}, err
	}
	var config struct {
		Clusters []struct {
			Cluster struct {
				Server string `json:"server"`
				CA     []byte `json:"certificate-authority-data"`
				Name   string `json:"tls-server-name"`
			} `json:"cluster"`
		} `json:"clusters"`
		Users []struct {
			User struct {
				Certificate []byte `json:"client-certificate-data"`
				Key         []byte `json:"client-key-data"`
			} `json:"user"`
		} `json:"users"`
	}
	// The parser's error could quote the key.
	if yaml.Unmarshal(text, &config) != nil || len(config.Clusters) == 0 || len(config.Users) == 0 {
		return api{}, fmt.Errorf("%s is not a kubeconfig with a cluster and a user", kubeconfig)
	}
	cluster, user := config.Clusters[0].Cluster, config.Users[0].User
	login, err := tls.X509KeyPair(user.Certificate, user.Key)
	if err != nil {
		return api{}, fmt.Errorf("reading %s: %w", kubeconfig, err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cluster.CA)
	return api{server: cluster.Server, client: &http.Client{Transport: &http.Transport{
		// A quiet watch learns only from the probes that its server has lost power.
		DialContext: (&net.Dialer{Timeout: 5 * time.Second, KeepAliveConfig: net.KeepAliveConfig{
			Enable: true, Idle: 15 * time.Second, Interval: 5 * time.Second, Count: 3,
		}}).DialContext,
		TLSClientConfig:       &tls.Config{RootCAs: roots, ServerName: cluster.Name, Certificates: []tls.Certificate{login}},
		TLSHandshakeTimeout:   answerLimit,
		ResponseHeaderTimeout: answerLimit,
		DisableKeepAlives:     true,
	}}}, nil
}

func (a api) send(ctx context.Context, method, path string, header http.Header, body []byte) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, a.server+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header
	answer, err := a.client.Do(req)
	if err != nil {
		return nil, err
	}
	if answer.StatusCode == http.StatusOK {
		return answer.Body, nil
	}
	defer answer.Body.Close()
	if method == http.MethodPatch && (answer.StatusCode == http.StatusConflict || answer.StatusCode == http.StatusNotFound) {
		return nil, errOutdated
	}
	text, _ := io.ReadAll(io.LimitReader(answer.Body, 1024))
	return nil, fmt.Errorf("%s %s: %s: %s", method, path, answer.Status, text)
}

// watch sends the requests for serving certificates that there are, and then each change, until the server ends it.
func (a api) watch(ctx context.Context, events chan<- event) error {
	query := url.Values{"watch": {"true"}, "fieldSelector": {"spec.signerName=" + servingSigner}}
	body, err := a.send(ctx, http.MethodGet, requestsPath+"?"+query.Encode(), http.Header{}, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	for stream := json.NewDecoder(body); ; {
		var e event
		if err := stream.Decode(&e); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if e.Type == "ERROR" {
			return fmt.Errorf("the watch ended: %s", e.Object)
		}
		select {
		case events <- e:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// declaredNodes returns the Nodes that have the label of their address.
func (a api) declaredNodes(ctx context.Context) (nodes []metadata, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	header := http.Header{"Accept": {"application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}}
	body, err := a.send(ctx, http.MethodGet, "/api/v1/nodes?labelSelector="+url.QueryEscape(spec.AddressLabel), header, nil)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	var list struct {
		Items []struct {
			Metadata metadata `json:"metadata"`
		} `json:"items"`
	}
	err = json.NewDecoder(body).Decode(&list)
	for _, item := range list.Items {
		nodes = append(nodes, item.Metadata)
	}
	return nodes, err
}

// approve names the version that was judged. So it neither undoes another's verdict, nor reaches a later request of the same name.
func (a api) approve(ctx context.Context, r request) error {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	patch := request{Metadata: metadata{ResourceVersion: r.Metadata.ResourceVersion}}
	patch.Status.Conditions = []condition{{
		Type: "Approved", Status: "True", Reason: "DeclaredNode", Message: "liveboot found only the node's own name and declared address in the request.",
	}}
	text, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	header := http.Header{"Content-Type": {"application/merge-patch+json"}}
	body, err := a.send(ctx, http.MethodPatch, requestsPath+"/"+url.PathEscape(r.Metadata.Name)+"/approval", header, text)
	if err != nil {
		return err
	}
	return body.Close()
}
