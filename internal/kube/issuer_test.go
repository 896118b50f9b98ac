package kube

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"
)

func issuerOf(t *testing.T, key crypto.Signer) *Issuer {
	t.Helper()
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "kubernetes"}, SubjectKeyId: []byte{1},
		NotBefore: time.Unix(1e9, 0), NotAfter: time.Unix(4e9, 0), IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	issuer, err := NewIssuer(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}))
	check(t, err)
	issuer.Cluster, issuer.Host, issuer.CACertificate = "lab", "https://k8s.invalid:6443", "ca"
	return issuer
}

func TestDerive(t *testing.T) {
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	curveKey, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	check(t, err)
	keys := map[string]bool{}
	for _, key := range []crypto.Signer{rsaKey, curveKey} {
		for version := range 2 {
			first, err := issuerOf(t, key).Derive("user", version)
			check(t, err)
			second, err := issuerOf(t, key).Derive("user", version)
			check(t, err)
			if keys[first.ClientKey] = true; first != second {
				t.Errorf("a CA with a %T gives two results", key)
			}
		}
	}
	if len(keys) != 4 {
		t.Error("two CAs or versions share a key")
	}
}

// A new release, of the provider or of Go, must not change what is in users' state.
func TestDeriveKeepsItsResult(t *testing.T) {
	credentials, err := issuerOf(t, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))).Derive("user", 1)
	check(t, err)
	if got := fmt.Sprintf("%x", sha256.Sum256([]byte(credentials.Kubeconfig))); got != "9ea0a93487ddaa5edbb52c6ba4e6108815e7845651ae6377ea55998c050173ce" {
		t.Errorf("the kubeconfig's digest is now %s", got)
	}
}

func TestIssueEndsWithTheCA(t *testing.T) {
	issuer := issuerOf(t, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	credentials, err := issuer.Issue("ada", 0, issuer.Ends().Add(time.Hour))
	check(t, err)
	certificates, err := cert.ParseCertsPEM([]byte(credentials.ClientCertificate))
	check(t, err)
	if !certificates[0].NotAfter.Equal(issuer.Ends()) {
		t.Errorf("it ends at %v", certificates[0].NotAfter)
	}
}
