//go:build linux

package pxe

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pin/tftp/v3"
)

// connectTimeout is about as long as iPXE repeats a SYN.
const connectTimeout = 15 * time.Second

// fetch fails unless the whole file arrives, however much of it read takes.
// Stock iPXE has no HTTPS.
func (x *ipxe) fetch(ctx context.Context, url string, read func(io.Reader)) error {
	switch scheme, rest, _ := strings.Cut(url, "://"); scheme {
	case "http":
		if err := x.fetchHTTP(ctx, url, read); err != nil {
			return fmt.Errorf("%s: %w", url, err)
		}
		return nil
	case "tftp":
		server, name, _ := strings.Cut(rest, "/")
		content, err := fetchTFTP(server, name)
		if err != nil {
			return fmt.Errorf("%s: %w", url, err)
		}
		read(content)
		return nil
	}
	return fmt.Errorf("%s: operation not supported", url)
}

// fetchHTTP asks again for as long as the server says Retry-After, as iPXE does.
func (x *ipxe) fetchHTTP(ctx context.Context, url string, read func(io.Reader)) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext}
	for {
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		if response.StatusCode == http.StatusOK {
			read(response.Body)
			// The body repeats an error that read has met.
			_, err := io.Copy(io.Discard, response.Body)
			response.Body.Close()
			return err
		}
		response.Body.Close()
		seconds, err := strconv.Atoi(response.Header.Get("Retry-After"))
		if err != nil {
			return fmt.Errorf("the server answered %s", response.Status)
		}
		if err := x.sleep(ctx, time.Duration(seconds)*time.Second); err != nil {
			return err
		}
	}
}

func fetchTFTP(server, name string) (io.Reader, error) {
	client, err := tftp.NewClient(net.JoinHostPort(server, "69"))
	if err != nil {
		return nil, err
	}
	transfer, err := client.Receive(name, "octet")
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	_, err = transfer.WriteTo(&content)
	return &content, err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
