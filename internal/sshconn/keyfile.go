package sshconn

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
)

// trim undoes what editors and indented heredocs do to a file of keys.
func trim(file string) string {
	lines := strings.Split(strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(file), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// keyBlock passes over what else a PEM file holds, such as a curve's parameters or a certificate.
func keyBlock(text string) *pem.Block {
	block, rest := pem.Decode([]byte(text))
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	return block
}

func (k *keyring) load(text, passphrase string) (err error) {
	block := keyBlock(text)
	if block == nil {
		return notAPrivateKey(text)
	}
	if block.Type == "ENCRYPTED PRIVATE KEY" {
		if passphrase == "" && k.findInAgent(nil) == nil {
			return nil
		}
		return errors.New("the SSH private key is in encrypted PKCS#8 form, which cannot be read; convert a copy to OpenSSH's with ssh-keygen -p -f FILE, or load it with ssh-add and give no passphrase")
	}
	file := pem.EncodeToMemory(block)
	k.own, err = ssh.ParsePrivateKey(file)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		if passphrase == "" {
			return k.findInAgent(locked.PublicKey)
		}
		k.own, err = ssh.ParsePrivateKeyWithPassphrase(file, []byte(passphrase))
	}
	switch {
	case errors.Is(err, x509.IncorrectPasswordError):
		return errors.New("the passphrase does not unlock the SSH private key")
	case err != nil:
		return fmt.Errorf("the SSH private key cannot be used (%w); convert a copy with ssh-keygen -p -f FILE, or load it into an SSH agent instead", err)
	}
	k.prefer(k.own.PublicKey())
	return nil
}

func notAPrivateKey(text string) error {
	_, _, _, _, notPublic := ssh.ParseAuthorizedKey([]byte(text))
	switch {
	case strings.HasPrefix(text, "PuTTY-User-Key-File"):
		return errors.New("the SSH private key is in PuTTY's form; convert it with puttygen FILE -O private-openssh -o NEW")
	case strings.Contains(text, "BEGIN SSH2 ENCRYPTED PRIVATE KEY"):
		return errors.New("the SSH private key is in SSH2 form; convert it with ssh-keygen -i -f FILE")
	case strings.Contains(text, "PRIVATE KEY"):
		return errors.New("the SSH private key cannot be used, since it is cut short or has lost its line breaks; give the whole file, as with file()")
	case notPublic == nil || strings.Contains(text, "PUBLIC KEY"):
		return errors.New("the SSH private key is a public key; give the file without .pub")
	}
	return errors.New("the SSH private key is not in OpenSSH or PEM form; give the key file's content, not its path")
}
