package bootserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
)

const (
	tokenFile       = "token"
	certificateFile = "tls.pem"
)

// token lets client and server prove themselves to each other: the secret is
// the client's proof, and the fingerprint names the server's certificate.
type token struct{ secret, fingerprint string }

var (
	// tokenStart is all that later formats have in common with this one.
	tokenStart  = regexp.MustCompile(`^liveboot([0-9]+)\.`)
	tokenSyntax = regexp.MustCompile(`^liveboot[0-9]+\.([A-Z2-7]{26,})\.([0-9a-f]{64})$`)
)

func parseToken(text string) (token, error) {
	text = strings.TrimSpace(text)
	if m := tokenStart.FindStringSubmatch(text); m != nil && m[1] != "1" {
		return token{}, fmt.Errorf("the boot server's token has format %s, and this version of liveboot knows only format 1: upgrade liveboot", m[1])
	}
	m := tokenSyntax.FindStringSubmatch(text)
	if m == nil {
		return token{}, errors.New("the boot server's token is malformed: use the whole content of the file named token in the server's directory")
	}
	return token{secret: m[1], fingerprint: m[2]}, nil
}

func (t token) encode() string { return "liveboot1." + t.secret + "." + t.fingerprint }

// accepts compares hashes, so that not even the length shows in the timing.
func (t token) accepts(secret string) bool {
	want, got := sha256.Sum256([]byte(t.secret)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(want[:], got[:]) == 1
}

func fingerprint(certificate []byte) string {
	sum := sha256.Sum256(certificate)
	return hex.EncodeToString(sum[:])
}

// loadIdentity returns the server's token and certificate, and makes both if
// there is no token.
func loadIdentity(directory string) (token, tls.Certificate, error) {
	tokenPath, certPath := filepath.Join(directory, tokenFile), filepath.Join(directory, certificateFile)
	text, err := os.ReadFile(tokenPath)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = makeIdentity(tokenPath, certPath)
	}
	if err != nil {
		return token{}, tls.Certificate{}, err
	}
	t, tokenErr := parseToken(string(text))
	cert, certErr := tls.LoadX509KeyPair(certPath, certPath)
	if err = errors.Join(tokenErr, certErr); err == nil && fingerprint(cert.Certificate[0]) != t.fingerprint {
		err = errors.New("the token is for another certificate")
	}
	if err != nil {
		return token{}, tls.Certificate{}, fmt.Errorf("%s and %s cannot be used (%w): restore them, or delete the token to have new ones made", tokenPath, certPath, err)
	}
	return t, cert, nil
}

// makeIdentity writes the token last, so that after a crash it starts again.
func makeIdentity(tokenPath, certPath string) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "liveboot"},
		NotBefore: time.Now().Add(-time.Hour),
		// RFC 5280's date for no expiry: trust rests on the fingerprint.
		NotAfter:    time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	bundle := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})...)
	if err := inventory.WriteFile(certPath, bundle); err != nil {
		return nil, err
	}
	text := []byte(token{secret: rand.Text(), fingerprint: fingerprint(cert)}.encode() + "\n")
	return text, inventory.WriteFile(tokenPath, text)
}
