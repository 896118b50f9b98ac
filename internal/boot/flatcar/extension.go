package flatcar

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// The bakery signs nothing, so an extension is as trustworthy as its origin.
const trustOrigin = "SHA256SUMS"

// Locate finds out how the origin spells an extension's file name: some
// projects put a "v" before their versions, and some do not. If the image is
// cached, it needs no network.
func (c *Cache) Locate(ctx context.Context, e Extension) (Extension, error) {
	if err := e.check(); err != nil || e.Name == spec.KubernetesExtension {
		return e, err
	}
	bare := e
	bare.bare = true
	for _, spelling := range []Extension{e, bare} {
		if r, err := c.slotOf(spelling.URL(), spelling.FileName()).receipt(); err != nil || r.vouchedBy(trustOrigin) {
			return spelling, err
		}
	}
	_, err := c.Checksum(ctx, e)
	if errors.Is(err, ErrNotFound) {
		if _, bareErr := c.Checksum(ctx, bare); bareErr == nil {
			return bare, nil
		}
	}
	return e, err
}

// Extension returns an extension's image, checked against its origin's SHA256SUMS.
func (c *Cache) Extension(ctx context.Context, e Extension) (File, error) {
	if err := e.check(); err != nil {
		return File{}, err
	}
	return c.get(ctx, artifact{
		url: e.URL(), name: e.FileName(), caBundle: e.CABundle, trust: trustOrigin,
		prepare: func(ctx context.Context, client *client) (verifier, error) {
			sum, err := publishedSum(ctx, client, e)
			return checksumVerifier(e, sum), err
		},
	})
}

// Checksum returns the SHA-256 of an extension's image, in hex, without
// fetching the image. If the image is cached, it needs no network.
func (c *Cache) Checksum(ctx context.Context, e Extension) (string, error) {
	if err := e.check(); err != nil {
		return "", err
	}
	r, err := c.slotOf(e.URL(), e.FileName()).receipt()
	if err != nil {
		return "", err
	}
	if r.vouchedBy(trustOrigin) {
		return r.SHA256, nil
	}
	client, err := c.newClient(e.CABundle)
	if err != nil {
		return "", err
	}
	defer client.close()
	return publishedSum(ctx, client, e)
}

func (e Extension) check() error {
	return errors.Join(
		checkName("extension name", e.Name),
		checkName("extension version", e.Version),
		checkName("architecture", e.Architecture),
	)
}

func publishedSum(ctx context.Context, client *client, e Extension) (string, error) {
	list, err := client.read(ctx, e.sumsURL())
	if errors.Is(err, ErrNotFound) {
		return "", fmt.Errorf("%w; the extension %q probably does not exist there, or the mirror lacks its checksums", err, e.Name)
	}
	if err != nil {
		return "", err
	}
	sum := findSum(string(list), e.FileName())
	if sum == "" {
		return "", fmt.Errorf("%s was %w in %s: version %s of the %s extension probably does not exist, since not every patch release is built; choose one that is listed there",
			e.FileName(), ErrNotFound, redact(e.sumsURL()), e.Version, e.Name)
	}
	return sum, nil
}

// findSum reads the output of sha256sum, which marks binary mode with a star.
func findSum(list, name string) string {
	for line := range strings.Lines(list) {
		fields := strings.Fields(line)
		if len(fields) != 2 || strings.TrimPrefix(strings.TrimPrefix(fields[1], "*"), "./") != name {
			continue
		}
		if sum, err := hex.DecodeString(fields[0]); err == nil && len(sum) == sha256.Size {
			return hex.EncodeToString(sum)
		}
	}
	return ""
}

func checksumVerifier(e Extension, want string) verifier {
	return func(content io.Reader) error {
		got, err := sumOf(content)
		if err != nil {
			return err
		}
		if got != want {
			return fmt.Errorf("%s has the SHA-256 %s, but %s lists %s, so %w; the server's copy is damaged or has been altered",
				redact(e.URL()), got, redact(e.sumsURL()), want, errRejected)
		}
		return nil
	}
}
