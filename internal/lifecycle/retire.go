package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
)

var errLastReplaced = errors.New("no other controller could carry the cluster while this one is erased and made anew. " +
	"Apply again once another has joined, or set this one's mac and address back")

// Retire takes a node out of its cluster, erases its partition and switches it
// off. A dead machine is removed through the survivors.
func (s *Site) Retire(ctx context.Context, r Request) (Outcome, error) {
	return s.newJob(r).run(ctx, retireSteps())
}

func retireSteps() []step {
	return []step{
		{name: "check the settings", run: (*job).recall},
		{name: "connect", run: (*job).connectToRetire},
		{name: "wait for a turn", run: (*job).awaitDeparture, when: (*job).isKnownController},
		{name: "drain", run: (*job).drainForGood, when: (*job).leavesSurvivors},
		{name: "leave etcd", run: (*job).departEtcd, when: func(j *job) bool { return j.isController() && j.leavesSurvivors() }},
		{name: "delete the Node", run: (*job).deleteNode, when: (*job).leavesSurvivors},
		{name: "erase the persistent partition", run: (*job).erase, when: (*job).isKnown},
		{name: "drop the boot entry", run: (*job).withdraw},
		{name: "power off", run: (*job).powerOff, when: func(j *job) bool { return j.isKnown() && j.runsFlatcar() }},
		{name: "forget the host key", run: func(j *job, ctx context.Context) error { return j.site.Forget(ctx, j.Node) }},
	}
}

// isKnown is false if the node's creation never got as far as its partition.
// The name, the address and the BMC may then all be somebody else's.
func (j *job) isKnown() bool           { return j.pin != "" }
func (j *job) isKnownController() bool { return j.isKnown() && j.isController() }
func (j *job) leavesSurvivors() bool   { return j.isKnown() && !j.lastController }

func (j *job) connectToRetire(ctx context.Context) error {
	superseded := j.site.hasNewerEntry(ctx, j.Node)
	if j.isKnown() && !superseded {
		if _, err := j.connect(ctx, j.Address, j.pin); err != nil {
			j.warn("it does not answer, so its disk was NOT erased and still holds the cluster's keys: %v", err)
		}
		superseded = j.status.Record != nil && j.status.Record.Generation > j.Generation
	}
	if superseded {
		j.warn("a newer resource has taken over the machine, so it was left as it is")
		j.finished = true
	}
	return ctx.Err()
}

// awaitDeparture lets controllers go one by one, the dead first, and the last
// only when no other Node remains.
func (j *job) awaitDeparture(ctx context.Context) error {
	return j.takeTurn(ctx, func(ctx context.Context) (activity, error) {
		j.lastController = false
		members, err := j.site.etcdMembers(ctx, j.Cluster)
		if err != nil || !hasQuorum(members) {
			return j.judgeDepartureWithoutQuorum(ctx)
		}
		self, isMember := members.Find(j.Name, j.ip)
		if !isMember {
			return repairing, nil
		}
		err = members.CanRemove(self.ID)
		if j.lastController = errors.Is(err, etcd.ErrLastMember); j.lastController {
			if j.Replaced {
				return 0, errLastReplaced
			}
			return disrupting, j.requireNoOtherNode(ctx)
		}
		if err != nil {
			return 0, fmt.Errorf("%w. Repair or remove the controller that is down first", err)
		}
		if !self.Running {
			return repairing, nil
		}
		return disrupting, nil
	})
}

// judgeDepartureWithoutQuorum lets a broken cluster be destroyed, but erases a
// copy of etcd's data only once no other controller is declared that could use it.
func (j *job) judgeDepartureWithoutQuorum(ctx context.Context) (activity, error) {
	j.lastController = true
	if j.host == nil || !hasJoined(j.status) {
		return repairing, nil
	}
	if j.Replaced {
		return 0, errLastReplaced
	}
	for _, address := range j.Cluster.ControllerAddresses {
		_, err := j.site.config.Boot.Pin(ctx, j.Cluster.ID, address)
		if address != j.Address && !errors.Is(err, inventory.ErrNotFound) {
			j.lastController = false
			return 0, fmt.Errorf("etcd has no quorum, and this controller's data may be needed to restore it. Repair or remove the controller at %s first", address)
		}
	}
	return disrupting, nil
}

func (j *job) requireNoOtherNode(ctx context.Context) error {
	nodes, err := j.site.nodes(ctx, j.Cluster)
	if err != nil {
		j.warn("the API server is down, so nobody checked that no other Node remains")
		return nil //nolint:nilerr // a broken cluster must be destroyable
	}
	var others []string
	for _, n := range nodes {
		// Any other controller has left etcd, and so is on its way out.
		if n.Name != j.Name && !n.ControlPlane {
			others = append(others, n.Name)
		}
	}
	if len(others) > 0 {
		return fmt.Errorf("this is the last controller, and these Nodes remain: %s. Destroy them first, or delete them with kubectl", strings.Join(others, ", "))
	}
	return nil
}

func (j *job) departEtcd(ctx context.Context) error {
	return patiently(ctx, j.controllerInSight, func() error { return j.leaveEtcd(ctx) })
}

func (j *job) deleteNode(ctx context.Context) error {
	err := j.withAPI(ctx, func(api kubernetes) error {
		node, err := api.Node(ctx, j.Name)
		// A hosted node's address may be a tunnel's, which nothing but the host could confirm.
		if err == nil && (j.IsHosted() || j.requireOwnName(ctx, node) == nil) {
			return api.DeleteNode(ctx, j.Name)
		}
		if errors.Is(err, kube.ErrNotFound) {
			return nil
		}
		return err
	})
	if err != nil {
		j.warn("its Node could not be deleted; if the cluster lives on, run kubectl delete node %s: %v", j.Name, err)
	}
	return ctx.Err()
}

func (j *job) erase(ctx context.Context) error {
	// A hosted node's erasure ends by removing the script that does it.
	if j.host == nil || j.IsHosted() && !j.identity.Liveboot {
		return nil
	}
	return j.host.Erase(ctx, j.Cluster.ID)
}

func (j *job) withdraw(ctx context.Context) error {
	return j.site.config.Boot.Withdraw(ctx, j.MAC, j.Generation)
}

// powerOff only warns, since the node is gone by now whatever the BMC does.
func (j *job) powerOff(ctx context.Context) error {
	err := j.checkBMCOfNode(ctx)
	switch {
	case err == nil && j.bmc != nil:
		err = j.bmc.PowerOff(ctx)
	case j.host != nil:
		err = j.host.PowerOff(ctx)
	case err == nil:
		err = errors.New("it has no bmc")
	}
	if err != nil {
		j.warn("it could not be switched off: %v", err)
	}
	return ctx.Err()
}
