package trust

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/bmc"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// runningNode is the worker w1, as it is seen when it is tainted.
func runningNode() (o evidence.Observation) {
	o.Cluster.ID, o.Name, o.Role, o.MAC, o.Pin = "ours", "w1", spec.Worker, "52:54:00:00:00:01", "key"
	o.BMC, o.Power, o.Entry = &spec.BMC{URL: "ipmi://bmc"}, evidence.Known(bmc.Info{On: true}), evidence.Known[*inventory.Entry](nil)
	o.Login = evidence.Login{Answer: evidence.LetIn, Problem: errors.New("another key"), Identity: nodeapi.Identity{Liveboot: true, MACs: []spec.MAC{o.MAC}}}
	o.Login.Status.Record = &nodeapi.Record{ClusterID: "ours", Name: "w1", Role: spec.Worker, Joined: true}
	return o
}

func TestWhichMachineMayBecomeANode(t *testing.T) {
	foreign := func(cluster, name string, allowWipe bool) func(*evidence.Observation) {
		return func(o *evidence.Observation) {
			o.Login.Identity.Liveboot, o.Login.Status, o.Consent.AllowWipe = false, nodeapi.Status{}, allowWipe
			o.Login.Membership = &nodeapi.Membership{ClusterID: cluster, Name: name, Role: spec.Worker}
		}
	}
	for name, c := range map[string]struct {
		edit func(*evidence.Observation)
		want string
	}{
		"the node itself":               {func(*evidence.Observation) {}, "<nil>"},
		"one with another MAC":          {func(o *evidence.Observation) { o.Login.Identity.MACs = nil }, "another machine answers"},
		"another node":                  {func(o *evidence.Observation) { o.Login.Status.Record.Name = "w2" }, "running as worker w2 of this cluster"},
		"another role":                  {func(o *evidence.Observation) { o.Role = spec.Controller }, "running as worker w1 of this cluster"},
		"the record, under another key": {func(o *evidence.Observation) { o.Login.OtherKey = true }, "Nothing was sent to it"},
		"a stranger's kubeadm node":     {foreign("theirs", "x", false), "a cluster that liveboot did not make"},
		"the same, with consent":        {foreign("theirs", "x", true), "<nil>"},
		"our foreign node":              {foreign("ours", "w1", false), "Converting it erases a disk"},
		"its conversion":                {foreign("ours", "w1", true), "<nil>"},
		"a conversion that renames":     {foreign("ours", "w2", true), "keeps its name and role"},
		"it answers, and its BMC says off": {
			func(o *evidence.Observation) { o.Login.Answer, o.Power = evidence.Refused, evidence.Known(bmc.Info{}) }, "says that the power is off",
		},
	} {
		o := runningNode()
		c.edit(&o)
		if err := CheckCreate(o); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestABMCThatSaysOffOfARunningMachineIsAnothers(t *testing.T) {
	o := runningNode()
	if err := CheckBMC(o); err != nil {
		t.Fatal(err)
	}
	o.Power = evidence.Known(bmc.Info{})
	if err := CheckBMC(o); !strings.Contains(fmt.Sprint(err), wrongBMC) {
		t.Errorf("got %v", err)
	}
}
