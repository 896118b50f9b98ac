package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

// The steps in this file change nothing.

func (j *job) checkSettings(ctx context.Context) error {
	// After an edit of the authorized keys, the provider's key must still be
	// among them, or the reboot would lock it out.
	if err := j.site.config.SSH.Check(j.Cluster.SSHAuthorizedKeys); err != nil {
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
		return nil
	}
	pin, err := j.site.config.Boot.Pin(ctx, j.Cluster.ID, j.Address)
	if err == nil && pin.MAC == j.MAC {
		j.pin = pin.HostKey
	}
	if errors.Is(err, inventory.ErrNotFound) {
		return nil
	}
	return err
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
	return err
}

// connect logs in and reads the machine's status, which stays empty if
// liveboot did not boot it.
func (j *job) connect(ctx context.Context, address, pin string) (host.Identity, error) {
	j.hangUp()
	return briefly(ctx, func(ctx context.Context) (host.Identity, error) {
		h, err := j.site.dial(ctx, j.Cluster, address, pin)
		if err != nil {
			return host.Identity{}, err
		}
		id, err := h.Identify(ctx)
		status := persist.Status{BootID: id.BootID}
		if err == nil && id.Liveboot {
			status, err = h.Persist.Status(ctx)
		}
		if err != nil {
			_ = h.Close()
			return host.Identity{}, err
		}
		j.host, j.identity, j.status = h, id, status
		return id, nil
	})
}

// probe looks at what runs at the address, before the power is touched. It
// takes any host key, because it sends nothing and trusts what it hears only
// to refuse.
func (j *job) probe(ctx context.Context) error {
	id, err := j.connect(ctx, j.Address, "")
	j.answers = err == nil || errors.Is(err, sshconn.ErrAuthentication)
	if err != nil {
		j.log.DebugContext(ctx, "no login at the address", "error", err)
		return ctx.Err()
	}
	if err := j.requireOwnMachine(id); err != nil {
		return err
	}
	record := j.status.Record
	if record == nil || !record.Joined || record.ClusterID == j.Consent.AbandonCluster {
		return nil
	}
	if record.ClusterID != j.Cluster.ID {
		return fmt.Errorf("the machine is running as node %s of another cluster, and was not touched. "+
			"If Terraform's state was lost, restore it. If that cluster no longer needs the machine, set abandon_cluster = %q to erase it",
			record.Name, record.ClusterID)
	}
	if record.Name != j.Name || record.Role != j.Role {
		return fmt.Errorf("the machine is running as %s %s of this cluster, and was not touched. Destroy that node first, or check this one's mac and address",
			record.Role, record.Name)
	}
	return nil
}

// requireOwnMachine makes sure that the address, the MAC and the BMC all lead
// to one machine.
func (j *job) requireOwnMachine(id host.Identity) error {
	const remedy = "so it is another machine's, and was told nothing. Check bmc.url"
	switch {
	case !slices.Contains(id.MACs, j.MAC):
		return fmt.Errorf("another machine answers at this address, with the MACs %v. Check the node's mac and address", id.MACs)
	case j.switchedOff:
		return fmt.Errorf("the machine is running, but the BMC at %s says that the power is off, %s", j.BMC.URL, remedy)
	case j.bmcInfo.Contradicts(id.SystemUUID):
		return fmt.Errorf("the machine's UUID is %s, but the BMC at %s has %s, %s", id.SystemUUID, j.BMC.URL, j.bmcInfo.GUID, remedy)
	}
	return nil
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
		return fmt.Errorf("%w\nStart or repair a controller, and give workers depends_on for the controllers", err)
	}
	return nil
}
