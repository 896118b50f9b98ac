//go:build linux

package keep

import (
	"encoding/json"
	"errors"
	"os"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

const seedList = self.Mount + "/seeds.json"

// dropOldSeeds removes the files that Ignition wrote at an earlier boot, and no longer does. They are configuration, which is not kept.
func dropOldSeeds(seeds []string) error {
	var earlier []string
	if text, err := os.ReadFile(seedList); err == nil {
		if err := json.Unmarshal(text, &earlier); err != nil {
			return err
		}
	}
	if slices.Equal(earlier, seeds) {
		return nil
	}
	for _, seed := range earlier {
		if !slices.Contains(seeds, seed) && !isDirectory(Home(seed)) {
			if err := os.Remove(Home(seed)); err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
		}
	}
	text, err := json.Marshal(seeds)
	if err != nil {
		return err
	}
	return sys.WriteFile(seedList, string(text), 0o644)
}
