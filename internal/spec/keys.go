package spec

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"golang.org/x/crypto/ssh"
)

// ParseAuthorizedKeys takes texts in the authorized_keys format, each with at
// least one key, and returns the keys sorted. Options are kept. Comments are
// not, since editing one would otherwise update every node. No error quotes
// the text, which may be a secret given by mistake.
func ParseAuthorizedKeys(texts ...string) ([]string, error) {
	var keys []string
	for _, text := range texts {
		found, err := parseKeyFile(text)
		if err != nil {
			return nil, err
		}
		keys = append(keys, found...)
	}
	if len(keys) == 0 {
		return nil, errors.New("there is no SSH key; give at least the public key that the provider logs in with")
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	if err := CheckCount("SSH keys", len(keys), MaxAuthorizedKeys); err != nil {
		return nil, err
	}
	return keys, nil
}

func parseKeyFile(text string) ([]string, error) {
	switch {
	case holdsPrivateKey(text):
		return nil, errors.New("this is a private key; give the public one, from the file that ends in .pub")
	case strings.Contains(text, "BEGIN SSH2 PUBLIC KEY"), strings.Contains(text, "BEGIN PUBLIC KEY"):
		return nil, errors.New("this public key is not in OpenSSH's one-line format; convert it with ssh-keygen -i -f FILE, adding -m PKCS8 for a PEM file")
	}
	var keys []string
	for i, line := range strings.Split(unixText(text), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		key, comment, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
		switch {
		case err != nil && strings.HasSuffix(line, ".pub"):
			return nil, fmt.Errorf("line %d looks like a file's name; give its content, with file()", i+1)
		case err != nil:
			return nil, fmt.Errorf("line %d is not an SSH public key; each key takes one line, like ssh-ed25519 AAAA... comment", i+1)
		case strings.Contains(comment, " AAAA"):
			return nil, fmt.Errorf("line %d holds more than one key; put each on a line of its own", i+1)
		}
		entry := strings.Join(options, ",") + " " + string(ssh.MarshalAuthorizedKey(key))
		keys = append(keys, strings.TrimSpace(entry))
	}
	if len(keys) == 0 {
		return nil, errors.New("the text holds no SSH key; give the content of a .pub file")
	}
	return keys, nil
}

// ParseCABundle takes PEM certificates, and returns them without the text
// around them.
func ParseCABundle(s string) (string, error) {
	if holdsPrivateKey(s) {
		return "", errors.New("the CA bundle holds a private key, and is not kept secret; give only certificates")
	}
	if err := checkSize("the CA bundle", len(s), MaxCABundleBytes); err != nil {
		return "", err
	}
	var bundle []byte
	count := 0
	for block, rest := pem.Decode([]byte(unindent(s))); block != nil; block, rest = pem.Decode(rest) {
		count++
		if block.Type != "CERTIFICATE" {
			return "", fmt.Errorf("block %d of the CA bundle is a %s; give only certificates", count, block.Type)
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return "", fmt.Errorf("certificate %d of the CA bundle cannot be read: %w", count, err)
		}
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes})...)
	}
	if count != strings.Count(s, "-----BEGIN") {
		return "", errors.New("a certificate in the CA bundle is cut short or damaged; copy it again")
	}
	if count == 0 {
		return "", errors.New("the CA bundle holds no certificate; give PEM text that starts with -----BEGIN CERTIFICATE-----")
	}
	return string(bundle), nil
}

// ParseSigningKey takes an ASCII-armored OpenPGP public key.
func ParseSigningKey(s string) (string, error) {
	if holdsPrivateKey(s) {
		return "", errors.New("this is a private key; give the public one, from gpg --export --armor")
	}
	if err := checkSize("the signing key", len(s), MaxSigningKeyBytes); err != nil {
		return "", err
	}
	text := strings.TrimSpace(unindent(s)) + "\n"
	if strings.Count(text, "-----BEGIN") > 1 {
		return "", errors.New("the text has several armored blocks; export all the keys into one, with gpg --export --armor KEY1 KEY2")
	}
	keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(text))
	if err == nil && len(keys) == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		return "", fmt.Errorf("this is not an OpenPGP public key (%w); give the output of gpg --export --armor", err)
	}
	return text, nil
}

// unindent lets armored text come from an indented heredoc.
func unindent(s string) string {
	lines := strings.Split(unixText(s), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return strings.Join(lines, "\n")
}
