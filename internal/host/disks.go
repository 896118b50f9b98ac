package host

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// Disks writes nothing, and needs neither liveboot's script nor jq.
func (h *Host) Disks(ctx context.Context) ([]nodeapi.Disk, error) {
	output, err := h.runScript(ctx, "disks.sh", nil)
	if err != nil {
		return nil, err
	}
	links, listing, _ := strings.Cut(string(output), "\x00")
	var answer struct {
		Devices []nodeapi.Disk `json:"blockdevices"`
	}
	if err := json.Unmarshal([]byte(listing), &answer); err != nil {
		return nil, fmt.Errorf("reading lsblk's output, which takes util-linux 2.33 or later: %w", err)
	}
	var disks []nodeapi.Disk
	for _, d := range answer.Devices {
		for line := range strings.Lines(links) {
			if link, ok := strings.CutPrefix(strings.TrimSpace(line), d.Path+" "); ok {
				d.Links = append(d.Links, link)
			}
		}
		if d.Type == "disk" {
			d.Model = strings.TrimSpace(d.Model)
			disks = append(disks, d)
		}
	}
	return disks, nil
}
