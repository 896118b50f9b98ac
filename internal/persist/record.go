package persist

import (
	"encoding/json"
	"fmt"
	"net/netip"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// recordFormat must agree with RECORD_FORMAT in the script.
const recordFormat = 1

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
	// BMCUUID is that of the BMC that was seen to boot the machine with this MAC.
	BMCUUID string `json:"bmc_uuid,omitempty"`
	// Generated maps the path of each file that kubeadm wrote to its SHA-256.
	Generated map[string]string `json:"generated,omitempty"`
}

type storedRecord struct {
	Format int `json:"format"`
	Record
}

func (r Record) stored() storedRecord {
	return storedRecord{Format: recordFormat, Record: r}
}

// decodeStored looks at the format first, as a newer one may have any shape.
func decodeStored[T Config | Record](what string, data []byte, format int) (T, error) {
	var value T
	var header struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return value, fmt.Errorf("reading %s: %w", what, err)
	}
	if header.Format > format {
		return value, fmt.Errorf("%s has format %d, and this provider reads only format %d; upgrade the provider", what, header.Format, format)
	}
	if header.Format < 1 {
		return value, fmt.Errorf("%s has no format version, so liveboot did not write it", what)
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("reading %s: %w", what, err)
	}
	return value, nil
}

func decodeRecord(stored *json.RawMessage) (*Record, error) {
	if stored == nil {
		return nil, nil //nolint:nilnil // a closed partition shows no record
	}
	record, err := decodeStored[Record]("the node's record", *stored, recordFormat)
	if err != nil {
		return nil, err
	}
	return &record, nil
}
