//go:build linux

package chaos

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/util/cert"
)

func TestProbeTellsAnExitFromSilence(t *testing.T) {
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		t.Fatal(err)
	}
	var sick atomic.Bool
	member := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if sick.Load() || r.FormValue("serializable") != "true" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	member.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}
	member.StartTLS()
	defer member.Close()
	prober, err := NewProber(new(net.Dialer).DialContext, slices.Concat(chain, key))
	if err != nil {
		t.Fatal(err)
	}
	finds := func(want Kind) {
		t.Helper()
		if got := prober.probe(t.Context(), "c1", member.Listener.Addr().String()); got.Kind != want {
			t.Errorf("got %q, want %q", got.Kind, want)
		}
	}

	finds(Answered)
	sick.Store(true)
	finds(Silent)
	member.Close()
	finds(Exited)
}
