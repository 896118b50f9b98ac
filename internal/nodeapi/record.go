package nodeapi

import (
	"net/netip"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Record is what a partition says of its node. It holds no secret.
type Record struct {
	ClusterID  string    `json:"cluster_id"`
	Generation string    `json:"generation"`
	Name       string    `json:"name"`
	Role       spec.Role `json:"role"`
	MAC        spec.MAC  `json:"mac"`
	// Joined puts the partition beyond the reach of allow_wipe.
	Joined   bool      `json:"joined"`
	Declared spec.Node `json:"declared"`
	// Cluster is as it was last applied to this node. An import reads it.
	Cluster spec.Cluster `json:"cluster,omitzero"`
	// IP is the address that kubeadm's files were written for.
	IP            netip.Addr `json:"ip,omitzero"`
	KubeadmDigest string     `json:"kubeadm_digest,omitempty"`
	EtcdDigest    string     `json:"etcd_digest,omitempty"`
	// Upgrade is the version of Kubernetes to which an unfinished upgrade leads.
	Upgrade string `json:"upgrade,omitempty"`
	// Extensions maps the name of each stored extension to its version.
	Extensions map[string]string `json:"extensions,omitempty"`
	// Revision is that of liveboot's programs among the declared files.
	Revision int `json:"revision,omitempty"`
	// FirstDigests maps a boot digest of the first release, which also covers settings that now change in place, to the one that it stands for.
	FirstDigests map[string]string `json:"first_digests,omitempty"`
	// BMCUUID is that of the BMC that was seen to boot the machine with this MAC.
	BMCUUID string `json:"bmc_uuid,omitempty"`
	// Start says whether a controller that has not joined may start its cluster.
	Start Start `json:"start,omitempty"`
	Etcd  Etcd  `json:"etcd,omitzero"`
	// Generated maps the path of each file that kubeadm wrote to its SHA-256.
	Generated map[string]string `json:"generated,omitempty"`
}

// Start is a controller's part in starting a cluster.
type Start string

// With neither, the partition knows of no cluster.
const (
	// StartBegun means that kubeadm init has been run here.
	StartBegun Start = "begun"
	// StartBarred means that the node has known the cluster, or replaces a partition that may have.
	StartBarred Start = "barred"
)

// Etcd describes a controller's member.
type Etcd struct {
	// Guarded is true once its manifest keeps it from starting a new cluster.
	Guarded bool `json:"guarded,omitempty"`
	// ClusterID and Revision are from when it was first seen healthy. A restore
	// gives another id, and a higher revision than any before.
	ClusterID string `json:"cluster_id,omitempty"`
	Revision  int64  `json:"revision,omitempty"`
}
