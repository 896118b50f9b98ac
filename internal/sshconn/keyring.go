package sshconn

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// keyring is the configured key and whatever the agent holds at the moment.
type keyring struct {
	own         ssh.Signer
	certificate *ssh.Certificate
	socket      string

	mu sync.Mutex
	// rank orders the keys: above 1 are those that worked, the latest on top; at 1
	// those that should; and below 0 those that were only ever refused.
	rank   map[string]int
	logins int
}

func newKeyring(c Config) (*keyring, error) {
	k := &keyring{socket: c.AgentSocket, rank: map[string]int{}}
	if text := trim(c.PrivateKey); text != "" {
		if err := k.load(text, c.Passphrase); err != nil {
			return nil, err
		}
	}
	if text := trim(c.Certificate); text != "" {
		if err := k.certify(text); err != nil {
			return nil, err
		}
	}
	return k, nil
}

func trim(file string) string { return strings.TrimSpace(strings.TrimPrefix(file, "\ufeff")) }

func (k *keyring) load(text, passphrase string) (err error) {
	pem := []byte(text + "\n")
	k.own, err = ssh.ParsePrivateKey(pem)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		if passphrase == "" {
			return k.findInAgent(locked.PublicKey)
		}
		k.own, err = ssh.ParsePrivateKeyWithPassphrase(pem, []byte(passphrase))
	}
	switch {
	case err == nil:
		k.prefer(k.own.PublicKey())
		return nil
	case errors.Is(err, x509.IncorrectPasswordError):
		return errors.New("the passphrase does not unlock the SSH private key")
	case strings.Contains(text, "PRIVATE KEY"):
		return fmt.Errorf("the SSH private key cannot be used (%w); load it into an SSH agent, or give another", err)
	}
	if _, _, _, _, err := ssh.ParseAuthorizedKey(pem); err == nil {
		return errors.New("the SSH private key is a public key; give the file without .pub")
	}
	return errors.New("the SSH private key is not in OpenSSH or PEM form; give the key file's content, not its path")
}

// findInAgent lets the agent stand in for an encrypted key. Old PEM files hide
// their public half, and then any key in the agent has to do.
func (k *keyring) findInAgent(public ssh.PublicKey) error {
	held, err := k.publicKeys()
	for _, key := range held {
		if public == nil || format(key) == format(public) {
			k.prefer(key)
			return nil
		}
	}
	return errors.Join(errors.New("the SSH private key is encrypted; give its passphrase, or load it into an SSH agent with ssh-add"), err)
}

func (k *keyring) publicKeys() ([]ssh.PublicKey, error) {
	held := k.open(context.Background())
	defer held.release()
	keys := make([]ssh.PublicKey, len(held.signers))
	for i, s := range held.signers {
		keys[i] = s.PublicKey()
	}
	return keys, held.trouble
}

func (k *keyring) origin(key ssh.PublicKey) string {
	switch held, inAgent := key.(*agent.Key); {
	case inAgent && held.Comment != "":
		return fmt.Sprintf("%q in the SSH agent", held.Comment)
	case k.own != nil && format(key) == format(k.own.PublicKey()):
		return "the configured private key"
	case k.certificate != nil && format(key) == format(k.certificate):
		return "the configured certificate"
	}
	return "in the SSH agent"
}

func (k *keyring) prefer(key ssh.PublicKey) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.rank[format(key)] = max(k.rank[format(key)], 1)
}

func (k *keyring) accepted(key ssh.PublicKey) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.logins++
	k.rank[format(key)] = 1 + k.logins
}

// refused lets the next login begin where a server cut this one off. A key that
// has something to speak for it keeps its place.
func (k *keyring) refused(key ssh.PublicKey) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.rank[format(key)] <= 0 {
		k.rank[format(key)]--
	}
}

// Check fails when none of our keys is among the authorized ones, and passes
// when it cannot tell, as with certificates. Later logins offer the keys that
// matched first, so that a crowded agent does not use up sshd's patience.
func (d *Dialer) Check(authorizedKeys []string) error {
	ours, agentErr := d.keys.publicKeys()
	if len(ours) == 0 {
		return errors.Join(errors.New("there is no SSH key to log in with; load one into an SSH agent with ssh-add, or give the provider a private key"), agentErr)
	}

	var authorized []string
	for line := range strings.Lines(strings.Join(authorizedKeys, "\n")) {
		if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil {
			authorized = append(authorized, format(key))
		}
	}
	usable := false
	var names []string
	for _, key := range ours {
		if slices.Contains(authorized, format(key)) {
			d.keys.prefer(key)
			usable = true
		}
		// The machine may trust the issuer through its sshd configuration.
		usable = usable || strings.Contains(key.Type(), "-cert-")
		names = append(names, Describe(format(key)))
	}
	if usable {
		return nil
	}
	return errors.Join(fmt.Errorf("none of the SSH keys at hand (%s) is in ssh_authorized_keys; add one there, or load an authorized key with ssh-add", strings.Join(names, ", ")), agentErr)
}
