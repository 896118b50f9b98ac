package bootserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/status"
)

// Reporter asks a boot server in another process how far its machines have come.
type Reporter func(context.Context) (status.Report, error)

// RemoteReporter asks the standing server at a URL.
func RemoteReporter(rawURL, token string) (Reporter, error) {
	r, err := newRemote(rawURL, token, nil)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (status.Report, error) { return call(ctx, r, opReport, nothing{}) }, nil
}

// LocalReporter asks whichever server on this host, embedded or standing, has
// the directory at the time. If none has, it fails with inventory.ErrNotServed.
func LocalReporter(directory string) Reporter {
	store := inventory.New(directory)
	// Unlike the default transport, this one uses no proxy.
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: callTimeout}
	return func(ctx context.Context) (report status.Report, err error) {
		base, err := store.ServedAt()
		if errors.Is(err, fs.ErrPermission) {
			err = fmt.Errorf("%w; run this as the boot server's user, or as root", err)
		}
		if err != nil {
			return report, err
		}
		url := base + netboot.StatusPath + "report.json"
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return report, err
		}
		response, err := client.Do(request)
		if err != nil {
			return report, fmt.Errorf("asking the boot server of %s: %w", directory, err)
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return report, fmt.Errorf("%s answered %s; the boot server's log says more", url, response.Status)
		}
		if err := json.NewDecoder(io.LimitReader(response.Body, maxBodyBytes)).Decode(&report); err != nil {
			return report, fmt.Errorf("reading %s: %w", url, err)
		}
		return report, nil
	}
}
