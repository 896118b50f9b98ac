package host

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Link is a network interface.
type Link struct {
	Name string
	// MAC is the port's own, even in a bond. It is empty on a link that has none.
	MAC spec.MAC
	MTU int
	// Carrier is true if the link is up and has a cable in it.
	Carrier   bool
	Addresses []netip.Addr
}

// LinkWith returns the link that has an address.
func (id Identity) LinkWith(ip netip.Addr) (Link, error) {
	for _, link := range id.Links {
		if slices.Contains(link.Addresses, ip) {
			return link, nil
		}
	}
	return Link{}, fmt.Errorf("the machine's addresses are %v, without %s. A node's address must be its own, with no NAT between", id.Addresses, ip)
}

// Identity is what any Linux machine can tell of itself.
type Identity struct {
	BootID string
	// SystemUUID is empty on a machine without DMI.
	SystemUUID string
	MACs       []spec.MAC
	Addresses  []netip.Addr
	Links      []Link
	// Liveboot is true if the machine booted from liveboot's Ignition config.
	Liveboot bool
	// Skew is how far its clock is certain to be ahead of ours, or behind if negative.
	Skew time.Duration
}

// Identify writes nothing, and needs neither liveboot's script nor jq.
func (h *Host) Identify(ctx context.Context) (Identity, error) {
	asked := time.Now()
	output, err := h.runScript(ctx, "identify.sh", nil, persist.ScriptPath)
	if err != nil {
		return Identity{}, err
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
		return Identity{}, fmt.Errorf("reading the machine's identity: %w", err)
	}
	id := Identity{BootID: answer.BootID, SystemUUID: answer.SystemUUID, Liveboot: answer.Liveboot}
	id.Skew = skew(time.Unix(answer.Time, 0), asked, time.Now())
	for _, found := range answer.Links {
		link := Link{Name: found.Name, MTU: found.MTU, Carrier: slices.Contains(found.Flags, "LOWER_UP")}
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
