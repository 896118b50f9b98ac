package nodeapi

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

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

// ErrNoMember means that kubeadm has not made a node of the machine.
var ErrNoMember = errors.New("it is not a node of a kubeadm cluster")

// Membership is what kubeadm's files say of a machine, whoever built it.
type Membership struct {
	// ClusterID is the one in the machine's bootstrap data. In a cluster that
	// liveboot did not make, it follows from the CA's key.
	ClusterID string
	Name      string
	Role      spec.Role
}
