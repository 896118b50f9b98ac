package persist

import (
	"encoding/json"
	"fmt"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// recordFormat must agree with RECORD_FORMAT in the script.
const recordFormat = 1

type storedRecord struct {
	Format int `json:"format"`
	nodeapi.Record
}

func store(r nodeapi.Record) storedRecord {
	return storedRecord{Format: recordFormat, Record: r}
}

// decodeStored looks at the format first, as a newer one may have any shape.
func decodeStored[T nodeapi.Config | nodeapi.Record](what string, data []byte, format int) (T, error) {
	var value T
	var header struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return value, fmt.Errorf("reading %s: %w", what, err)
	}
	if header.Format > format {
		return value, fmt.Errorf("%s has format %d, and this provider reads only format %d; upgrade the provider", what, header.Format, format)
	}
	if header.Format < 1 {
		return value, fmt.Errorf("%s has no format version, so liveboot did not write it", what)
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("reading %s: %w", what, err)
	}
	return value, nil
}

// EncodeRecord gives the text of record.json.
func EncodeRecord(r nodeapi.Record) ([]byte, error) {
	text, err := json.Marshal(store(r))
	return append(text, '\n'), err
}

// DecodeRecord refuses a newer format.
func DecodeRecord(text []byte) (nodeapi.Record, error) {
	return decodeStored[nodeapi.Record]("the node's record", text, recordFormat)
}

// DecodeConfig reads the text of ConfigPath, and refuses a newer format.
func DecodeConfig(text []byte) (nodeapi.Config, error) {
	return decodeStored[nodeapi.Config](ConfigPath, text, configFormat)
}

func encodeConfig(c nodeapi.Config) ([]byte, error) {
	text, err := json.Marshal(storedConfig{Format: configFormat, Config: c})
	return append(text, '\n'), err
}
