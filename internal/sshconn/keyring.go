package sshconn

import (
	"context"
	"errors"
	"fmt"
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
