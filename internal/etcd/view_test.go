package etcd

import (
	"fmt"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

func view(t *testing.T, client *Client) View {
	t.Helper()
	v, err := client.View(t.Context())
	check(t, err)
	return v
}

func putKubeadmConfig(t *testing.T, client *Client) {
	t.Helper()
	_, err := pb.NewKVClient(client.conn).Put(t.Context(), &pb.PutRequest{Key: []byte(kubeadmConfigKey)})
	check(t, err)
}

func TestAViewTellsAnEmptyEtcdFromAClustersWithoutAQuorum(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "a", "b")
	client := c.connect(t, "a")
	await(t, client, "HH")
	empty := view(t, client)
	if empty.HasKubernetes || empty.ClusterID != fmt.Sprintf("%x", client.clusterID) || !empty.Members.HasQuorum() {
		t.Errorf("while empty: %+v", empty)
	}

	putKubeadmConfig(t, client)
	c.kill["b"]()
	got := view(t, client)
	if !got.HasKubernetes || got.ClusterID != empty.ClusterID || got.Revision != empty.Revision+1 || len(got.Members) != 2 || got.Members.HasQuorum() {
		t.Errorf("without a quorum: %+v", got)
	}
}

func TestALearnerHasAViewButVouchesForNoQuorum(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "a")
	voter := c.connect(t, "a")
	first := await(t, voter, "H")[0]
	putKubeadmConfig(t, voter)
	addresses := testenv.FreeAddresses(t, 2)
	peer := "http://" + addresses[0]
	eventually(t, func() error {
		_, err := pb.NewClusterClient(voter.conn).MemberAdd(t.Context(), &pb.MemberAddRequest{PeerURLs: []string{peer}, IsLearner: true})
		return err
	})
	c.start(t, "b", peer, addresses[1], "--initial-cluster", "a="+first.PeerURLs[0]+",b="+peer, "--initial-cluster-state", "existing")

	got := view(t, c.connect(t, "b"))
	if !got.HasKubernetes || got.ClusterID != view(t, voter).ClusterID || len(got.Members) != 1 || !got.Members[0].Learner || got.Members.HasQuorum() {
		t.Errorf("got %+v", got)
	}
}
