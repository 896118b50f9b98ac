package flatcar

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"time"
)

// limits bound how long a failing server can hold up a download.
type limits struct {
	attempts int
	// backoff is the first pause between attempts; each later one is twice as long.
	backoff time.Duration
	// stall ends an attempt in which no byte has arrived for this long.
	stall time.Duration
}

var defaultLimits = limits{attempts: 5, backoff: time.Second, stall: 30 * time.Second}

// maxSmallFile bounds the keys, signatures and checksum lists held in memory.
const maxSmallFile = 8 << 20

// ErrNotFound means that the server does not have what was asked for.
var ErrNotFound = errors.New("not found")

// finalError is a failure that trying again would not mend.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

type statusError struct{ code int }

func (e statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.code, http.StatusText(e.code))
}

func (e statusError) Is(target error) bool {
	return target == ErrNotFound && (e.code == http.StatusNotFound || e.code == http.StatusGone)
}

type client struct {
	http   *http.Client
	limits limits
	log    *slog.Logger
}

func (c *Cache) newClient(caBundle string) (*client, error) {
	transport := &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		ForceAttemptHTTP2: true,
		// Some servers label a .gz file with Content-Encoding: gzip. Unpacking
		// it on the way would break its signature.
		DisableCompression: true,
	}
	if caBundle != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM([]byte(caBundle)) {
			return nil, errors.New("ca_bundle holds no PEM certificate")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	return &client{http: &http.Client{Transport: transport}, limits: c.limits, log: c.log}, nil
}

func (c *client) close() { c.http.CloseIdleConnections() }

// read returns a small file.
func (c *client) read(ctx context.Context, address string) ([]byte, error) {
	var data []byte
	err := c.retry(ctx, address, func() error {
		return c.request(ctx, address, 0, func(resp *http.Response, body io.Reader) (err error) {
			if resp.StatusCode != http.StatusOK {
				return statusError{resp.StatusCode}
			}
			data, err = io.ReadAll(io.LimitReader(body, maxSmallFile+1))
			if len(data) > maxSmallFile {
				return finalError{fmt.Errorf("it is larger than %d MiB, so it cannot be the right file", maxSmallFile>>20)}
			}
			return err
		})
	})
	return data, err
}

// request makes one GET, from the given offset on, and gives it up if it stalls.
func (c *client) request(ctx context.Context, address string, offset int64, handle func(*http.Response, io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(c.limits.stall, func() {
		cancel(fmt.Errorf("nothing arrived for %s", c.limits.stall))
	})
	defer watchdog.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || req.URL.Host == "" || (req.URL.Scheme != "http" && req.URL.Scheme != "https") {
		return finalError{errors.New("it is not a valid http or https URL")}
	}
	req.Header.Set("User-Agent", "terraform-provider-liveboot")
	if offset > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	resp, err := c.http.Do(req)
	if err == nil {
		defer func() { _ = resp.Body.Close() }()
		err = handle(resp, progressReader{resp.Body, func() { watchdog.Reset(c.limits.stall) }})
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// The caller names the URL. After a redirect this one may carry a token.
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

func (c *client) retry(ctx context.Context, address string, try func() error) error {
	address = redact(address)
	pause := c.limits.backoff
	for attempt := 1; ; attempt++ {
		err := try()
		if err == nil {
			return nil
		}
		if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
			return fmt.Errorf("fetching %s: %w; if a private authority signed the server's certificate, add it to ca_bundle", address, err)
		}
		if ctx.Err() != nil || !transient(err) {
			return fmt.Errorf("fetching %s: %w", address, err)
		}
		if attempt == c.limits.attempts {
			return fmt.Errorf("fetching %s failed %d times: %w; check the server, and HTTPS_PROXY and NO_PROXY where liveboot runs", address, attempt, err)
		}
		c.log.WarnContext(ctx, "download interrupted; trying again", "url", address, "attempt", attempt, "error", err)
		select {
		case <-ctx.Done():
			return fmt.Errorf("fetching %s: %w; the last attempt ended with: %w", address, context.Cause(ctx), err)
		case <-time.After(pause):
			pause *= 2
		}
	}
}

func transient(err error) bool {
	if status, ok := errors.AsType[statusError](err); ok {
		return status.code >= http.StatusInternalServerError ||
			status.code == http.StatusRequestTimeout || status.code == http.StatusTooManyRequests
	}
	_, final := errors.AsType[finalError](err)
	return !final
}

type progressReader struct {
	r        io.Reader
	progress func()
}

func (p progressReader) Read(b []byte) (int, error) {
	n, err := p.r.Read(b)
	if n > 0 {
		p.progress()
	}
	return n, err
}

// redact hides the password that a mirror's URL may hold.
func redact(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "the mirror"
	}
	return u.Redacted()
}
