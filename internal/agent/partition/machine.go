//go:build linux

package partition

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// requireMachine refuses unless this is the machine that the record describes.
func requireMachine(n self.Node, r nodeapi.Record) error {
	macs, err := ownMACs()
	if err != nil {
		return err
	}
	if !slices.Contains(macs, string(r.MAC)) {
		return &nodeapi.RefusedError{
			Finding: fmt.Sprintf("the machine at this address has no interface with the MAC %s, only: %s", r.MAC, strings.Join(macs, " ")),
			Remedy:  "Check the node's mac and address",
		}
	}
	if !n.Owns(r) {
		return &nodeapi.RefusedError{
			Finding: fmt.Sprintf("the machine booted as node %s of cluster %s", n.Name, n.ClusterID),
			Remedy:  "Have it boot from this node's own boot entry, and apply again",
		}
	}
	return nil
}

func ownMACs() (macs []string, err error) {
	text, err := sys.Run("ip", "-json", "address")
	if err != nil {
		return nil, err
	}
	var links []struct {
		Type    string `json:"link_type"`
		Address string `json:"address"`
		// A bond lends its members one address, and this is then their own.
		Permanent string `json:"permaddr"`
	}
	if err := json.Unmarshal([]byte(text), &links); err != nil {
		return nil, fmt.Errorf("reading the machine's interfaces: %w", err)
	}
	for _, link := range links {
		if link.Type == "ether" {
			macs = append(macs, strings.Fields(link.Address+" "+link.Permanent)...)
		}
	}
	slices.Sort(macs)
	return slices.Compact(macs), nil
}
