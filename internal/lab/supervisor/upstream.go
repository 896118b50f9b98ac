//go:build linux

package supervisor

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/image"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// With real Flatcar, the rack still has no route out. Its mirror asks the
// keeper, which is on the host's network, for the few things listed here.

const upstreamSocket = lab.Dir + "/upstream.sock"

// origins maps a prefix of the mirror's paths to what replaces it.
func origins() map[string]string {
	all := map[string]string{
		"/flatcar/amd64-usr/":                    "https://stable.release.flatcar-linux.net/amd64-usr/",
		"/flatcar/Flatcar_Image_Signing_Key.asc": "https://www.flatcar.org/security/image-signing-key/Flatcar_Image_Signing_Key.asc",
	}
	for name, version := range map[string]string{spec.KubernetesExtension: image.KubernetesVersion, spec.KeepalivedExtension: spec.DefaultKeepalivedVersion} {
		for _, path := range []string{name + "/", name + "-v" + version + "-x86-64.raw"} {
			all["/extensions/"+path] = "https://extensions.flatcar.org/extensions/" + path
		}
	}
	for _, name := range []string{"pause", "etcd", "coredns", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"} {
		all["/v2/"+name+"/"] = "https://registry.k8s.io/v2/" + name + "/"
	}
	return all
}

// following is a transport that follows redirects, which lead to hosts that
// nothing in the rack can reach.
type following struct{}

func (following) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.RequestURI = ""
	return http.DefaultClient.Do(r)
}

func upstream(origins map[string]string) http.Handler {
	mux := http.NewServeMux()
	for prefix, origin := range origins {
		base, _ := url.Parse(origin) // they are constants
		mux.Handle("GET "+prefix, &httputil.ReverseProxy{Transport: following{}, Rewrite: func(r *httputil.ProxyRequest) {
			target := *base
			target.Path += strings.TrimPrefix(r.In.URL.Path, prefix)
			r.Out.URL, r.Out.Host = &target, ""
		}})
	}
	return mux
}

// serveUpstream runs in the keeper.
func serveUpstream(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", upstreamSocket)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: upstream(origins()), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // it ends with the keeper
	return nil
}

// passOn has the mirror send downloads to the keeper.
func passOn(mux *http.ServeMux) {
	keeper := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "keeper"})
	keeper.Transport = &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", upstreamSocket)
	}}
	for prefix := range origins() {
		mux.Handle("GET "+prefix, keeper)
	}
}
