package flatcar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// OSFile returns one of a release's files, checked against its signature.
func (c *Cache) OSFile(ctx context.Context, r Release, file string) (File, error) {
	if err := errors.Join(r.check(), checkName("file name", file)); err != nil {
		return File{}, err
	}
	trust := "fingerprint:" + c.key.fingerprint
	if r.SigningKey != "" {
		trust = "key:" + digest(strings.TrimSpace(r.SigningKey))
	}
	return c.get(ctx, artifact{
		url: r.URL(file), name: file, caBundle: r.CABundle, trust: trust,
		prepare: func(ctx context.Context, client *client) (verifier, error) {
			return c.signatureVerifier(ctx, client, r, file)
		},
	})
}

func (r Release) check() error {
	err := errors.Join(checkName("Flatcar version", r.Version), checkName("architecture", r.Architecture))
	if r.Mirror == "" {
		err = errors.Join(err, checkName("Flatcar channel", r.Channel))
	}
	return err
}

func (c *Cache) signatureVerifier(ctx context.Context, client *client, r Release, file string) (verifier, error) {
	address := r.URL(file) + ".sig"
	data, err := client.read(ctx, address)
	if errors.Is(err, ErrNotFound) {
		where := "in the " + r.Channel + " channel; check os_version and os_channel"
		if r.Mirror != "" {
			where = "on the mirror; check os_version, and that the mirror has each file's .sig too"
		}
		return nil, fmt.Errorf("%w; Flatcar %s for %s probably does not exist %s", err, r.Version, r.Architecture, where)
	}
	if err != nil {
		return nil, err
	}
	sig, err := parseSignature(data)
	if err != nil {
		return nil, fmt.Errorf("%s is not an OpenPGP signature (%w); check what the server or a proxy sends for it", redact(address), err)
	}
	keys, err := c.signingKeys(ctx, client, r, sig)
	if err != nil {
		return nil, err
	}
	return func(content io.Reader) error {
		if err := sig.verify(keys, content); err != nil {
			return fmt.Errorf("the signature of %s is bad (%w), so %w; the server's copy is damaged or has been altered",
				redact(r.URL(file)), err, errRejected)
		}
		return nil
	}, nil
}
