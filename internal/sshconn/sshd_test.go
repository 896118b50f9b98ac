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
	"sync/atomic"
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
	program, dir string
	config       Config
	client       keyPair
	host         keyPair
	// started counts connections.
	started atomic.Int32
}

func startServer(t *testing.T, moreHostKeys ...keyPair) *server {
	t.Helper()
	s := newServer(t, moreHostKeys...)
	s.serve(t, "127.0.0.1:0")
	return s
}

func newServer(t *testing.T, moreHostKeys ...keyPair) *server {
	t.Helper()
	// sshd is not on an ordinary user's PATH.
	t.Setenv("PATH", os.Getenv("PATH")+string(os.PathListSeparator)+"/usr/sbin")
	s := &server{program: testenv.Tool(t, "sshd"), dir: t.TempDir(), client: newKey(t), host: newKey(t)}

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
	s.write(t, "sshd_config", config)
	s.write(t, "log", "")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("sshd's log:\n%s", s.log(t))
		}
	})
	s.config = Config{PrivateKey: s.client.private, User: must(user.Current())(t).Username}
	return s
}

func (s *server) command(args ...string) *exec.Cmd {
	return exec.Command(s.program, append(args, "-f", filepath.Join(s.dir, "sshd_config"), "-E", filepath.Join(s.dir, "log"))...)
}

// configure adds a line to sshd_config, for the connections to come.
func (s *server) configure(t *testing.T, line string) {
	t.Helper()
	s.write(t, "sshd_config", string(must(os.ReadFile(filepath.Join(s.dir, "sshd_config")))(t))+line+"\n")
}

func (s *server) serve(t *testing.T, address string) {
	t.Helper()
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	s.config.Port = listenAt(t, address, &running, func(conn net.Conn) {
		s.started.Add(1)
		socket, err := conn.(*net.TCPConn).File()
		if err != nil {
			t.Error(err)
			return
		}
		defer socket.Close()
		cmd := s.command("-i")
		cmd.Stdin, cmd.Stdout = socket, socket
		_ = cmd.Run()
	})
}

// daemon runs sshd on a port of its own, which is where MaxStartups applies.
func (s *server) daemon(t *testing.T) {
	t.Helper()
	s.config.Port = freePort(t)
	cmd := s.command("-D", "-o", "PidFile none", "-o", fmt.Sprint("ListenAddress 127.0.0.1:", s.config.Port))
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	eventually(t, "sshd listens", func() bool { return strings.Contains(s.log(t), "Server listening") })
}

func freePort(t *testing.T) int {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func local(port int) string { return fmt.Sprint("127.0.0.1:", port) }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

// listen serves a loopback port until the test ends.
func listen(t *testing.T, running *sync.WaitGroup, serve func(net.Conn)) (port int) {
	t.Helper()
	return listenAt(t, "127.0.0.1:0", running, serve)
}

func listenAt(t *testing.T, address string, running *sync.WaitGroup, serve func(net.Conn)) (port int) {
	t.Helper()
	listener := must(net.Listen("tcp", address))(t)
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
