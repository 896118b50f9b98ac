package sshconn

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh/agent"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

func TestKeyFilesAsProgramsWriteThem(t *testing.T) {
	run := func(program string, args ...string) string {
		return string(must(exec.CommandContext(t.Context(), testenv.Tool(t, program), args...).Output())(t))
	}
	read := func(path string) string { return string(must(os.ReadFile(path))(t)) }
	loads := func(path string) {
		t.Helper()
		public := run("ssh-keygen", "-y", "-P", passphrase, "-f", path)
		text := read(path)
		for _, saved := range []string{text, strings.ReplaceAll(text, "\n", "\r"), "\ufeff  " + strings.ReplaceAll(text, "\n", " \r\n  ")} {
			check(t, must(NewDialer(Config{PrivateKey: saved, Passphrase: passphrase}))(t).Check([]string{public}))
		}
	}
	curve, pem, pkcs8 := filepath.Join(t.TempDir(), "key"), filepath.Join(t.TempDir(), "key"), filepath.Join(t.TempDir(), "key")

	check(t, os.WriteFile(curve, []byte(run("openssl", "ecparam", "-name", "prime256v1", "-genkey")), 0o600))
	loads(curve)
	run("ssh-keygen", "-t", "ecdsa", "-m", "PEM", "-N", passphrase, "-f", pem)
	loads(pem)

	run("ssh-keygen", "-t", "ecdsa", "-m", "PKCS8", "-N", passphrase, "-f", pkcs8)
	_, err := NewDialer(Config{PrivateKey: read(pkcs8), Passphrase: passphrase})
	wantError(t, err, "ssh-keygen -p -f FILE")
	must(NewDialer(Config{PrivateKey: read(pkcs8), AgentSocket: startAgent(t, agent.AddedKey{PrivateKey: newKey(t).raw})}))(t)
	run("ssh-keygen", "-p", "-P", passphrase, "-N", passphrase, "-f", pkcs8)
	loads(pkcs8)
}

func TestAKeyInAnotherFormIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"PuTTY-User-Key-File-3: ssh-ed25519\n":            "puttygen",
		"---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----\n":    "ssh-keygen -i",
		"-----BEGIN PUBLIC KEY-----\n":                    "is a public key",
		strings.ReplaceAll(newKey(t).private, "\n", `\n`): "line breaks",
	} {
		_, err := NewDialer(Config{PrivateKey: text})
		wantError(t, err, want)
	}
}
