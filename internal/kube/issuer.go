package kube

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/big"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Issuer signs administrators' certificates. It holds the CA's key, and so is never stored or logged.
type Issuer struct {
	// Cluster is the name in kubeconfigs. Host and CACertificate say how to reach and know its API.
	Cluster, Host, CACertificate string

	ca  *x509.Certificate
	key crypto.Signer
}

// NewIssuer takes the CA's certificate and key, in PEM form.
func NewIssuer(certificate, key []byte) (*Issuer, error) {
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's CA: %w", err)
	}
	signer, ok := pair.PrivateKey.(crypto.Signer)
	if !ok {
		return nil, errors.New("the key of the cluster's CA cannot sign")
	}
	return &Issuer{ca: pair.Leaf, key: signer}, nil
}

// Ends returns when the CA expires, and all that it has signed.
func (i *Issuer) Ends() time.Time { return i.ca.NotAfter }

// Issue gives a user a new key, which is an administrator's until it ends or the version is revoked.
func (i *Issuer) Issue(user string, version int, ends time.Time) (Credentials, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Credentials{}, err
	}
	return i.sign(rand.Reader, key, user, version, ends)
}

// Derive is Issue with a result that follows from the CA alone, and lasts as long. So it is
// the same from any controller at any time, with nothing stored. A change to any byte of
// it would show as a change in every user's plan.
func (i *Issuer) Derive(user string, version int) (Credentials, error) {
	secret, err := x509.MarshalPKCS8PrivateKey(i.key)
	if err != nil {
		return Credentials{}, err
	}
	// One number in four billion is too large for the curve.
	for attempt := range 8 {
		number, err := hkdf.Key(sha256.New, secret, nil, fmt.Sprintf("liveboot kubeconfig %s %d %d", user, version, attempt), 32)
		if err != nil {
			return Credentials{}, err
		}
		if key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), number); err == nil {
			// Given no randomness, an ECDSA key signs by RFC 6979. The other kinds use none.
			return i.sign(nil, key, user, version, i.Ends())
		}
	}
	return Credentials{}, errors.New("no key follows from the cluster's CA")
}

func (i *Issuer) sign(random io.Reader, key *ecdsa.PrivateKey, user string, version int, ends time.Time) (Credentials, error) {
	public, err := key.PublicKey.Bytes()
	if err != nil {
		return Credentials{}, err
	}
	if ends.After(i.Ends()) {
		ends = i.Ends()
	}
	serial := sha256.Sum256(public)
	certificate, err := x509.CreateCertificate(random, &x509.Certificate{
		SerialNumber: new(big.Int).SetBytes(serial[:16]),
		Subject:      pkix.Name{CommonName: user, Organization: []string{adminGroup(version)}},
		// This host's clock may be ahead of the controllers'.
		NotBefore:             i.ca.NotBefore,
		NotAfter:              ends,
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
	}, i.ca, key.Public(), i.key)
	if err != nil {
		return Credentials{}, fmt.Errorf("signing a certificate: %w", err)
	}
	keyText, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return Credentials{}, err
	}
	return Credentials{
		Host: i.Host, CACertificate: i.CACertificate, ClientKey: string(keyText),
		ClientCertificate: string(pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: certificate})),
	}.withKubeconfig(i.Cluster)
}
