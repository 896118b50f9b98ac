package bootserver

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	macA spec.MAC = "52:54:00:00:00:0a"
	macB spec.MAC = "52:54:00:00:00:0b"

	// forgedVersion is a release whose files do not match their signatures.
	forgedVersion = "6.6.6"
	extensionFile = "kubernetes-v1.34.3-x86-64.raw"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func sum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// origin is a signed mirror on which each file holds its own name.
type origin struct {
	*httptest.Server
	key string
}

func newOrigin(t *testing.T) origin {
	signer, err := openpgp.NewEntity("test", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	must(t, err)
	var key bytes.Buffer
	armoured, err := armor.Encode(&key, openpgp.PublicKeyType, nil)
	must(t, err)
	must(t, signer.Serialize(armoured))
	must(t, armoured.Close())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch name, signature := strings.CutSuffix(path.Base(r.URL.Path), ".sig"); {
		case signature:
			if err := openpgp.DetachSign(w, signer, strings.NewReader(name), nil); err != nil {
				t.Error(err)
			}
		case name == "SHA256SUMS":
			fmt.Fprintf(w, "%s  %s\n", sum(extensionFile), extensionFile)
		case strings.Contains(r.URL.Path, forgedVersion):
			fmt.Fprint(w, "forged")
		default:
			fmt.Fprint(w, name)
		}
	}))
	t.Cleanup(server.Close)
	return origin{server, key.String()}
}

func (o origin) release() *flatcar.Release {
	return &flatcar.Release{Channel: "stable", Version: "4593.2.5", Architecture: "amd64", Mirror: o.URL, SigningKey: o.key}
}

func (o origin) extension() *flatcar.Extension {
	return &flatcar.Extension{Name: "kubernetes", Version: "1.34.3", Architecture: "amd64", Mirror: o.URL}
}

func (o origin) entry() inventory.Entry {
	return inventory.Entry{
		MAC: macA, ClusterID: "c1", Name: "node", Generation: "2", Release: *o.release(),
		KernelArgs: []string{"flatcar.first_boot=1"}, Ignition: []byte(`{"ignition": {"version": "3.4.0"}}`),
	}
}

// onLoopback returns a server that will listen on free ports.
func onLoopback(t *testing.T, directory string) *local {
	loaders := t.TempDir()
	must(t, os.WriteFile(filepath.Join(loaders, "undionly.kpxe"), []byte("loader"), 0o600))
	l := newLocal(Config{Directory: directory, Address: "127.0.0.1", IPXEDirectory: loaders, DisableDHCP: true},
		slog.New(slog.NewTextHandler(t.Output(), nil)))
	l.network.Ports = netboot.Ports{}
	t.Cleanup(func() { must(t, l.Close()) })
	return l
}

func bootURL(t *testing.T, l *local) string {
	listener, err := l.listen(t.Context())
	must(t, err)
	return fmt.Sprintf("http://127.0.0.1:%d", listener.Ports().HTTP)
}

type standing struct {
	*local
	url, token string
	stop       func()
}

// stand returns once the server is healthy.
func stand(t *testing.T, directory, address string) standing {
	socket, err := net.Listen("tcp", address)
	must(t, err)
	s := standing{local: onLoopback(t, directory), url: "https://" + socket.Addr().String()}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- s.serve(ctx, socket.(*net.TCPListener)) }()
	s.stop = sync.OnceFunc(func() { cancel(); must(t, <-done) })
	t.Cleanup(s.stop)
	if status := s.send(t, http.MethodGet, "/healthz", "", nil); status != http.StatusOK {
		t.Fatalf("/healthz gave %d", status)
	}
	text, err := os.ReadFile(filepath.Join(directory, "token"))
	must(t, err)
	s.token = string(text)
	return s
}

func connect(t *testing.T, url, token string) Service {
	client, err := Remote(url, token, nil)
	must(t, err)
	t.Cleanup(func() { must(t, client.Close()) })
	return client
}

func get(t *testing.T, url string) (status int, body string) {
	t.Helper()
	response, err := http.Get(url)
	must(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(data)
}
