package sshconn

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
)

// HostKeyError means that the server is not the one that was pinned. Nothing
// was sent to it, not even the user's name.
type HostKeyError struct {
	// Want and Got are in authorized_keys form. Got is empty when the server
	// has no key of the pinned type.
	Want, Got string
}

func (e *HostKeyError) Error() string {
	if e.Got == "" {
		return fmt.Sprintf("the SSH server has no host key of the same type as the pinned %s", Describe(e.Want))
	}
	return fmt.Sprintf("the SSH host key is %s, not the pinned %s", Describe(e.Got), Describe(e.Want))
}

// Describe returns the type and fingerprint of a key in authorized_keys form.
func Describe(line string) string {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil {
		return line
	}
	return key.Type() + " " + ssh.FingerprintSHA256(key)
}

func format(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// hostCheck holds one login to one host key. Without a pin, the first key
// seen becomes the pin for later key exchanges.
type hostCheck struct {
	pin ssh.PublicKey

	mu       sync.Mutex
	accepted string
}

func newHostCheck(pin string) (*hostCheck, error) {
	if pin == "" {
		return &hostCheck{}, nil
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(pin))
	if err != nil {
		return nil, fmt.Errorf("the pinned host key %q is not in authorized_keys form: %w", pin, err)
	}
	return &hostCheck{pin: key}, nil
}

// algorithms names only the pinned key's, because a server has several keys
// and would look like a stranger if it presented another.
func (h *hostCheck) algorithms() []string {
	if h.pin == nil {
		return keyAlgorithms
	}
	return algorithmsOf(h.pin.Type())
}

var keyAlgorithms = []string{
	ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
}

func algorithmsOf(keyType string) []string {
	switch keyType {
	case ssh.KeyAlgoRSA:
		return []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	case ssh.CertAlgoRSAv01:
		return []string{ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01}
	}
	return []string{keyType}
}

func (h *hostCheck) verify(_ string, _ net.Addr, key ssh.PublicKey) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	want, got := h.accepted, format(key)
	if h.pin != nil {
		want = format(h.pin)
	}
	if want != "" && want != got {
		return &HostKeyError{Want: want, Got: got}
	}
	h.accepted = got
	return nil
}

func (h *hostCheck) seen() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.accepted
}

// mismatch returns the *HostKeyError behind a failed handshake, or nil.
func (h *hostCheck) mismatch(err error) error {
	if wrong, ok := errors.AsType[*HostKeyError](err); ok {
		return wrong
	}
	if failed, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok && failed.What == "host key" && h.pin != nil {
		return &HostKeyError{Want: format(h.pin)}
	}
	return nil
}
