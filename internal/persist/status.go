package persist

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// printedStatus is what "persist status" prints, in every release.
type printedStatus struct {
	nodeapi.Status
	UptimeSeconds float64         `json:"uptime_seconds"`
	StoredConfig  json.RawMessage `json:"config"`
	StoredRecord  json.RawMessage `json:"record,omitempty"`
}

// EncodeStatus gives the text that DecodeStatus reads.
func EncodeStatus(s nodeapi.Status) (text []byte, err error) {
	printed := printedStatus{Status: s, UptimeSeconds: s.Uptime.Seconds()}
	if printed.StoredConfig, err = encodeConfig(s.Config); err != nil {
		return nil, err
	}
	if s.Record != nil {
		if printed.StoredRecord, err = EncodeRecord(*s.Record); err != nil {
			return nil, err
		}
	}
	return json.Marshal(printed)
}

// DecodeStatus refuses a config or a record of a newer format.
func DecodeStatus(text []byte) (status nodeapi.Status, err error) {
	var printed printedStatus
	if err := json.Unmarshal(text, &printed); err != nil {
		return status, fmt.Errorf("reading the node's status: %w", err)
	}
	status = printed.Status
	status.Uptime = time.Duration(printed.UptimeSeconds * float64(time.Second))
	if status.Config, err = DecodeConfig(printed.StoredConfig); err != nil || printed.StoredRecord == nil {
		return status, err
	}
	record, err := DecodeRecord(printed.StoredRecord)
	if err != nil {
		return nodeapi.Status{}, err
	}
	status.Record = &record
	return status, nil
}
