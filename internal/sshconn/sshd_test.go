package sshconn

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

type keyPair struct {
	raw             crypto.Signer
	private, public string
}

func pairOf(t *testing.T, raw crypto.Signer) keyPair {
	t.Helper()
	return keyPair{
		raw:     raw,
		private: string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(raw, ""))(t))),
		public:  format(must(ssh.NewPublicKey(raw.Public()))(t)),
	}
}

func newKey(t *testing.T) keyPair {
	t.Helper()
	_, raw, err := ed25519.GenerateKey(nil)
	check(t, err)
	return pairOf(t, raw)
}

// server is OpenSSH's sshd, started for each connection as Flatcar's is.
type server struct {
	dir    string
	config Config
	client keyPair
	host   keyPair
}

func startServer(t *testing.T, moreHostKeys ...keyPair) *server {
	t.Helper()
	// sshd is not on an ordinary user's PATH.
	t.Setenv("PATH", os.Getenv("PATH")+string(os.PathListSeparator)+"/usr/sbin")
	sshd := testenv.Tool(t, "sshd")
	s := &server{dir: t.TempDir(), client: newKey(t), host: newKey(t)}

	config := string(must(os.ReadFile("testdata/sshd_config"))(t))
	for i, key := range append(moreHostKeys, s.host) {
		config += fmt.Sprintf("HostKey %s\n", s.write(t, fmt.Sprint("host", i), key.private))
	}
	config += fmt.Sprintf("AuthorizedKeysFile %s\nSetEnv HOME=%s\n", s.write(t, "authorized_keys", s.client.public), s.dir)
	if os.Geteuid() == 0 {
		check(t, os.MkdirAll("/run/sshd", 0o755))
		// Without PAM, sshd turns away an account whose password is locked.
		if shadow, _ := os.ReadFile("/etc/shadow"); bytes.HasPrefix(shadow, []byte("root:!")) {
			config += "UsePAM yes\n"
		}
	}
	args := []string{"-i", "-f", s.write(t, "sshd_config", config), "-E", s.write(t, "log", "")}

	var running sync.WaitGroup
	t.Cleanup(func() {
		running.Wait()
		if t.Failed() {
			t.Logf("sshd's log:\n%s", s.log(t))
		}
	})
	port := listen(t, &running, func(conn net.Conn) {
		socket, err := conn.(*net.TCPConn).File()
		if err != nil {
			t.Error(err)
			return
		}
		defer socket.Close()
		cmd := exec.Command(sshd, args...)
		cmd.Stdin, cmd.Stdout = socket, socket
		_ = cmd.Run()
	})
	s.config = Config{PrivateKey: s.client.private, User: must(user.Current())(t).Username, Port: port}
	return s
}

// listen serves a loopback port until the test ends.
func listen(t *testing.T, running *sync.WaitGroup, serve func(net.Conn)) (port int) {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { _ = listener.Close() })
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				defer conn.Close()
				serve(conn)
			})
		}
	})
	return listener.Addr().(*net.TCPAddr).Port
}

func (s *server) write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(s.dir, name)
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (s *server) log(t *testing.T) string {
	t.Helper()
	return string(must(os.ReadFile(filepath.Join(s.dir, "log")))(t))
}

func (s *server) connect(t *testing.T) *Conn {
	t.Helper()
	return must(dial(t, must(NewDialer(s.config))(t), s.host.public))(t)
}

// dial ends its context on return, which must not end the connection.
func dial(t *testing.T, d *Dialer, pin string) (*Conn, error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	conn, err := d.Dial(ctx, "127.0.0.1", pin)
	if err == nil {
		t.Cleanup(func() { _ = conn.Close() })
	}
	return conn, err
}
