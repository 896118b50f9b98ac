//go:build linux

package refresh

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/crypto/ssh"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab/redfish"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// machine is an installed node that has joined, and is as it was declared.
type machine struct {
	spec.Node
	ip, bmcIP                netip.Addr
	generation, uuid, bootID string
	hostKey                  ssh.Signer
	bmc                      *redfish.Server
}

func newMachine(i int, fingerprint string) (*machine, error) {
	high, low := byte(i/250), byte(i%250+1)
	m := &machine{
		ip: netip.AddrFrom4([4]byte{198, 18, high, low}), bmcIP: netip.AddrFrom4([4]byte{198, 19, high, low}),
		generation: uuid.Must(uuid.NewV7()).String(), uuid: uuid.NewString(), bootID: uuid.NewString(),
	}
	m.Name, m.Role, m.Address = fmt.Sprintf("node-%04d", i), spec.Worker, m.ip.String()
	if i < controllers {
		m.Role, m.Taints = spec.Controller, []spec.Taint{{Key: controlPlaneRole, Effect: "NoSchedule"}}
	}
	m.Machine = spec.Machine{
		MAC: spec.MAC(fmt.Sprintf("52:54:00:00:%02x:%02x", high, low)), Architecture: spec.DefaultArchitecture, Install: true,
		BMC: &spec.BMC{
			URL:         "redfish://" + netip.AddrPortFrom(m.bmcIP, bmcPort).String(),
			Credentials: spec.DefaultBMCCredentials, BootMode: spec.DefaultBootMode, Fingerprint: fingerprint,
		},
	}
	m.bmc = redfish.New(redfish.Config{Username: bmcUsername, Password: bmcPassword, Systems: []redfish.System{{ID: systemID, UUID: m.uuid, Machine: running{}}}})
	_, key, err := ed25519.GenerateKey(nil)
	if err == nil {
		m.hostKey, err = ssh.NewSignerFromKey(key)
	}
	return m, err
}

func (m *machine) pin() string { return authorizedKey(m.hostKey.PublicKey()) }

func authorizedKey(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// running is a chassis that stays on, so that a plan has nothing to mend.
type running struct{}

func (running) On() bool             { return true }
func (running) SetPower(bool)        {}
func (running) Reset()               {}
func (running) BootDevice() string   { return "default" }
func (running) SetBootDevice(string) {}

// identity is what identify.sh prints, as far as an import reads it.
func (m *machine) identity() ([]byte, error) {
	return json.Marshal(struct {
		BootID   string `json:"boot_id"`
		Liveboot bool   `json:"liveboot"`
		Time     int64  `json:"time"`
	}{m.bootID, true, time.Now().Unix()})
}

type storedConfig struct {
	Format int `json:"format"`
	nodeapi.Config
}

type storedRecord struct {
	Format int `json:"format"`
	nodeapi.Record
}

type certificates struct {
	ControlPlane string `json:"control_plane"`
	Kubelet      string `json:"kubelet"`
}

// digest stands for any file's.
var digest = strings.Repeat("5e", 32)

// status is what the node's script prints.
func (m *machine) status(c spec.Cluster, certificate []byte) ([]byte, error) {
	held := certificates{Kubelet: string(certificate)}
	if m.Role == spec.Controller {
		held.ControlPlane = strings.Repeat(string(certificate), 10)
	}
	return json.MarshalIndent(struct {
		nodeapi.Status
		Uptime       float64      `json:"uptime_seconds"`
		Config       storedConfig `json:"config"`
		Record       storedRecord `json:"record"`
		Certificates certificates `json:"certificates"`
	}{
		Status: nodeapi.Status{
			BootID: m.bootID, MACs: []spec.MAC{m.MAC}, Addresses: []netip.Addr{m.ip}, SystemUUID: m.uuid, Revision: nodeapi.Revision,
			State: nodeapi.Open, Disk: "/dev/disk/by-id/wwn-0x5000c500a1b2c3d4", Extensions: map[string]string{spec.KubernetesExtension: digest},
			Settings: nodeapi.Settings{Keys: c.SSHAuthorizedKeys, System: spec.Managed{Cluster: c, Node: m.Node}.SystemDigest()},
		},
		Uptime:       86400,
		Config:       storedConfig{1, nodeapi.Config{ClusterID: c.ID, Name: m.Name, MAC: m.MAC, Install: m.Install, BootDigest: spec.BootDigest(c, m.Node)}},
		Record:       m.record(c),
		Certificates: held,
	}, "", "  ")
}

func (m *machine) record(c spec.Cluster) storedRecord {
	return storedRecord{1, nodeapi.Record{
		ClusterID: c.ID, Generation: m.generation, Name: m.Name, Role: m.Role, MAC: m.MAC, Joined: true, Declared: m.Node, Cluster: c,
		Revision: nodeapi.Revision, IP: m.ip, KubeadmDigest: digest, Extensions: c.ExtensionsOf(m.Role), Generated: map[string]string{"/var/lib/kubelet/config.yaml": digest},
	}}
}
