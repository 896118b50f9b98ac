package onnode

import "net/netip"

// SettingsPath has a controller's Settings.
const SettingsPath = "/etc/liveboot/approver.json"

// Settings are the names and addresses that belong to the cluster, and not to a kubelet.
type Settings struct {
	// APIServers are the endpoint's host and the controllers' addresses.
	APIServers []string     `json:"api_servers"`
	VirtualIP  netip.Addr   `json:"virtual_ip,omitzero"`
	Services   netip.Prefix `json:"services"`
}
