package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/host"
)

// Provisioning a node that liveboot did not build converts it. It has no
// persistent partition, so it keeps nothing, and joins afresh.

func (j *job) isForeignController() bool { return j.foreign && j.isController() }

// probeForeign looks at a machine that runs some other OS.
func (j *job) probeForeign(ctx context.Context) error {
	membership, err := briefly(ctx, j.host.Membership)
	switch {
	case errors.Is(err, host.ErrNoMember):
		return nil
	case err != nil:
		return err
	case membership.ClusterID == j.Cluster.ID:
		j.foreign = true
	case !j.foreign && !j.Consent.AllowWipe:
		return fmt.Errorf("the machine is running as node %s of a cluster that liveboot did not make, and was not touched. "+
			"To keep that cluster, use terraform import; to erase the machine, set allow_wipe = true", membership.Name)
	}
	if j.foreign && (membership.Name != j.Name || membership.Role != j.Role) {
		return fmt.Errorf("the machine is running as %s %s, and was not touched. A node keeps its name and role when it is converted", membership.Role, membership.Name)
	}
	return j.requireConsentToConvert()
}

func (j *job) requireConsentToConvert() error {
	if j.foreign && !j.Consent.AllowWipe {
		return errors.New("liveboot did not build this node, and it was not touched. Converting it erases a disk: set allow_wipe = true")
	}
	return nil
}

// judgeConversion asks more than a restart does, as the member leaves for good.
func judgeConversion(members etcd.Members, self etcd.Member) (activity, error) {
	err := members.CanRemove(self.ID)
	switch {
	case errors.Is(err, etcd.ErrLastMember):
		return 0, errors.New("this is the only controller, and converting it would erase the cluster. Add another controller first")
	case err != nil:
		return 0, err
	case !self.Running:
		return repairing, nil
	}
	return disrupting, nil
}
