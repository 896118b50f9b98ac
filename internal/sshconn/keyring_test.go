package sshconn

import (
	"bufio"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

const passphrase = "correct horse"

func encrypt(t *testing.T, key keyPair) string {
	return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(key.raw, "", []byte(passphrase)))(t)))
}

// startAgent runs OpenSSH's agent with these keys, and returns its socket.
func startAgent(t *testing.T, keys ...agent.AddedKey) string {
	t.Helper()
	program := testenv.Tool(t, "ssh-agent")
	// A test's own directory can be too long for a socket's path.
	dir := must(os.MkdirTemp("", "agent"))(t)
	socket := filepath.Join(dir, "s")
	cmd := exec.CommandContext(t.Context(), program, "-D", "-s", "-a", socket)
	stdout := must(cmd.StdoutPipe())(t)
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait()
		_ = os.RemoveAll(dir)
	})
	must(bufio.NewReader(stdout).ReadString('\n'))(t)

	conn := must(net.Dial("unix", socket))(t)
	defer conn.Close()
	client := agent.NewClient(conn)
	for _, key := range keys {
		check(t, client.Add(key))
	}
	return socket
}

func TestAKeyWorksHoweverItIsGiven(t *testing.T) {
	s := startServer(t)
	encrypted, socket := encrypt(t, s.client), startAgent(t, agent.AddedKey{PrivateKey: s.client.raw})
	for name, c := range map[string]Config{
		"encrypted, with its passphrase": {PrivateKey: encrypted, Passphrase: passphrase},
		"encrypted, and in the agent":    {PrivateKey: encrypted, AgentSocket: socket},
		"only in the agent":              {AgentSocket: socket},
		"with CRLF and blank lines":      {PrivateKey: "\r\n" + strings.ReplaceAll(s.client.private, "\n", "\r\n") + "\r\n"},
		"with a needless passphrase":     {PrivateKey: s.client.private, Passphrase: passphrase},
		"beside an agent that is gone":   {PrivateKey: s.client.private, AgentSocket: filepath.Join(s.dir, "gone")},
	} {
		t.Run(name, func(t *testing.T) {
			c.User, c.Port = s.config.User, s.config.Port
			d := must(NewDialer(c))(t)
			check(t, d.Check([]string{s.client.public}))
			must(dial(t, d, s.host.public))(t)
		})
	}
}

func TestALoginCanBeKeptToTheKeysThatStay(t *testing.T) {
	s, next := startServer(t), newKey(t)
	d := must(NewDialer(Config{User: s.config.User, Port: s.config.Port, PrivateKey: s.client.private, AgentSocket: startAgent(t, agent.AddedKey{PrivateKey: next.raw})}))(t)
	if _, err := dial(t, d.Only([]string{next.public}), s.host.public); !errors.Is(err, ErrAuthentication) {
		t.Errorf("with a key that the server lacks, the login gave %v", err)
	}
	must(dial(t, d.Only([]string{next.public, s.client.public}), s.host.public))(t)
}

func TestAnUnusableKeyFailsAtOnce(t *testing.T) {
	key := newKey(t)
	encrypted, socket := encrypt(t, key), startAgent(t, agent.AddedKey{PrivateKey: newKey(t).raw})
	for name, c := range map[string]struct {
		config Config
		want   string
	}{
		"no passphrase":            {Config{PrivateKey: encrypted}, "give its passphrase"},
		"another key in the agent": {Config{PrivateKey: encrypted, AgentSocket: socket}, "give its passphrase"},
		"wrong passphrase":         {Config{PrivateKey: encrypted, Passphrase: "wrong horse"}, "does not unlock"},
		"a public key":             {Config{PrivateKey: key.public}, "without .pub"},
		"a path":                   {Config{PrivateKey: "~/.ssh/horse"}, "not its path"},
		"cut short":                {Config{PrivateKey: key.private[:200]}, "cannot be used"},
		"no such port":             {Config{Port: 65536}, "1 to 65535"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := NewDialer(c.config)
			wantError(t, err, c.want)
			if strings.Contains(err.Error(), "horse") {
				t.Errorf("the error repeats a secret: %v", err)
			}
		})
	}
}

func TestCheckNeedsAnAuthorizedKey(t *testing.T) {
	ours, theirs := newKey(t), newKey(t)
	d := must(NewDialer(Config{PrivateKey: ours.private}))(t)
	check(t, d.Check([]string{theirs.public + "\r\n\r\nno-pty " + ours.public + " me@desk\r\n"}))
	wantError(t, d.Check([]string{theirs.public}), Describe(ours.public))
	wantError(t, must(NewDialer(Config{}))(t).Check([]string{ours.public}), "no SSH key")
	wantError(t, must(NewDialer(Config{AgentSocket: filepath.Join(t.TempDir(), "s")}))(t).Check(nil), "agent cannot be reached")
}

func TestCheckPassesACertificate(t *testing.T) {
	key := newKey(t)
	cert := &ssh.Certificate{Key: must(ssh.NewPublicKey(key.raw.Public()))(t), CertType: ssh.UserCert, ValidPrincipals: []string{"core"}, ValidBefore: ssh.CertTimeInfinity}
	check(t, cert.SignCert(rand.Reader, must(ssh.NewSignerFromKey(newKey(t).raw))(t)))
	socket := startAgent(t, agent.AddedKey{PrivateKey: key.raw, Certificate: cert})
	check(t, must(NewDialer(Config{AgentSocket: socket}))(t).Check([]string{newKey(t).public}))
}

func TestACrowdedAgentOffersTheAuthorizedKeyFirst(t *testing.T) {
	s := startServer(t)
	var keys []agent.AddedKey
	for range 8 {
		keys = append(keys, agent.AddedKey{PrivateKey: newKey(t).raw})
	}
	socket := startAgent(t, append(keys, agent.AddedKey{PrivateKey: s.client.raw})...)
	d := must(NewDialer(Config{AgentSocket: socket, User: s.config.User, Port: s.config.Port}))(t)

	check(t, d.Check([]string{s.client.public}))
	must(dial(t, d, s.host.public))(t)
	if strings.Contains(s.log(t), "Failed publickey") {
		t.Error("another key was offered first")
	}
}
