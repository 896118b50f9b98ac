package persist

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/puppet"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// State is what became of the attempt to open a node's partition.
type State string

// The states.
const (
	// Open means mounted, with a record that names this node.
	Open State = "open"
	// Absent means that no disk has a partition for this node.
	Absent State = "absent"
	// Unusable means damaged, ambiguous or another node's.
	Unusable State = "unusable"
)

// Status describes a running node.
type Status struct {
	BootID string        `json:"boot_id"`
	Uptime time.Duration `json:"-"`
	// Live is true when the OS runs from RAM.
	Live bool `json:"live"`
	// MACs includes the permanent addresses of a bond's members.
	MACs      []spec.MAC   `json:"macs"`
	Addresses []netip.Addr `json:"addresses"`
	// SystemUUID is empty on a machine without DMI.
	SystemUUID string `json:"system_uuid"`
	Config     Config `json:"-"`
	// Revision is that of the node's script.
	Revision int `json:"revision"`

	State State `json:"state"`
	// Detail says why the partition is not open, or what failed after it opened.
	Detail string `json:"detail"`
	// Disk is a link in /dev/disk/by-id, if the disk has one.
	Disk string `json:"disk"`

	// The rest is set only when the partition is open.

	Record *Record `json:"-"`
	// ChangedFiles are the declared or secret files that differ or are missing.
	ChangedFiles []string `json:"changed_files"`
	// ChangedGenerated are the same among the record's Generated.
	ChangedGenerated []string `json:"changed_generated"`
	// Extensions maps the name of each stored extension to its SHA-256.
	Extensions   map[string]string `json:"extensions"`
	Certificates Certificates      `json:"certificates"`
	// Puppet is the outcome of its latest run since the boot, if there was one.
	Puppet puppet.Outcome `json:"puppet"`
}

// Status describes the node in one round trip, and writes nothing.
func (c *Client) Status(ctx context.Context) (Status, error) {
	var answer struct {
		Status
		UptimeSeconds float64          `json:"uptime_seconds"`
		StoredConfig  json.RawMessage  `json:"config"`
		StoredRecord  *json.RawMessage `json:"record"`
	}
	out, err := c.run(ctx, nil, "status")
	if err == nil {
		err = json.Unmarshal(out, &answer)
	}
	if err != nil {
		return Status{}, fmt.Errorf("reading the node's status: %w", err)
	}

	status := answer.Status
	status.Uptime = time.Duration(answer.UptimeSeconds * float64(time.Second))
	if status.Config, err = decodeStored[Config](configPath, answer.StoredConfig, configFormat); err != nil {
		return Status{}, err
	}
	if status.Record, err = decodeRecord(answer.StoredRecord); err != nil {
		return Status{}, err
	}
	return status, nil
}
