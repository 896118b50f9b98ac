package keyring

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
)

// Bootstrap data lasts, and many can read it. So it holds no key that is of use by itself.

// Blank returns the ring of a new cluster, with @KEY@ where its machine is to put a key.
func Blank(version int) string {
	r := New(version)
	r.Writer = fmt.Sprintf(nameLayout, 1, version, "first")
	r.Keys = []Key{{r.Writer, "@KEY@"}}
	return r.encode("")
}

// Seal encrypts the ring for a machine that has been given the cluster's CAs. That opens it with
// "openssl enc -d -aes-256-cbc -pbkdf2 -base64 -A", and the SHA-256 of the CA's key for a password.
func (r Ring) Seal(caKey []byte) (string, error) {
	const opensslIterations = 10000
	password, salt := sha256.Sum256(caKey), make([]byte, 8)
	_, _ = rand.Read(salt) // documented never to fail
	derived, err := pbkdf2.Key(sha256.New, hex.EncodeToString(password[:]), salt, opensslIterations, 32+aes.BlockSize)
	if err != nil {
		return "", err
	}
	block, err := aes.NewCipher(derived[:32])
	if err != nil {
		return "", err
	}
	text := []byte(r.Encode())
	padding := aes.BlockSize - len(text)%aes.BlockSize
	text = append(text, bytes.Repeat([]byte{byte(padding)}, padding)...)
	cipher.NewCBCEncrypter(block, derived[32:]).CryptBlocks(text, text)
	return base64.StdEncoding.EncodeToString(slices.Concat([]byte("Salted__"), salt, text)), nil
}
