package bmc

import (
	"bytes"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func pemOf(c tls.Certificate) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Leaf.Raw}))
}

func TestNothingIsSentBeforeTheCertificateIsVerified(t *testing.T) {
	emulate(t, setup{}, func(t *testing.T, e *emulator) {
		const url = "redfish://" + emulatorHost
		stranger, seen := selfSigned(t), fingerprint(e.certificate.Leaf)
		check := func(settings spec.BMC) error {
			_, err := e.controller(t, func(b *spec.BMC) { *b = settings }).Check(t.Context())
			return err
		}
		wantError(t, check(spec.BMC{URL: url}), seen, "bmc.fingerprint", "bmc.ca_bundle", "bmc.insecure")
		wantError(t, check(spec.BMC{URL: url, CABundle: pemOf(stranger)}), seen, "unknown authority")
		wantError(t, check(spec.BMC{URL: "redfish://other.test", CABundle: pemOf(e.certificate)}), seen, "not other.test")
		wantError(t, check(spec.BMC{URL: url, Fingerprint: fingerprint(stranger.Leaf)}), seen, "not the one in bmc.fingerprint")
		if requests := e.matching(anyRequest); len(requests) > 0 || len(e.dialled) != 4 {
			t.Errorf("sent %v in %d connections, want nothing in four", requests, len(e.dialled))
		}

		must(t, check(spec.BMC{URL: url, CABundle: pemOf(stranger) + pemOf(e.certificate)}))
		must(t, check(spec.BMC{URL: "redfish://other.test", Fingerprint: strings.ToLower(seen)}))
		must(t, check(spec.BMC{URL: "redfish://other.test", Insecure: true}))
	})
}

// negativeSerial edits a certificate and signs it again, since Go issues none such.
func negativeSerial(t *testing.T) tls.Certificate {
	t.Helper()
	c := selfSigned(t)
	der, signed := c.Leaf.Raw, c.Leaf.RawTBSCertificate
	// The serial number follows the version, 3, and its own tag and length.
	version := []byte{0xa0, 3, 2, 1, 2}
	signed[bytes.Index(signed, version)+len(version)+2] = 0x80
	copy(der[len(der)-ed25519.SignatureSize:], ed25519.Sign(c.PrivateKey.(ed25519.PrivateKey), signed))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: c.PrivateKey, Leaf: &x509.Certificate{Raw: der}}
}

// The godebug line in go.mod allows this.
func TestACertificateWithANegativeSerialNumberCanBeTrusted(t *testing.T) {
	emulate(t, setup{certify: negativeSerial}, func(t *testing.T, e *emulator) {
		const url = "redfish://" + emulatorHost
		check := func(settings spec.BMC) error {
			_, err := e.controller(t, func(b *spec.BMC) { *b = settings }).Check(t.Context())
			return err
		}
		must(t, check(spec.BMC{URL: url, Insecure: true}))
		must(t, check(spec.BMC{URL: url, Fingerprint: fingerprint(e.certificate.Leaf)}))
		must(t, check(spec.BMC{URL: url, CABundle: pemOf(e.certificate)}))
		wantError(t, check(spec.BMC{URL: url}), "not trusted")
	})
}

func TestRedfishOverTCPMeetsOldTLSButNotTooOld(t *testing.T) {
	for name, tc := range map[string]struct {
		config  *tls.Config
		finding string
	}{
		"TLS 1.3":               {&tls.Config{}, ""},
		"only RSA key exchange": {&tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_256_GCM_SHA384}}, ""},
		"TLS 1.1":               {&tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11}, "enable TLS 1.2"},
		"plain HTTP":            {nil, "does not speak TLS"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEmulator(t, setup{})
			server := httptest.NewUnstartedServer(e)
			server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
			if server.TLS = tc.config; tc.config != nil {
				server.StartTLS()
			} else {
				server.Start()
			}
			defer server.Close()
			c, err := New(spec.BMC{URL: "redfish://" + server.Listener.Addr().String(), Insecure: true}, admin, nil)
			must(t, err)
			if err := c.Netboot(t.Context()); tc.finding != "" {
				wantError(t, err, tc.finding)
			} else {
				must(t, err)
				e.want(t, "reset pxe")
			}
		})
	}
}

func TestNewRefusesTrustThatItCannotUse(t *testing.T) {
	const url = "redfish://" + emulatorHost
	for finding, b := range map[string]spec.BMC{
		"bmc.ca_bundle holds no certificate": {URL: url, CABundle: "ca.pem"},
		"not a SHA-256 fingerprint":          {URL: url, Fingerprint: "AB:CD"},
		"keep only one":                      {URL: url, Fingerprint: "AB:CD", Insecure: true},
	} {
		_, err := New(b, admin, nil)
		wantError(t, err, finding)
	}
}
