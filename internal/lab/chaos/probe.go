//go:build linux

package chaos

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"
)

const (
	probeTimeout = 2 * time.Second
	// probePause is far less than a restart of etcd takes.
	probePause = 250 * time.Millisecond
)

// Dial connects from inside the rack.
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

// Prober asks etcd's members whether they run.
type Prober struct{ client *http.Client }

// NewProber takes a client's certificate, its key and the CA, in PEM.
func NewProber(dial Dial, credential []byte) (Prober, error) {
	pair, err := tls.X509KeyPair(credential, credential)
	if err != nil {
		return Prober{}, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(credential)
	transport := &http.Transport{
		// A dial outlasts the request that began it, and those to a silent machine would pile up.
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, probeTimeout)
			defer cancel()
			return dial(ctx, network, address)
		},
		TLSClientConfig: &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots},
	}
	return Prober{&http.Client{Transport: transport, Timeout: probeTimeout}}, nil
}

// Watch adds what the member at a host and port does to the history, until ctx ends.
func (p Prober) Watch(ctx context.Context, member, address string, history *History) {
	for pause(ctx, probePause) {
		history.Add(p.probe(context.WithoutCancel(ctx), member, address))
	}
}

// probe dates a success by its start and a failure by its end, so that a fault
// in between comes after the one and before the other.
func (p Prober) probe(ctx context.Context, member, address string) Event {
	start := time.Now()
	switch err := p.Ask(ctx, address); {
	case err == nil:
		return Event{At: start, Member: member, Kind: Answered}
	case errors.Is(err, syscall.ECONNREFUSED):
		return Event{At: time.Now(), Member: member, Kind: Exited}
	}
	return Event{At: time.Now(), Member: member, Kind: Silent}
}

// Ask fails unless the member at a host and port runs.
func (p Prober) Ask(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address+"/health?serializable=true", nil)
	if err != nil {
		return err
	}
	response, err := p.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	// This keeps the connection.
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// pause reports whether the time has passed before ctx has ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
