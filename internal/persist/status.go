package persist

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// Status describes the node in one round trip, and writes nothing.
func (c *Client) Status(ctx context.Context) (nodeapi.Status, error) {
	var answer struct {
		nodeapi.Status
		UptimeSeconds float64          `json:"uptime_seconds"`
		StoredConfig  json.RawMessage  `json:"config"`
		StoredRecord  *json.RawMessage `json:"record"`
	}
	out, err := c.run(ctx, nil, "status")
	if err == nil {
		err = json.Unmarshal(out, &answer)
	}
	if err != nil {
		return nodeapi.Status{}, fmt.Errorf("reading the node's status: %w", err)
	}

	status := answer.Status
	status.Uptime = time.Duration(answer.UptimeSeconds * float64(time.Second))
	if status.Config, err = decodeStored[nodeapi.Config](ConfigPath, answer.StoredConfig, configFormat); err != nil {
		return nodeapi.Status{}, err
	}
	if status.Record, err = decodeRecord(answer.StoredRecord); err != nil {
		return nodeapi.Status{}, err
	}
	return status, nil
}
