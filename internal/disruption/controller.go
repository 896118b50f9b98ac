package disruption

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
)

// judgeController is for one that is up, or that a witness sees serve.
func judgeController(r Request, o evidence.Observation) (Verdict, error) {
	if o.HasLapsed() && r.Harm < CutsPower {
		return Verdict{Activity: Repairing}, nil
	}
	witness, found := o.Peers.Witness()
	if !found {
		return judgeWithoutWitness(r, o)
	}
	members := witness.Members
	self, isMember := members.Find(o.Name, o.IP)
	switch {
	case !isMember:
		return Verdict{Activity: Preparing}, nil
	case o.IsForeignNode():
		return judgeConversion(members, self)
	case !self.Running && !members.HasQuorumWithout(self.ID):
		return Verdict{}, errors.New("etcd has a quorum that the other members cannot account for, so this controller's member may be running and needed. " +
			"Check that the controllers reach each other on port 2379")
	case !self.Running:
		return Verdict{Activity: Repairing}, nil
	}
	return judgeRunningMember(r, o, members, self)
}

func judgeWithoutWitness(r Request, o evidence.Observation) (Verdict, error) {
	if o.IsForeignNode() {
		return Verdict{}, fmt.Errorf("converting a controller erases its copy of etcd's data, and etcd's health cannot be read: %w", o.Peers.WhyNoWitness())
	}
	if serving := checkStopped(o); serving != nil && !o.HasLapsed() {
		return Verdict{}, fmt.Errorf("%w, but etcd's health cannot be read: %w", serving, o.Peers.WhyNoWitness())
	}
	members, _ := o.Peers.MembersSeenBy(o.Address)
	self, _ := members.Find(o.Name, o.IP)
	// A member that is booting may be about to make a quorum with this one.
	mayRevive := o.Joined() && r.Harm >= RestartsEtcd && len(o.Cluster.ControllerAddresses) > 1
	stopped := Verdict{Activity: RestartingStopped, Steady: stoppedFor}
	switch {
	case self.Running && !r.Ordered && isLastOfTwo(o, members):
		return Verdict{}, errors.New("etcd has no quorum, because the other of its two members is down. Repair the controller that is down first")
	case self.Running:
		v, err := judgeRunningMember(r, o, members, self)
		// No warning of an interrupted API is due: it is down already.
		if err == nil && mayRevive && members.Voters() == 2 {
			return stopped, nil
		}
		return v, err
	case mayRevive:
		return stopped, nil
	case o.Joined():
		return Verdict{Activity: Repairing}, nil
	}
	return Verdict{Activity: Preparing}, nil
}

// isLastOfTwo is true if no other voter runs, by its own account or by this one's. Work on this controller
// could then not end, would keep the other's repair waiting, and may be the very edit that stopped the other.
func isLastOfTwo(o evidence.Observation, members etcd.Members) bool {
	running := map[uint64]bool{}
	for _, c := range o.Peers.Controllers {
		seen, _ := o.Peers.MembersSeenBy(c.Address)
		for _, m := range seen {
			if m.Running && !m.Learner {
				running[m.ID] = true
			}
		}
	}
	return members.Voters() == 2 && len(running) == 1
}

// checkStopped does not count the node's own API server where no other could depend on it.
func checkStopped(o evidence.Observation) error {
	if o.IsController() && o.LetIn() && (!o.Joined() || len(o.Cluster.ControllerAddresses) == 1) {
		others := o.Peers.Without(o.Address)
		others.EndpointAnswers = others.EndpointAnswers && len(o.Cluster.ControllerAddresses) > 1
		return others.CheckStopped()
	}
	return o.Peers.CheckStopped()
}

func judgeRunningMember(r Request, o evidence.Observation, members etcd.Members, self etcd.Member) (Verdict, error) {
	err := members.CanStop(self.ID)
	switch {
	case errors.Is(err, etcd.ErrTooFew):
		return judgeTooFew(r, o, members)
	case err != nil:
		return Verdict{}, fmt.Errorf("%w. Repair the controller that is down first", err)
	}
	return Verdict{Activity: Disrupting}, cmp.Or(checkOtherAPIServers(o, members), checkControllersReturned(o))
}

// judgeTooFew waits for a third member if one is declared, unless the others could not join without this work.
func judgeTooFew(r Request, o evidence.Observation, members etcd.Members) (Verdict, error) {
	if r.Unattended {
		return Verdict{}, errors.New("its etcd member runs, and etcd would lose its quorum without it")
	}
	unfinished := members.Voters() == 1 && o.LetIn() && !o.Joined()
	if declared := len(o.Cluster.ControllerAddresses); declared >= 3 && r.Harm >= RestartsEtcd && o.Peers.Nodes.Err() == nil && !unfinished {
		return Verdict{}, fmt.Errorf("etcd has %d voting members for %d controller_addresses, and would lose its quorum without this controller. "+
			"Let the other controllers join first, or take them out of controller_addresses. If you have edited kubernetes_version, set it back until they have joined", members.Voters(), declared)
	}
	v := Verdict{Activity: Disrupting}
	if !unfinished {
		v.Warnings = []notice.Warning{notice.Warn("the Kubernetes API is interrupted", "With fewer than three controllers, the Kubernetes API is down while this controller restarts.")}
	}
	return v, nil
}

// judgeConversion asks more than a restart does, as the member leaves for good.
func judgeConversion(members etcd.Members, self etcd.Member) (Verdict, error) {
	err := members.CanRemove(self.ID)
	if errors.Is(err, etcd.ErrLastMember) {
		err = errors.New("this is the only controller, and converting it would erase the cluster. Add another controller first")
	}
	return Verdict{Activity: activityOn(self)}, err
}

func activityOn(m etcd.Member) Activity {
	if m.Running {
		return Disrupting
	}
	return Repairing
}

// checkOtherAPIServers keeps an edit that breaks an API server, and leaves its
// etcd member healthy, from breaking one more with each apply.
func checkOtherAPIServers(o evidence.Observation, members etcd.Members) error {
	if own, err := o.Peers.At(o.Address).Serving.Get(); err == nil && !own {
		return nil
	}
	for _, other := range o.Peers.Without(o.Address).Controllers {
		serving, _ := other.Serving.Get()
		if m, found := members.Find("", other.IP); found && m.Running && !serving {
			return fmt.Errorf("the API server of controller %s is down. Repair that controller first", m.Name)
		}
	}
	return nil
}

// Margin says in words how many more controllers etcd can lose.
func Margin(members etcd.Members) string {
	switch margin := members.Margin(); {
	case margin <= 0:
		return "the next failure of a controller costs etcd its quorum"
	case margin == 1:
		return "etcd can lose one more controller"
	default:
		return fmt.Sprintf("etcd can lose %d more controllers", margin)
	}
}
