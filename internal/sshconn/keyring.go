package sshconn

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

const agentTimeout = 10 * time.Second

// keyring is the configured key and whatever the agent holds at the moment.
type keyring struct {
	own    ssh.Signer
	socket string

	mu        sync.Mutex
	preferred map[string]bool
}

func newKeyring(c Config) (*keyring, error) {
	k := &keyring{socket: c.AgentSocket, preferred: map[string]bool{}}
	text := strings.TrimSpace(strings.TrimPrefix(c.PrivateKey, "\ufeff"))
	if text == "" {
		return k, nil
	}
	pem := []byte(text + "\n")

	var err error
	k.own, err = ssh.ParsePrivateKey(pem)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		if c.Passphrase == "" {
			return k, k.findInAgent(locked.PublicKey)
		}
		k.own, err = ssh.ParsePrivateKeyWithPassphrase(pem, []byte(c.Passphrase))
	}
	switch {
	case err == nil:
		return k, nil
	case errors.Is(err, x509.IncorrectPasswordError):
		return nil, errors.New("the passphrase does not unlock the SSH private key")
	case strings.Contains(text, "PRIVATE KEY"):
		return nil, fmt.Errorf("the SSH private key cannot be used (%w); load it into an SSH agent, or give another", err)
	}
	if _, _, _, _, err := ssh.ParseAuthorizedKey(pem); err == nil {
		return nil, errors.New("the SSH private key is a public key; give the file without .pub")
	}
	return nil, errors.New("the SSH private key is not in OpenSSH or PEM form; give the key file's content, not its path")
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

// signers returns the keys to try, likeliest first: sshd hangs up after six.
// An agent's failure is returned beside the keys that remain usable.
func (k *keyring) signers(ctx context.Context) (signers []ssh.Signer, release func(), err error) {
	if k.own != nil {
		signers = append(signers, k.own)
	}
	if k.socket == "" {
		return signers, func() {}, nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", k.socket)
	if err != nil {
		return signers, func() {}, fmt.Errorf("the SSH agent cannot be reached: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	release = func() {
		stop()
		_ = conn.Close()
	}
	// Only the listing is timed, since signing may wait for the user's touch.
	_ = conn.SetDeadline(time.Now().Add(agentTimeout))
	held, err := agent.NewClient(conn).Signers()
	if err != nil {
		return signers, release, fmt.Errorf("the SSH agent at %s did not list its keys: %w", k.socket, err)
	}
	_ = conn.SetDeadline(time.Time{})

	k.mu.Lock()
	defer k.mu.Unlock()
	var rest []ssh.Signer
	for _, s := range held {
		if k.preferred[format(s.PublicKey())] {
			signers = append(signers, s)
		} else {
			rest = append(rest, s)
		}
	}
	return append(signers, rest...), release, nil
}

func (k *keyring) publicKeys() ([]ssh.PublicKey, error) {
	signers, release, err := k.signers(context.Background())
	defer release()
	keys := make([]ssh.PublicKey, len(signers))
	for i, s := range signers {
		keys[i] = s.PublicKey()
	}
	return keys, err
}

func (k *keyring) prefer(key ssh.PublicKey) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.preferred[format(key)] = true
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
