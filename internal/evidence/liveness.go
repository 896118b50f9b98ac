package evidence

import (
	"fmt"
	"slices"
)

// Liveness is what the evidence says of a machine.
type Liveness int

// A look that has failed is Undetermined, and never Down.
const (
	// Undetermined does not answer, is on or has no BMC, and no witness can tell.
	Undetermined Liveness = iota
	// Up has let us in, and shown its own identity.
	Up
	// Off is switched off, says its BMC.
	Off
	// Down does not answer, and a witness sees no Ready Node and no running member.
	Down
	// CutOff does not answer, but a witness sees it serve.
	CutOff
	// Stranger refuses our key or shows another identity. It is alive, and perhaps another's.
	Stranger
)

func (l Liveness) String() string {
	return [...]string{"unknown", "up", "off", "down", "cut off", "a stranger"}[l]
}

// Liveness puts any sign of life before the BMC's word, since a BMC may be another machine's.
func (o Observation) Liveness() Liveness {
	switch login := o.Login; {
	case login.Answer == LetIn && o.HasOwnMAC() && (!login.OtherKey || o.HasLostPartition()):
		return Up
	case login.Answer == LetIn, login.Answer == Refused, login.OtherKey:
		return Stranger
	case login.Answer != Mute && o.IsSwitchedOff() && !o.runsMember():
		return Off
	case login.Answer == NotReached:
		return Undetermined
	}
	return o.Witnessed()
}

// Witnessed goes by the witness alone, and is Down, CutOff or Undetermined.
func (o Observation) Witnessed() Liveness {
	witness, found := o.Peers.Witness()
	node, err := o.KubeNode()
	switch {
	case !found:
		return Undetermined
	case o.runsMember(), node != nil && node.Ready:
		return CutOff
	case !o.IsController() && err != nil:
		return Undetermined
	}
	// A member that the witness cannot probe may still be giving it a vote.
	if member, isMember := witness.Members.Find(o.Name, o.IP); isMember && !witness.Members.HasQuorumWithout(member.ID) {
		return Undetermined
	}
	return Down
}

func (o Observation) runsMember() bool {
	witness, _ := o.Peers.Witness()
	member, _ := witness.Members.Find(o.Name, o.IP)
	return o.IsController() && member.Running
}

// HasOwnMAC is true for any host that only joins, whose MAC is a stand-in.
func (o Observation) HasOwnMAC() bool {
	return o.IsHosted() || slices.Contains(o.Login.Identity.MACs, o.MAC)
}

// HasLostPartition is true for a machine that has booted as this node, and has nothing of it.
func (o Observation) HasLostPartition() bool {
	config := o.Login.Status.Config
	return !o.IsHosted() && config.ClusterID == o.Cluster.ID && config.Name == o.Name && o.Login.Status.Record == nil
}

// HasNeverFormed is true if the cluster has yet to start, and this machine has never been its node.
func (o Observation) HasNeverFormed() bool {
	permit, _ := o.Peers.Permit.Get()
	return permit && o.Pin == "" && o.Peers.CheckStopped() == nil
}

// Silence says why a machine that has not let us in cannot be taken for dead.
func (o Observation) Silence() error {
	_, err := o.Power.Get()
	switch {
	case o.Login.Answer == Refused:
		return fmt.Errorf("the machine is alive, and has refused the provider's key: %w", o.Login.Problem)
	case o.BMC == nil:
		return fmt.Errorf("SSH fails, and there is no bmc to say whether the machine is on: %w", o.Login.Problem)
	case err != nil:
		return fmt.Errorf("SSH fails: %w\nIts BMC cannot say whether the machine is on: %w", o.Login.Problem, err)
	case o.IsSwitchedOff():
		return fmt.Errorf("the BMC at %s says that the power is off, but the machine shows signs of life, so check bmc.url. SSH fails: %w", o.BMC.URL, o.Login.Problem)
	}
	return fmt.Errorf("SSH fails while the machine is on: %w", o.Login.Problem)
}
