package plan

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestWhoMustShowABlankPartitionBeforeAStart(t *testing.T) {
	for name, c := range map[string]struct {
		address string
		start   nodeapi.Start
		permit  Permit
		restore bool
		want    string
	}{
		"the permit's holder asks those of earlier runs": {"b", "", PermitOurs, false, "[c]"},
		"a restore asks nobody":                          {"b", nodeapi.StartBarred, PermitOurs, true, "[]"},
		"another has the permit":                         {"a", nodeapi.StartBegun, PermitAnothers, false, "never"},
		"with none, the first asks all":                  {"a", "", PermitMissing, false, "[b c]"},
		"and the others only join":                       {"b", "", PermitMissing, false, "never"},
		"an init that has begun goes on":                 {"b", nodeapi.StartBegun, PermitMissing, false, "[]"},
		"one that has known the cluster":                 {"a", nodeapi.StartBarred, PermitMissing, false, "never"},
		"a restore takes a permit":                       {"a", "", PermitMissing, true, "never"},
	} {
		n := spec.Managed{Cluster: spec.Cluster{ControllerAddresses: []string{"a", "b", "c"}}}
		if n.Address = c.address; c.restore {
			n.Cluster.RestoreFrom = "backup.age"
		}
		others, err := MustShowBlank(n, nodeapi.Record{Start: c.start}, c.permit, []string{"b", "c"})
		got := fmt.Sprint(others)
		if err != nil {
			got = "never"
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWhatIsNotBlank(t *testing.T) {
	for name, c := range map[string]struct {
		record evidence.Fact[*nodeapi.Record]
		blank  bool
	}{
		"a new partition":          {evidence.Known(&nodeapi.Record{}), true},
		"one that is not seen":     {evidence.Unknown[*nodeapi.Record](errors.New("no answer")), false},
		"one that is not open":     {evidence.Known[*nodeapi.Record](nil), false},
		"one that has joined":      {evidence.Known(&nodeapi.Record{Joined: true}), false},
		"one where init has begun": {evidence.Known(&nodeapi.Record{Start: nodeapi.StartBegun}), false},
		"a lost one's successor":   {evidence.Known(&nodeapi.Record{Start: nodeapi.StartBarred}), false},
	} {
		if err := CheckBlank("b", c.record, PermitMissing); (err == nil) != c.blank {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestWhenAControllerGivesUpItsData(t *testing.T) {
	const c1, c2 = "192.0.2.1", "192.0.2.2"
	members := func(names ...string) (all etcd.Members) {
		for i, name := range names {
			all = append(all, etcd.Member{ID: uint64(i + 1), Name: name, Running: true, Healthy: true})
		}
		return all
	}
	for name, c := range map[string]struct {
		witness etcd.View
		rejoins bool
	}{
		"it is a member":                       {etcd.View{ClusterID: "ours", Revision: 200, HasKubernetes: true, Members: members("c1", "c2", "c3")}, false},
		"it has been dropped":                  {etcd.View{ClusterID: "ours", Revision: 200, HasKubernetes: true, Members: members("c2", "c3")}, true},
		"the other has started from nothing":   {etcd.View{ClusterID: "ours", Revision: 1, Members: members("c2", "c3")}, false},
		"the other has been restored":          {etcd.View{ClusterID: "new", Revision: 1e15, HasKubernetes: true, Members: members("c1", "c2")}, true},
		"the others have outlived its restore": {etcd.View{ClusterID: "old", Revision: 50, HasKubernetes: true, Members: members("c2", "c3")}, false},
	} {
		var o evidence.Observation
		o.Name, o.Address = "c1", c1
		o.Login.Status.Record = &nodeapi.Record{Joined: true, Etcd: nodeapi.Etcd{ClusterID: "ours", Revision: 100}}
		o.Peers.Controllers = []evidence.Controller{{Address: c1}, {Address: c2, Etcd: evidence.Known(c.witness)}}
		if why, err := MustRejoin(o, false); err != nil || (why != "") != c.rejoins {
			t.Errorf("%s: got %q, %v", name, why, err)
		}
	}
}

func TestWhatStopsANewControllerBeforeAnyPowerCommand(t *testing.T) {
	for want, edit := range map[string]func(*evidence.Observation){
		"<nil>":                      func(*evidence.Observation) {},
		"the boot server cannot say": func(o *evidence.Observation) { o.Peers.Permit = evidence.Unknown[bool](errors.New("no answer")) },
		"no permit to restore":       func(o *evidence.Observation) { o.Cluster.RestoreFrom = "backup.age" },
		"no longer declared":         func(o *evidence.Observation) { o.Cluster.HasDroppedAddress = true },
	} {
		var o evidence.Observation
		o.Role, o.Address, o.Cluster.ControllerAddresses = spec.Controller, "a", []string{"a"}
		o.Peers.Permit, o.Peers.Pinned = evidence.Known(false), evidence.Known[[]string](nil)
		edit(&o)
		if err := CheckCanJoinOrStart(o, []string{"a"}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBlankDisksProveNothingOnceAnAddressHasBeenDropped(t *testing.T) {
	n := spec.Managed{Cluster: spec.Cluster{ControllerAddresses: []string{"a"}}.Following(spec.Cluster{ControllerAddresses: []string{"a", "b"}})}
	n.Address = "a"
	if _, err := MustShowBlank(n, nodeapi.Record{}, PermitMissing, nil); err == nil {
		t.Error("it may start the cluster")
	}
}

func TestAControllerThatHasMovedIsNotUpdated(t *testing.T) {
	var o evidence.Observation
	o.Role, o.IP = spec.Controller, netip.MustParseAddr("192.0.2.9")
	o.Login.Status.Record = &nodeapi.Record{Joined: true, IP: netip.MustParseAddr("192.0.2.1")}
	if err := CheckAddress(o); !strings.Contains(fmt.Sprint(err), "joined etcd with the address 192.0.2.1") {
		t.Errorf("got %v", err)
	}
}

func TestASilentHostIsNeverBooted(t *testing.T) {
	s := Situation{Intent: Create}
	s.Seen.Host, s.Seen.Login.Problem = &spec.Host{}, errors.New("no answer")
	if decision, err := Decide(s); err == nil {
		t.Errorf("the decision is %+v", decision)
	}
}
