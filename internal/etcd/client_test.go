package etcd

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

func TestADeadMemberCanBeRemovedButNotAHealthyOneBesideIt(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "a", "b", "c")
	client := c.connect(t, "b")
	await(t, client, "HHH")

	c.kill["a"]()
	members := await(t, client, "DHH")
	if err := client.Remove(t.Context(), members[2].ID); !errors.Is(err, ErrQuorum) {
		t.Fatalf("removing a healthy member: got %v", err)
	}
	for range 2 {
		check(t, client.Remove(t.Context(), members[0].ID))
	}
	await(t, client, "HH")
}

func TestMembersLeaveThroughThemselvesUntilOneIsLeft(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "a", "b", "c")
	for i, name := range []string{"a", "b"} {
		client := c.connect(t, name)
		check(t, client.Remove(t.Context(), await(t, client, "HHH"[i:])[0].ID))
	}
	last := c.connect(t, "c")
	if err := last.Remove(t.Context(), await(t, last, "H")[0].ID); !errors.Is(err, ErrLastMember) {
		t.Errorf("got %v", err)
	}
}

func TestWithoutQuorumMembersAreListedAndNoneIsHealthy(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "a", "b")
	client := c.connect(t, "a")
	await(t, client, "HH")
	c.kill["b"]()
	members := await(t, client, "RD")
	if err := members.CanRemove(members[1].ID); !errors.Is(err, ErrQuorum) {
		t.Errorf("got %v", err)
	}
}

func TestAnotherMemberAtTheAddressIsNotTakenForHealth(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "a", "b")
	client := c.connect(t, "a")
	await(t, client, "HH")
	c.detours.Store(c.clients["b"], c.clients["a"])
	await(t, client, "HD")
}

func TestAHalfFinishedJoinIsFoundAndRemoved(t *testing.T) {
	t.Parallel()
	client := startCluster(t, "a").connect(t, "a")
	await(t, client, "H")
	_, port, err := net.SplitHostPort(testenv.FreeAddresses(t, 1)[0])
	check(t, err)
	eventually(t, func() error {
		_, err := pb.NewClusterClient(client.conn).MemberAdd(t.Context(), &pb.MemberAddRequest{PeerURLs: []string{"http://[::1]:" + port}, IsLearner: true})
		return err
	})

	members := await(t, client, "DH")
	m, ok := members.Find("b", netip.IPv6Loopback())
	if !ok || !m.Learner || members.Voters() != 1 {
		t.Fatalf("got %#v", members)
	}
	check(t, client.Remove(t.Context(), m.ID))
	await(t, client, "H")
}

func TestFailuresGiveTheirCause(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "a")
	client := c.connect(t, "a")
	noRoute := func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no route") }
	for _, try := range []struct {
		want  string
		creds Credentials
		dial  DialFunc
	}{
		{"unknown authority", newCredentials(t), c.dialer("a")},
		{"no route", c.creds, noRoute},
		{"client certificate", Credentials{CA: c.creds.CA}, noRoute},
		{"CA file", Credentials{Certificate: c.creds.Certificate, Key: c.creds.Key}, noRoute},
	} {
		if _, err := Connect(t.Context(), "127.0.0.1", try.creds, try.dial); err == nil || !strings.Contains(err.Error(), try.want) {
			t.Errorf("got %v, want an error with %q", err, try.want)
		}
	}

	// Being cut short in mid-probe must not make a member look down.
	ctx, cancel := context.WithCancel(t.Context())
	await(t, client, "H")
	interrupted := *client
	interrupted.dial = func(context.Context, string, string) (net.Conn, error) {
		cancel()
		return nil, ctx.Err()
	}
	if members, err := interrupted.Members(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, %v", members, err)
	}
}

func TestOnlyTheLeaderStepsDown(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "a", "b")
	for _, name := range []string{"a", "a", "b"} {
		client := c.connect(t, name)
		await(t, client, "HH")
		check(t, client.StepDown(t.Context()))
		status, err := pb.NewMaintenanceClient(client.conn).Status(t.Context(), &pb.StatusRequest{})
		check(t, err)
		if status.Leader == status.GetHeader().GetMemberId() {
			t.Errorf("%s still leads", name)
		}
	}
}
