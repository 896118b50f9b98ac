package sshconn

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Check fails when none of our keys is among the authorized ones, and passes
// when it cannot tell, as with certificates. Later logins offer the keys that
// matched first, so that a crowded agent does not use up sshd's patience.
func (d *Dialer) Check(authorizedKeys []string) error { return d.CheckEdit(nil, authorizedKeys) }

// CheckEdit is Check for keys that take the place of others. A certificate
// that those admitted is not taken on trust.
func (d *Dialer) CheckEdit(from, to []string) error {
	ours, agentErr := d.keys.publicKeys()
	if len(ours) == 0 {
		return errors.Join(errors.New("there is no SSH key to log in with; load one into an SSH agent with ssh-add, or give the provider a private key"), agentErr)
	}
	usable, hindrances := admitted(ours, to)
	for _, key := range usable {
		d.keys.prefer(key)
	}
	before, _ := admitted(ours, from)
	// The machine may trust the issuer through its sshd configuration.
	certified := slices.ContainsFunc(ours, func(key ssh.PublicKey) bool { return issuer(key) != nil })
	if len(usable) > 0 || certified && len(before) == 0 {
		return nil
	}
	if hindrances != nil {
		return errors.Join(hindrances, agentErr)
	}
	var names []string
	for _, key := range ours {
		names = append(names, Describe(format(key)))
	}
	return errors.Join(fmt.Errorf("none of the SSH keys at hand (%s) is in ssh_authorized_keys; add one there, or load an authorized key with ssh-add", strings.Join(names, ", ")), agentErr)
}

// admitted returns those of our keys that can do the provider's work, and why others that are listed cannot.
func admitted(ours []ssh.PublicKey, authorizedKeys []string) (usable []ssh.PublicKey, hindrances error) {
	for _, a := range authorizations(authorizedKeys) {
		for _, key := range ours {
			listed := key
			if a.has("cert-authority") {
				listed = issuer(key)
			}
			if listed == nil || format(listed) != format(a.key) {
				continue
			}
			if err := a.hindrance(); err != nil {
				hindrances = errors.Join(hindrances, fmt.Errorf("the provider cannot work with %s as ssh_authorized_keys has it: %w", Describe(format(a.key)), err))
			} else {
				usable = append(usable, key)
			}
		}
	}
	return usable, hindrances
}

// keepTo returns the signers that the authorized keys admit, or all if those are nil. If they
// admit none, it returns the certificates, whose issuer a machine may trust in another way.
func keepTo(authorizedKeys []string, signers []ssh.Signer) []ssh.Signer {
	if authorizedKeys == nil {
		return signers
	}
	listed := slices.DeleteFunc(slices.Clone(signers), func(s ssh.Signer) bool {
		usable, _ := admitted([]ssh.PublicKey{s.PublicKey()}, authorizedKeys)
		return len(usable) == 0
	})
	if len(listed) > 0 {
		return listed
	}
	return slices.DeleteFunc(signers, func(s ssh.Signer) bool { return issuer(s.PublicKey()) == nil })
}

// issuer is nil for a key that is no certificate.
func issuer(key ssh.PublicKey) ssh.PublicKey {
	// An agent's keys come unparsed.
	parsed, _ := ssh.ParsePublicKey(key.Marshal())
	if cert, ok := parsed.(*ssh.Certificate); ok {
		return cert.SignatureKey
	}
	return nil
}
