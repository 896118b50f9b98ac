package sshconn

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// A certificate that was issued just now may start a little after our clock.
const clockSlack = 5 * time.Minute

func parseCertificate(text string) (*ssh.Certificate, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	cert, ok := key.(*ssh.Certificate)
	switch {
	case strings.Contains(text, "PRIVATE KEY"):
		return nil, errors.New("the SSH certificate is a private key; give the file that ends in -cert.pub")
	case err != nil:
		return nil, errors.New("the SSH certificate is not in OpenSSH form; give the content of the -cert.pub file, not its path")
	case !ok:
		return nil, errors.New("the SSH certificate is a plain public key; give the file that ends in -cert.pub")
	case cert.CertType != ssh.UserCert:
		return nil, errors.New("the SSH certificate is a host's; give a user certificate")
	}
	return cert, checkDates(cert)
}

// checkDates fails for a certificate that is not valid now, and for no other key.
func checkDates(key ssh.PublicKey) error {
	// An agent's keys come unparsed.
	parsed, _ := ssh.ParsePublicKey(key.Marshal())
	cert, ok := parsed.(*ssh.Certificate)
	if !ok {
		return nil
	}
	date := func(seconds uint64) string {
		return time.Unix(int64(min(seconds, math.MaxInt64)), 0).UTC().Format(time.RFC3339)
	}
	switch now := time.Now(); {
	case cert.ValidBefore <= uint64(now.Unix()):
		return fmt.Errorf("the SSH certificate %q expired at %s; get a new one", cert.KeyId, date(cert.ValidBefore))
	case cert.ValidAfter > uint64(now.Add(clockSlack).Unix()):
		return fmt.Errorf("the SSH certificate %q is not valid until %s; check this computer's clock", cert.KeyId, date(cert.ValidAfter))
	}
	return nil
}

// certify pairs a certificate with its key, which must be at hand.
func (k *keyring) certify(text string) error {
	cert, err := parseCertificate(text)
	if err != nil {
		return err
	}
	held, agentErr := k.publicKeys()
	for _, key := range held {
		if format(key) == format(cert.Key) || format(key) == format(cert) {
			k.certificate = cert
			k.prefer(cert)
			return nil
		}
	}
	return errors.Join(fmt.Errorf("the SSH certificate is for the key %s, which is neither the private key nor in the SSH agent; give that key, or load it with ssh-add",
		Describe(format(cert.Key))), agentErr)
}
