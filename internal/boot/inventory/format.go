package inventory

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// format is the version of the directory's layout and of every file in it. What
// each version wrote is kept under testdata.
const format = 1

// header begins each JSON file, which may be restored apart from its directory.
type header struct {
	Format int `json:"format"`
}

func (h header) version() int { return h.Format }

type (
	entryFile struct {
		header
		Entry
	}
	pinFile struct {
		header
		Pin
	}
	permitFile struct {
		header
		ClusterID string   `json:"cluster_id"`
		ClaimedBy spec.MAC `json:"claimed_by,omitempty"`
	}
	versioned interface{ version() int }
)

func errNewer(what string, found int) error {
	return fmt.Errorf("%s has format %d, and this version of liveboot knows only format %d: upgrade liveboot", what, found, format)
}

func writeJSON(name string, value versioned) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(name, append(data, '\n'))
}

func readJSON[T versioned](name string) (T, error) {
	var value T
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return value, ErrNotFound
	}
	if err != nil {
		return value, err
	}
	// A field of another type does not keep the version from being read.
	err = json.Unmarshal(data, &value)
	if value.version() > format {
		return value, errNewer(name, value.version())
	}
	if err != nil {
		return value, fmt.Errorf("%s is damaged (%w): restore or delete it", name, err)
	}
	return value, nil
}
