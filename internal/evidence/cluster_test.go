package evidence

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

func TestAWitnessHasThisClustersData(t *testing.T) {
	member := func(n int) etcd.Member {
		return etcd.Member{ID: uint64(n), PeerURLs: []string{fmt.Sprintf("https://192.0.2.%d:2380", n)}, Running: true, Healthy: true}
	}
	alone, three := etcd.Members{member(1)}, etcd.Members{member(1), member(2), member(3)}
	for name, c := range map[string]struct {
		view     etcd.View
		recorded string
		declared int
		want     bool
	}{
		"one of three":                       {etcd.View{ClusterID: "a", HasKubernetes: true, Members: three}, "a", 3, true},
		"the first, before the others join":  {etcd.View{ClusterID: "a", HasKubernetes: true, Members: alone}, "a", 3, true},
		"one that has recorded no id":        {etcd.View{ClusterID: "a", HasKubernetes: true, Members: alone}, "", 3, true},
		"started anew, under the same id":    {etcd.View{ClusterID: "a", Members: alone}, "a", 3, false},
		"alone, under another id":            {etcd.View{ClusterID: "b", HasKubernetes: true, Members: alone}, "a", 3, false},
		"a lone one that was restored":       {etcd.View{ClusterID: "b", HasKubernetes: true, Members: alone}, "a", 1, true},
		"three that were restored together":  {etcd.View{ClusterID: "b", HasKubernetes: true, Members: three}, "a", 3, true},
		"it has taken another's list of one": {etcd.View{ClusterID: "a", HasKubernetes: true, Members: etcd.Members{member(2)}}, "a", 3, false},
		"it has no quorum":                   {etcd.View{ClusterID: "a", HasKubernetes: true, Members: etcd.Members{{ID: 1, Running: true}, {ID: 2}}}, "a", 3, false},
	} {
		seen := Controller{IP: netip.MustParseAddr("192.0.2.1"), Etcd: Known(c.view), Impostor: IsImpostor(c.view, nodeapi.Etcd{ClusterID: c.recorded}, c.declared)}
		if seen.IsWitness() != c.want {
			t.Errorf("%s: whether it is a witness is %t", name, !c.want)
		}
	}
}

func TestOfTwoClustersTheRestoredOneIsBelieved(t *testing.T) {
	at := func(id string, revision int64) Controller {
		return Controller{Etcd: Known(etcd.View{ClusterID: id, Revision: revision, HasKubernetes: true, Members: etcd.Members{{Healthy: true}, {Healthy: true}}})}
	}
	if witness, _ := (Cluster{Controllers: []Controller{at("old", 7), at("restored", 1e15), at("old", 9)}}).Witness(); witness.ClusterID != "restored" {
		t.Errorf("the witness is of the %s cluster", witness.ClusterID)
	}
}
