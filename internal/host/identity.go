package host

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Identify writes nothing, and needs neither liveboot's script nor jq.
func (h *Host) Identify(ctx context.Context) (nodeapi.Identity, error) {
	asked := time.Now()
	output, err := h.runScript(ctx, "identify.sh", nil, persist.ScriptPath)
	if err != nil {
		return nodeapi.Identity{}, err
	}
	var answer struct {
		BootID     string `json:"boot_id"`
		SystemUUID string `json:"system_uuid"`
		Liveboot   bool   `json:"liveboot"`
		Time       int64  `json:"time"`
		Links      []struct {
			Name      string   `json:"ifname"`
			MTU       int      `json:"mtu"`
			Flags     []string `json:"flags"`
			Address   string   `json:"address"`
			Permanent string   `json:"permaddr"`
			Addresses []struct {
				Local netip.Addr `json:"local"`
			} `json:"addr_info"`
		} `json:"links"`
	}
	if err := json.Unmarshal(output, &answer); err != nil {
		return nodeapi.Identity{}, fmt.Errorf("reading the machine's identity: %w", err)
	}
	id := nodeapi.Identity{BootID: answer.BootID, SystemUUID: answer.SystemUUID, Liveboot: answer.Liveboot}
	id.Skew = skew(time.Unix(answer.Time, 0), asked, time.Now())
	for _, found := range answer.Links {
		link := nodeapi.Link{Name: found.Name, MTU: found.MTU, Carrier: slices.Contains(found.Flags, "LOWER_UP")}
		for _, text := range []string{found.Address, found.Permanent} {
			if mac, err := spec.ParseMAC(text); err == nil {
				link.MAC, id.MACs = mac, append(id.MACs, mac)
			}
		}
		for _, address := range found.Addresses {
			link.Addresses = append(link.Addresses, address.Local)
		}
		id.Links, id.Addresses = append(id.Links, link), append(id.Addresses, link.Addresses...)
	}
	return id, nil
}

// skew does not take a slow answer for a wrong clock.
func skew(theirs, asked, answered time.Time) time.Duration {
	return max(theirs.Sub(answered), 0) + min(theirs.Sub(asked.Truncate(time.Second)), 0)
}
