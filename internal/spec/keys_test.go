package spec

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

const (
	keyA = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
	keyB = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC"
)

var privateKey = string(pem.EncodeToMemory(&pem.Block{Type: "OPENSSH PRIVATE KEY", Headers: map[string]string{"Comment": "canary"}}))

// resaved returns a text as other editors save it.
func resaved(text string) []string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return []string{crlf, "\ufeff" + text, "\ufeff" + crlf, strings.ReplaceAll(text, "\n", "\r")}
}

// retyped adds what people do to a text whose layout has no meaning.
func retyped(text string) []string {
	return append(resaved(text), "\n\n"+text+"\n\n", strings.TrimSpace(text), "  "+strings.ReplaceAll(text, "\n", " \n  "))
}

func TestAuthorizedKeys(t *testing.T) {
	parse := func(s string) (string, error) {
		keys, err := ParseAuthorizedKeys(s)
		return strings.Join(keys, "\n"), err
	}
	checkForms(t, parse, forms{
		good: map[string][]string{
			keyA + "\n" + keyB:                   append(retyped("# team\n"+keyB+" b@laptop\n\n"+keyA+"\tÅsa's key\n"+keyB+"\n"), keyA+"\n\ufeff"+keyB),
			`from="192.0.2.0/24",no-pty ` + keyA: {`from="192.0.2.0/24",no-pty ` + keyA + " note"},
		},
		bad: map[string]string{
			privateKey:                            "private key",
			"PuTTY-User-Key-File-3: canary":       "private key",
			"---- BEGIN SSH2 PUBLIC KEY ----\nAA": "ssh-keygen -i",
			keyA + "\ncanary\n" + keyB:            "line 2",
			keyA[:60]:                             "line 1",
			keyA + " a@b " + keyB:                 "more than one key",
			"~/.ssh/id_ed25519.pub":               "file()",
			"# nothing\n":                         "no SSH key",
		},
	})
	wantError(t, "no text", failure(ParseAuthorizedKeys()), "no SSH key")
}

func TestCABundle(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	checkForms(t, ParseCABundle, forms{
		good: map[string][]string{ca + ca: retyped("subject=CN = Root\n" + ca + "\n" + ca)},
		bad: map[string]string{
			"ca.pem":             "no certificate",
			ca + privateKey:      "private key",
			ca + ca[:100]:        "cut short",
			ca[:100] + "\n" + ca: "cut short",
			strings.ReplaceAll(ca, "CERTIFICATE", "X509 CRL"):                            "only certificates",
			string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der[:40]})): "cannot be read",
		},
	})
}

func TestSigningKey(t *testing.T) {
	entity, err := openpgp.NewEntity("Images", "", "images@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	w, err := armor.Encode(&text, openpgp.PublicKeyType, nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := entity.Serialize(w); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	key := text.String() + "\n"
	checkForms(t, ParseSigningKey, forms{
		good: map[string][]string{key: retyped(key)},
		bad:  map[string]string{keyA: "not an OpenPGP", privateKey: "private key", key + key: "several", key[:150]: "not an OpenPGP"},
	})
}
