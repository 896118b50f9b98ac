package sshconn

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func newECDSAKey(t *testing.T) keyPair {
	return pairOf(t, must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t))
}

func TestAnyOfAServersHostKeysCanBePinned(t *testing.T) {
	ecdsaKey, rsaKey := newECDSAKey(t), pairOf(t, must(rsa.GenerateKey(rand.Reader, 2048))(t))
	s := startServer(t, rsaKey, ecdsaKey)
	d := must(NewDialer(s.config))(t)
	for name, c := range map[string]struct{ pin, want string }{
		"no pin prefers ed25519": {"", s.host.public},
		"ed25519":                {s.host.public, s.host.public},
		"ecdsa":                  {ecdsaKey.public, ecdsaKey.public},
		"rsa, with a comment":    {rsaKey.public + " root@node\r\n", rsaKey.public},
	} {
		t.Run(name, func(t *testing.T) {
			if got := must(dial(t, d, c.pin))(t).HostKey(); got != c.want {
				t.Errorf("host key %s, want %s", got, c.want)
			}
		})
	}
}

func TestAnUnexpectedHostKeyStopsBeforeLogin(t *testing.T) {
	s := startServer(t)
	d := must(NewDialer(s.config))(t)
	other, otherType := newKey(t).public, newECDSAKey(t).public
	for _, want := range []HostKeyError{{Want: other, Got: s.host.public}, {Want: otherType}} {
		_, err := dial(t, d, want.Want)
		if got, ok := errors.AsType[*HostKeyError](err); !ok || *got != want {
			t.Errorf("got %v, want %v", err, &want)
		}
	}
	_, err := dial(t, d, "not a key")
	wantError(t, err, "authorized_keys form")

	if strings.Contains(s.log(t), "publickey") {
		t.Error("a login was tried")
	}
	s.connect(t)
	if !strings.Contains(s.log(t), "publickey") {
		t.Error("sshd does not log logins, so their absence proves nothing")
	}
}

func TestKnownHostsIsNeitherReadNorWritten(t *testing.T) {
	s := startServer(t)
	home := t.TempDir()
	t.Setenv("HOME", home)
	path, content := filepath.Join(home, ".ssh", "known_hosts"), "* "+newKey(t).public+"\n@revoked * "+s.host.public+"\n"
	check(t, os.Mkdir(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(content), 0o600))

	must(dial(t, must(NewDialer(s.config))(t), ""))(t)
	s.connect(t)

	if got := string(must(os.ReadFile(path))(t)); got != content {
		t.Errorf("known_hosts became %q", got)
	}
	if entries := must(os.ReadDir(filepath.Dir(path)))(t); len(entries) != 1 {
		t.Errorf("~/.ssh holds %v", entries)
	}
}

func TestARefusedLoginIsAnAuthenticationError(t *testing.T) {
	s := startServer(t)
	for name, key := range map[string]string{"another key": newKey(t).private, "no key": ""} {
		config := s.config
		config.PrivateKey = key
		if _, err := dial(t, must(NewDialer(config))(t), s.host.public); !errors.Is(err, ErrAuthentication) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAStalledHandshakeEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	port := listen(t, new(sync.WaitGroup), func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 1))
		cancel()
		_, _ = io.Copy(io.Discard, conn)
	})
	if _, err := must(NewDialer(Config{Port: port}))(t).Dial(ctx, "127.0.0.1", ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
