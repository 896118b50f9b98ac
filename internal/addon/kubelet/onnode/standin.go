//go:build linux

package onnode

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// A kubelet that asks the cluster for its certificate serves nothing until it has one, unless it finds a
// pair of files to start from. So it is given a self-signed stand-in, which is as good as the one that
// it would make by default. That is not in the node's name, and so the kubelet goes on asking.
const (
	standInCertificate = "/pki/kubelet-server.crt"
	standInKey         = "/pki/kubelet-server.key"
	issuedCertificate  = "/pki/kubelet-server-current.pem"
	defaultCertificate = "/pki/kubelet.crt"
)

// keepServing leaves the kubelet with a certificate, whether or not anything approves its requests.
func (k kubelet) keepServing() error {
	if _, err := tls.LoadX509KeyPair(k.dir+standInCertificate, k.dir+standInKey); err != nil {
		if err := k.writeStandIn(); err != nil {
			return fmt.Errorf("making a certificate for the kubelet to start with: %w", err)
		}
	}
	return k.removeIfExpiring(time.Now())
}

func (k kubelet) writeStandIn() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	// The dates are fixed, as the clock may not be right yet.
	from := time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "a kubelet that awaits approval"},
		NotBefore: from, NotAfter: from.AddDate(100, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	if err := sys.WriteFile(k.dir+standInKey, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})), 0o600); err != nil {
		return err
	}
	return sys.WriteFile(k.dir+standInCertificate, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})), 0o644)
}

// dropExpiring is for a running kubelet, which does not return to the stand-in until it is restarted.
func (k kubelet) dropExpiring(now time.Time) (dropped bool, err error) {
	if ours, _ := readConfiguration(k.dropIn); !ours.ServerTLSBootstrap || !sys.Exists(k.dir+issuedCertificate) {
		return false, nil
	}
	err = k.removeIfExpiring(now)
	return !sys.Exists(k.dir + issuedCertificate), err
}

// removeIfExpiring outruns the daily timer, and leaves a kubelet the time to renew, which it starts on by nine tenths of the life.
func (k kubelet) removeIfExpiring(now time.Time) error {
	c, err := readCertificate(k.dir + issuedCertificate)
	if errors.Is(err, os.ErrNotExist) || err == nil && c.NotAfter.Sub(now) > min(48*time.Hour, c.NotAfter.Sub(c.NotBefore)/20) {
		return nil
	}
	return os.Remove(k.dir + issuedCertificate)
}

// hasUsersCertificate is true if one has been put in place of the kubelet's own, whose name is HOST@TIME.
func (k kubelet) hasUsersCertificate() bool {
	c, err := readCertificate(k.dir + defaultCertificate)
	return err == nil && !strings.Contains(c.Subject.CommonName, "@")
}

// readCertificate returns the first in a file.
func readCertificate(path string) (*x509.Certificate, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			return x509.ParseCertificate(block.Bytes)
		}
	}
	return nil, fmt.Errorf("%s has no certificate", path)
}
