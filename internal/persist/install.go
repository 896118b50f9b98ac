package persist

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

type installRequest struct {
	consentRequest
	nodeapi.System
	Disk string `json:"disk"`
}

// CheckInstall returns the *RefusedError that Install would, and writes nothing.
// The partition must be open.
func (c *Client) CheckInstall(ctx context.Context, disk string, consent spec.Consent) error {
	_, err := c.install(ctx, "check-install", installRequest{consentRequest: consentRequest(consent), Disk: disk})
	return err
}

// Install writes the OS to the named disk, or else to that of the partition,
// which it keeps. The node must be a live boot with Config.Install. The work
// goes on if the connection breaks.
func (c *Client) Install(ctx context.Context, s nodeapi.System, disk string, consent spec.Consent) (warnings []string, err error) {
	return c.install(ctx, "install", installRequest{consentRequest: consentRequest(consent), System: s, Disk: disk})
}

func (c *Client) install(ctx context.Context, command string, r installRequest) ([]string, error) {
	request, err := json.Marshal(r)
	if err != nil {
		return nil, fmt.Errorf("encoding the install: %w", err)
	}
	warnings, err := warningsOf(c.runRefusable(ctx, bytes.NewReader(request), command))
	if err != nil {
		return nil, fmt.Errorf("installing the OS: %w", err)
	}
	return warnings, nil
}
