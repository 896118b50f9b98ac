//go:build linux

package supervisor

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

// startPrivateRegistry serves the mirror's images by TLS to those who log in, behind the site's proxy.
func (r *Rack) startPrivateRegistry(ctx context.Context, log *slog.Logger) error {
	chain, key, err := cert.GenerateSelfSignedCertKey(lab.PrivateRegistry, nil, nil)
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return err
	}
	r.info.RegistryCertificate, r.info.RegistryPassword = string(chain), rand.Text()
	registry, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	proxy, err := new(net.ListenConfig).Listen(ctx, "tcp", lab.ProxyAddress)
	if err != nil {
		return err
	}
	serve := func(what string, listener net.Listener, handler http.Handler) {
		server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
		log.Error(what+" stopped", "error", server.Serve(listener))
	}
	mirror := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: lab.OperatorAddress})
	mirror.Transport = &http.Transport{}
	go serve("the private registry", tls.NewListener(registry, &tls.Config{Certificates: []tls.Certificate{pair}}), withLogin(r.info.RegistryPassword, mirror))
	go serve("the proxy", proxy, tunnelTo(registry.Addr().String()))
	return nil
}

func withLogin(password string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); user != lab.RegistryUsername || given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="rack"`)
			http.Error(w, "log in", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// tunnelTo is a proxy that leads only to the private registry, so that whatever else is sent to it fails.
func tunnelTo(registry string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != lab.PrivateRegistry+":443" {
			http.Error(w, "the proxy leads only to "+lab.PrivateRegistry, http.StatusForbidden)
			return
		}
		server, err := new(net.Dialer).DialContext(r.Context(), "tcp", registry)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer server.Close()
		client, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(server, buffered)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
	})
}
