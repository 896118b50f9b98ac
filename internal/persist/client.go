package persist

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Runner runs a command on a node, as root, and returns its standard output.
// The text of a failure includes the command's standard error.
type Runner interface {
	Run(ctx context.Context, stdin io.Reader, argv ...string) ([]byte, error)
}

// Client gives orders to the script on one node. Each can be cut short at any
// point and given again.
type Client struct {
	runner Runner
}

// NewClient returns a client for the node that r reaches.
func NewClient(r Runner) *Client { return &Client{runner: r} }

type consentRequest struct {
	AllowWipe      bool   `json:"allow_wipe"`
	AbandonCluster string `json:"abandon_cluster"`
}

type claimRequest struct {
	consentRequest
	Record storedRecord `json:"record"`
}

// Claim opens the node's partition and leaves its record alone. If there is
// none, it makes one with the record r, where and how that declares. On a node
// that runs live, it removes an OS that was installed earlier.
// It returns a *RefusedError if the machine lacks r.MAC or booted as another
// node, if no disk will do, or if consent does not cover what the disk holds.
func (c *Client) Claim(ctx context.Context, r nodeapi.Record, consent spec.Consent) (nodeapi.Claimed, error) {
	request, err := json.Marshal(claimRequest{consentRequest: consentRequest(consent), Record: store(r)})
	if err != nil {
		return nodeapi.Claimed{}, fmt.Errorf("encoding the node's record: %w", err)
	}
	out, err := c.runRefusable(ctx, bytes.NewReader(request), "claim")
	var claimed nodeapi.Claimed
	if err == nil {
		err = json.Unmarshal(out, &claimed)
	}
	if err != nil {
		return nodeapi.Claimed{}, fmt.Errorf("claiming the persistent partition: %w", err)
	}
	return claimed, nil
}

// Record returns what Status would give as the record, for far less of the node's work.
func (c *Client) Record(ctx context.Context) (*nodeapi.Record, error) {
	var stored *json.RawMessage
	out, err := c.run(ctx, nil, "record")
	if err == nil {
		err = json.Unmarshal(out, &stored)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the node's record: %w", err)
	}
	return decodeRecord(stored)
}

// WriteRecord replaces the record on the open partition, durably.
func (c *Client) WriteRecord(ctx context.Context, r nodeapi.Record) error {
	record, err := json.Marshal(store(r))
	if err == nil {
		_, err = c.run(ctx, bytes.NewReader(record), "write-record")
	}
	if err != nil {
		return fmt.Errorf("writing the node's record: %w", err)
	}
	return nil
}

// Erase stops all that uses this node's partition, wipes it and removes its
// entry, and an installed OS with it. A node that has none is left alone. It
// returns a *RefusedError if the machine booted into another cluster.
func (c *Client) Erase(ctx context.Context, clusterID string) (warnings []string, err error) {
	if warnings, err = warningsOf(c.runRefusable(ctx, nil, "erase", clusterID)); err != nil {
		return nil, fmt.Errorf("erasing the persistent partition: %w", err)
	}
	return warnings, nil
}

func warningsOf(out []byte, err error) ([]string, error) {
	var answer struct {
		Warnings []string `json:"warnings"`
	}
	if err == nil {
		err = json.Unmarshal(out, &answer)
	}
	return answer.Warnings, err
}

// Link puts the script at ProgramPath to use, by making ScriptPath lead to it.
func (c *Client) Link(ctx context.Context) error {
	if _, err := c.runner.Run(ctx, nil, ProgramPath, "link"); err != nil {
		return fmt.Errorf("linking %s to %s: %w", ScriptPath, ProgramPath, err)
	}
	return nil
}

func (c *Client) run(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
	return c.runner.Run(ctx, stdin, append([]string{ScriptPath}, args...)...)
}

func (c *Client) runRefusable(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
	out, err := c.run(ctx, stdin, args...)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Refused *nodeapi.RefusedError `json:"refused"`
	}
	if err := json.Unmarshal(out, &answer); err != nil {
		return nil, fmt.Errorf("reading the node's answer: %w", err)
	}
	if answer.Refused != nil {
		return nil, answer.Refused
	}
	return out, nil
}
