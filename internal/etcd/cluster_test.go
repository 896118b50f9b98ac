package etcd

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// newCredentials makes one certificate that is CA, server and client.
func newCredentials(t *testing.T) Credentials {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "etcd"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	return Credentials{CA: certPEM, Certificate: certPEM, Key: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})}
}

// cluster is real etcd on loopback, with members named a, b, c and so on.
type cluster struct {
	dir     string
	creds   Credentials
	clients map[string]string
	kill    map[string]func()
	// detours sends what is dialled at one address to another.
	detours sync.Map
}

func startCluster(t *testing.T, names ...string) *cluster {
	t.Helper()
	dir := t.TempDir()
	c := &cluster{dir: dir, creds: newCredentials(t), clients: map[string]string{}, kill: map[string]func(){}}
	check(t, os.WriteFile(filepath.Join(dir, "cert"), c.creds.Certificate, 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "key"), c.creds.Key, 0o600))

	addresses := testenv.FreeAddresses(t, 2*len(names))
	var initial []string
	for i, name := range names {
		initial = append(initial, name+"=http://"+addresses[2*i])
	}
	for i, name := range names {
		c.start(t, name, "http://"+addresses[2*i], addresses[2*i+1], "--initial-cluster", strings.Join(initial, ","))
	}
	return c
}

func (c *cluster) start(t *testing.T, name, peer, address string, flags ...string) {
	t.Helper()
	c.clients[name] = address
	client := "https://" + address
	cmd := exec.Command(testenv.Tool(t, "etcd"), append(flags, "--name", name,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
		"--listen-client-urls", client, "--advertise-client-urls", client,
		"--cert-file", "cert", "--key-file", "key", "--trusted-ca-file", "cert", "--client-cert-auth")...)
	var log strings.Builder
	cmd.Dir, cmd.Stderr, cmd.Env = c.dir, &log, []string{"ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH}
	check(t, cmd.Start())
	c.kill[name] = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	t.Cleanup(func() {
		c.kill[name]()
		if t.Failed() {
			t.Logf("log of %s:\n%s", name, &log)
		}
	})
}

// dialer leads etcd's usual port to one member.
func (c *cluster) dialer(name string) DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if address == "127.0.0.1:2379" {
			address = c.clients[name]
		} else if detour, ok := c.detours.Load(address); ok {
			address = detour.(string)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
}

func (c *cluster) connect(t *testing.T, name string) (client *Client) {
	t.Helper()
	eventually(t, func() (err error) {
		client, err = Connect(t.Context(), "127.0.0.1", c.creds, c.dialer(name))
		return err
	})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// await waits for the members to look like want, in sketch's letters.
func await(t *testing.T, client *Client, want string) (members Members) {
	t.Helper()
	eventually(t, func() (err error) {
		if members, err = client.Members(t.Context()); err != nil {
			return err
		}
		got := ""
		for _, m := range members {
			switch {
			case m.Healthy:
				got += "H"
			case m.Running:
				got += "R"
			default:
				got += "D"
			}
		}
		if got != want {
			return fmt.Errorf("the members are %s, want %s", got, want)
		}
		return nil
	})
	return members
}
