package sshconn

import (
	"crypto/rand"
	"crypto/rsa"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

// sign returns the -cert.pub file that ssh-keygen makes with these options.
func sign(t *testing.T, authority, key keyPair, options ...string) string {
	t.Helper()
	cmd := exec.Command(testenv.Tool(t, "ssh-keygen"), append(append([]string{"-s", "ca", "-I", "desk"}, options...), "key.pub")...)
	cmd.Dir = t.TempDir()
	check(t, os.WriteFile(filepath.Join(cmd.Dir, "ca"), []byte(authority.private), 0o600))
	check(t, os.WriteFile(filepath.Join(cmd.Dir, "key.pub"), []byte(key.public), 0o600))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return string(must(os.ReadFile(filepath.Join(cmd.Dir, "key-cert.pub")))(t))
}

func certified(t *testing.T, key keyPair, certificate string) agent.AddedKey {
	parsed, _, _, _, err := ssh.ParseAuthorizedKey([]byte(certificate))
	check(t, err)
	return agent.AddedKey{PrivateKey: key.raw, Certificate: parsed.(*ssh.Certificate)}
}

func newRSAKey(t *testing.T) keyPair {
	return pairOf(t, must(rsa.GenerateKey(rand.Reader, 2048))(t))
}

func TestACertificateWorksHoweverItIsGiven(t *testing.T) {
	s, authority := startServer(t), newKey(t)
	s.write(t, "authorized_keys", "cert-authority "+authority.public)
	for kind, key := range map[string]keyPair{"ed25519": newKey(t), "rsa": newRSAKey(t)} {
		certificate := sign(t, authority, key, "-n", s.config.User, "-V", "+1h")
		plain, whole := startAgent(t, agent.AddedKey{PrivateKey: key.raw}), startAgent(t, certified(t, key, certificate))
		for name, c := range map[string]Config{
			"beside its key":            {PrivateKey: key.private, Certificate: "\ufeff" + certificate + "\r\n"},
			"with its key in the agent": {Certificate: certificate, AgentSocket: plain},
			"in the agent":              {AgentSocket: whole},
			"given, and in the agent":   {Certificate: certificate, AgentSocket: whole},
		} {
			t.Run(kind+" "+name, func(t *testing.T) {
				c.User, c.Port = s.config.User, s.config.Port
				d := must(NewDialer(c))(t)
				check(t, d.Check([]string{"cert-authority " + authority.public}))
				must(dial(t, d, s.host.public))(t)
			})
		}
	}
	if strings.Contains(s.log(t), "Failed publickey") {
		t.Error("a bare key was offered before its certificate")
	}
}

func TestAnUnusableCertificateFailsAtOnce(t *testing.T) {
	key, other, authority := newKey(t), newKey(t), newKey(t)
	for want, certificate := range map[string]string{
		"is for the key " + Describe(other.public): sign(t, authority, other, "-n", "core"),
		`"desk" expired at 2020-01-0`:              sign(t, authority, key, "-n", "core", "-V", "20200101:20200105"),
		"not valid until":                          sign(t, authority, key, "-n", "core", "-V", "+1d:+2d"),
		"give a user certificate":                  sign(t, authority, key, "-n", "core", "-h"),
		"plain public key":                         key.public,
		"is a private key":                         key.private,
		"not its path":                             "~/.ssh/id_ed25519-cert.pub",
	} {
		_, err := NewDialer(Config{PrivateKey: key.private, Certificate: certificate})
		wantError(t, err, want)
	}
}

func TestAnExpiredCertificateInTheAgentIsNoKey(t *testing.T) {
	key := newKey(t)
	socket := startAgent(t, certified(t, key, sign(t, newKey(t), key, "-n", "core", "-V", "20200101:20200105")))
	wantError(t, must(NewDialer(Config{AgentSocket: socket}))(t).Check([]string{key.public}), "expired")
}
