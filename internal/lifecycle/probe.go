package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

// The steps in this file change no machine.

const importAdvice = "If Terraform's state was lost, take the new liveboot_cluster out of it with terraform state rm, " +
	"and then use terraform import, with a controller's address for the cluster and each node's address for that node"

const wrongBMC = "so it is another machine's, and was told nothing. Check bmc.url"

func (j *job) checkSettings(ctx context.Context) error {
	// After an edit of the authorized keys, the provider's key must still be
	// among them, or the reboot would lock it out.
	if err := j.site.world.checkKeys(j.Cluster.SSHAuthorizedKeys); err != nil {
		return err
	}
	return j.recall(ctx)
}

// recall gathers what is known of the node without asking it.
func (j *job) recall(ctx context.Context) (err error) {
	if j.bmc, err = j.site.bmcOf(j.Node.Node); err != nil {
		return err
	}
	if j.ip, err = resolve(ctx, j.Address); err != nil {
		return err
	}
	if j.pin = j.HostKey; j.pin != "" {
		// A saved plan is applied with no refresh, perhaps where the inventory is new.
		return j.site.Remember(ctx, j.declaredBefore())
	}
	pin, err := j.site.config.Boot.Pin(ctx, j.Cluster.ID, j.Address)
	if err == nil && pin.MAC == j.MAC {
		j.pin, j.foreign = pin.HostKey, pin.Foreign
	}
	if errors.Is(err, inventory.ErrNotFound) {
		return nil
	}
	return err
}

func (j *job) declaredBefore() Node {
	if j.previous != nil {
		return *j.previous
	}
	return j.Node
}

func resolve(ctx context.Context, address string) (netip.Addr, error) {
	found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", address)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("%w. Add the name to DNS, or give the node's IP address", err)
	}
	for i := range found {
		found[i] = found[i].Unmap()
	}
	// The least is an IPv4 address if there is one, and the same every time.
	return slices.MinFunc(found, netip.Addr.Compare), nil
}

func (j *job) checkBMC(ctx context.Context) error {
	if j.bmc == nil {
		return nil
	}
	info, err := j.bmc.Check(ctx)
	j.bmcInfo, j.switchedOff = info, err == nil && !info.On
	if err == nil && info.Contradicts(j.BMC.ExpectedUUID) {
		return fmt.Errorf("the BMC at %s has the UUID %s, and not that of bmc.expected_uuid, %s", j.BMC.URL, info.GUID, wrongBMC)
	}
	return err
}

// visit is a login, with what the machine said of itself. The status is empty
// if liveboot did not boot it.
type visit struct {
	at       string
	host     machine
	identity host.Identity
	status   persist.Status
}

func (s *Site) visit(ctx context.Context, c spec.Cluster, d door) (visit, error) {
	v, err := s.visitOnce(ctx, c, d)
	// Only a new login tells whether it was the machine that went away.
	if errors.Is(err, sshconn.ErrLost) {
		return s.visitOnce(ctx, c, d)
	}
	return v, err
}

func (s *Site) visitOnce(ctx context.Context, c spec.Cluster, d door) (v visit, err error) {
	v.at = d.address
	ctx, cancel := context.WithTimeout(ctx, loginTimeout+answerTimeout)
	defer cancel()
	if v.host, err = s.dial(ctx, c, d); err != nil {
		return visit{}, err
	}
	v.identity, err = v.host.Identify(ctx)
	v.status.BootID = v.identity.BootID
	if err == nil && v.identity.Liveboot {
		v.status, err = v.host.Status(ctx)
	}
	if err != nil {
		_ = v.host.Close()
		return visit{}, err
	}
	return v, nil
}

func (j *job) door(address, pin string) door {
	return door{address: address, pin: pin, host: j.Host, password: j.Password}
}

// connect keeps what an earlier login learned, unless this one succeeds.
func (j *job) connect(ctx context.Context, address, pin string) (host.Identity, error) {
	j.hangUp()
	v, err := j.site.visit(ctx, j.Cluster, j.door(address, pin))
	if err == nil {
		j.visit = v
	}
	return v.identity, err
}

