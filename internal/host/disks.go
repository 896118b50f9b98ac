package host

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

// Disk is a whole block device.
type Disk struct {
	Path string `json:"path"`
	// Links are its names in /dev/disk/by-id and /dev/disk/by-path.
	Links      []string `json:"-"`
	Type       string   `json:"type"`
	SizeBytes  int64    `json:"size"`
	SectorSize int64    `json:"log-sec"`
	Model      string   `json:"model"`
	Serial     string   `json:"serial"`
	WWN        string   `json:"wwn"`
	Transport  string   `json:"tran"`
	Removable  bool     `json:"rm"`
	ReadOnly   bool     `json:"ro"`
	Rotational bool     `json:"rota"`
}

// Disks writes nothing, and needs neither liveboot's script nor jq.
func (h *Host) Disks(ctx context.Context) ([]Disk, error) {
	output, err := h.runScript(ctx, "disks.sh", nil)
	if err != nil {
		return nil, err
	}
	links, listing, _ := strings.Cut(string(output), "\x00")
	var answer struct {
		Devices []Disk `json:"blockdevices"`
	}
	if err := json.Unmarshal([]byte(listing), &answer); err != nil {
		return nil, fmt.Errorf("reading lsblk's output, which takes util-linux 2.33 or later: %w", err)
	}
	var disks []Disk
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
