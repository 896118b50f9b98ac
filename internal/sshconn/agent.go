package sshconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

const agentTimeout = 10 * time.Second

// heldKeys are the keys at hand, which can sign until release is called.
type heldKeys struct {
	signers []ssh.Signer
	release func()
	// trouble says why there are not more of them, or why one did not sign.
	trouble error
}

func (h *heldKeys) note(err error) { h.trouble = errors.Join(h.trouble, err) }

// open returns the keys to try, likeliest first: sshd hangs up after six.
func (k *keyring) open(ctx context.Context) *heldKeys {
	h := &heldKeys{release: func() {}}
	if k.own != nil {
		h.signers = append(h.signers, k.own)
	}
	if k.socket != "" {
		h.note(h.addAgent(ctx, k.socket))
	}
	if k.certificate != nil {
		for _, s := range h.signers {
			if certified, err := ssh.NewCertSigner(k.certificate, s); err == nil {
				h.signers = slices.Insert(h.signers, 0, certified)
				break
			}
		}
	}
	seen := map[string]bool{}
	h.signers = slices.DeleteFunc(h.signers, func(s ssh.Signer) bool {
		name := format(s.PublicKey())
		if seen[name] {
			return true
		}
		seen[name] = true
		err := checkDates(s.PublicKey())
		h.note(err)
		return err != nil
	})

	k.mu.Lock()
	defer k.mu.Unlock()
	slices.SortStableFunc(h.signers, func(a, b ssh.Signer) int {
		return cmp.Compare(k.rank[format(b.PublicKey())], k.rank[format(a.PublicKey())])
	})
	return h
}

func (h *heldKeys) addAgent(ctx context.Context, socket string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return fmt.Errorf("the SSH agent cannot be reached: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	h.release = func() {
		stop()
		_ = conn.Close()
	}
	// Only the listing is timed, since signing may wait for the user's touch.
	_ = conn.SetDeadline(time.Now().Add(agentTimeout))
	signers, err := agent.NewClient(conn).Signers()
	if err != nil {
		return fmt.Errorf("the SSH agent at %s did not list its keys: %w", socket, err)
	}
	_ = conn.SetDeadline(time.Time{})
	for _, s := range signers {
		if signer, ok := s.(ssh.AlgorithmSigner); ok {
			s = agentSigner{signer, h}
		}
		h.signers = append(h.signers, s)
	}
	return nil
}

// agentSigner notes a failure to sign, which the login would pass over.
type agentSigner struct {
	ssh.AlgorithmSigner
	held *heldKeys
}

func (s agentSigner) SignWithAlgorithm(rand io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signature, err := s.AlgorithmSigner.SignWithAlgorithm(rand, data, algorithm)
	if err != nil {
		s.held.note(fmt.Errorf("the SSH agent did not sign with %s: %w", Describe(format(s.PublicKey())), err))
	}
	return signature, err
}