// probe looks at what runs at the address, before the power is touched. It
// takes any host key, because it sends nothing and trusts what it hears only
// to refuse.
func (j *job) probe(ctx context.Context) error {
	id, err := j.connect(ctx, j.Address, "")
	j.answers = err == nil || errors.Is(err, sshconn.ErrAuthentication)
	if err != nil {
		j.log.DebugContext(ctx, "no login at the address", "error", err)
		return errors.Join(ctx.Err(), j.requireConsentToConvert())
	}
	if err := j.requireOwnMachine(id); err != nil {
		return err
	}
	if !id.Liveboot {
		return j.probeForeign(ctx)
	}
	j.foreign = false
	record := j.status.Record
	if !hasJoined(j.status) || record.ClusterID == j.Consent.AbandonCluster {
		return nil
	}
	if record.ClusterID != j.Cluster.ID {
		return fmt.Errorf("the machine is running as node %s of another cluster, and was not touched. "+
			"%s. If that cluster no longer needs the machine, set abandon_cluster = %q to erase it",
			record.Name, importAdvice, record.ClusterID)
	}
	if record.Name != j.Name || record.Role != j.Role {
		return fmt.Errorf("the machine is running as %s %s of this cluster, and was not touched. Destroy that node first, or check this one's mac and address",
			record.Role, record.Name)
	}
	return nil
}

// checkEntry is for a machine that does not answer. Its boot entry may be all
// that brings it back to another cluster.
func (j *job) checkEntry(ctx context.Context) error {
	entry, err := j.site.config.Boot.Entry(ctx, j.MAC)
	if err != nil || entry.ClusterID == j.Cluster.ID || entry.ClusterID == j.Consent.AbandonCluster {
		return ctx.Err()
	}
	if _, err := j.site.config.Boot.Pin(ctx, entry.ClusterID, j.Address); err != nil {
		return ctx.Err()
	}
	return fmt.Errorf("the boot server knows the machine as node %s of another cluster, so it was not touched. "+
		"%s. If that cluster no longer needs the machine, set abandon_cluster = %q to erase it", entry.Name, importAdvice, entry.ClusterID)
}

// requireOwnMachine makes sure that the address, the MAC and the BMC all lead
// to one machine.
func (j *job) requireOwnMachine(id host.Identity) error {
	switch {
	case !slices.Contains(id.MACs, j.MAC):
		return fmt.Errorf("another machine answers at this address, with the MACs %v. Check the node's mac and address", id.MACs)
	case j.switchedOff:
		return fmt.Errorf("the machine is running, but the BMC at %s says that the power is off, %s", j.BMC.URL, wrongBMC)
	case j.isAnothersBMC(id.SystemUUID) && j.BMC.ExpectedUUID == "":
		return fmt.Errorf("the machine's UUID is %s, but the BMC at %s has %s, %s. If you are sure that it is this machine's, set bmc.expected_uuid = %[3]q",
			cmp.Or(id.SystemUUID, j.provenBMC()), j.BMC.URL, j.bmcInfo.GUID, wrongBMC)
	}
	return nil
}

// provenBMC returns the UUID of the BMC that has been seen to boot this machine, if any.
// A disk that has moved to another machine knows only the BMC of the last.
func (j *job) provenBMC() string {
	if record := j.status.Record; record != nil && record.MAC == j.MAC {
		return record.BMCUUID
	}
	return ""
}

// isAnothersBMC allows for BMCs that give a UUID of their own in place of the machine's.
// Any other must agree with the machine: two that are swapped boot each other's at once.
func (j *job) isAnothersBMC(systemUUID string) bool {
	proven := j.provenBMC()
	if proven != "" && j.bmcInfo.IsOwn() && !j.bmcInfo.Contradicts(proven) {
		return false
	}
	return j.bmcInfo.Contradicts(cmp.Or(systemUUID, proven))
}

// requireController keeps a worker from holding one of Terraform's slots while
// the controller that it waits for needs that slot.
func (j *job) requireController(ctx context.Context) error {
	err := patiently(ctx, j.controllerInSight, func() error {
		if j.controllerInSight() {
			return nil
		}
		_, err := j.site.controlPlane(ctx, j.Cluster)
		return err
	})
	if err != nil {
		return fmt.Errorf("%w\nStart or repair a controller. If this apply has yet to create one, raise -parallelism to the number of nodes, or give workers depends_on for the controllers", err)
	}
	return nil
}
