package flatcar

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
)

// publishedKey is a key that is known by its primary fingerprint alone. A copy
// built into the program would go stale, because the subkeys that sign rotate.
type publishedKey struct{ url, fingerprint string }

var flatcarKey = publishedKey{
	url:         "https://www.flatcar.org/security/image-signing-key/Flatcar_Image_Signing_Key.asc",
	fingerprint: "F88CFEDEFF29A5B4D9523864E25D9AED0593B34A",
}

// signingKeys returns the keys that the release trusts, or an error if none of
// them made sig.
func (c *Cache) signingKeys(ctx context.Context, client *client, r Release, sig signature) (openpgp.EntityList, error) {
	if r.SigningKey != "" {
		keys, err := parseKeys(r.SigningKey)
		if err != nil {
			return nil, fmt.Errorf("os_signing_key is not an armoured OpenPGP public key: %w", err)
		}
		if !sig.madeBy(keys) {
			return nil, fmt.Errorf("the signature of Flatcar %s was made by key %s, which is not in os_signing_key; if you trust that key, add it there",
				r.Version, sig.issuer())
		}
		return keys, nil
	}

	name := path.Base(c.key.url)
	sources := []string{c.key.url}
	if r.Mirror != "" {
		sources = []string{join(r.Mirror, name), c.key.url}
	}
	var failures []error
	for _, source := range sources {
		keys, err := c.key.fetch(ctx, client, source, sig)
		if err == nil {
			return keys, nil
		}
		if ctx.Err() != nil {
			return nil, err
		}
		failures = append(failures, err)
	}
	// Not wrapped: a missing key is not the ErrNotFound of a missing version.
	return nil, fmt.Errorf("no trusted key can check the signature of Flatcar %s; put a current %s in the root of the OS mirror, or set os_signing_key:\n%s",
		r.Version, name, errors.Join(failures...).Error())
}

func (k publishedKey) fetch(ctx context.Context, client *client, source string, sig signature) (openpgp.EntityList, error) {
	data, err := client.read(ctx, source)
	if err != nil {
		return nil, err
	}
	keys, err := parseKeys(string(data))
	if err != nil {
		return nil, fmt.Errorf("%s is not an armoured OpenPGP public key: %w", redact(source), err)
	}
	// Other keys in the same file gain nothing from the company they keep.
	keys = slices.DeleteFunc(keys, func(e *openpgp.Entity) bool {
		return fmt.Sprintf("%X", e.PrimaryKey.Fingerprint) != k.fingerprint
	})
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s does not hold the key with Flatcar's fingerprint, %s", redact(source), k.fingerprint)
	}
	if !sig.madeBy(keys) {
		return nil, fmt.Errorf("the signature was made by key %s, which is not part of Flatcar's key in %s", sig.issuer(), redact(source))
	}
	return keys, nil
}

// parseKeys reads every armoured block, where the library stops after the first.
func parseKeys(text string) (openpgp.EntityList, error) {
	const begin = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	var keys openpgp.EntityList
	for _, block := range strings.Split(text, begin)[1:] {
		more, err := openpgp.ReadArmoredKeyRing(strings.NewReader(begin + block))
		if err != nil {
			return nil, err
		}
		keys = append(keys, more...)
	}
	if len(keys) == 0 {
		return nil, errors.New("it has no public key block")
	}
	return keys, nil
}
