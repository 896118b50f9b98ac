package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

// Members lists the members by name and probes them all at once. It works
// without a quorum too, and then none is healthy.
func (c *Client) Members(ctx context.Context) (Members, error) {
	listCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := pb.NewClusterClient(c.conn).MemberList(listCtx, &pb.MemberListRequest{})
	if err != nil {
		return nil, fmt.Errorf("listing the members of etcd at %s: %w", c.address, err)
	}

	// That list is one member's own, and is stale if the member is cut off.
	// Healthy members return the agreed one, which is probed again if it differs.
	members := fromList(list)
	for range 3 {
		agreed := make([]Members, len(members))
		var wg sync.WaitGroup
		for i := range members {
			wg.Go(func() { agreed[i] = c.probe(ctx, &members[i]) })
		}
		wg.Wait()
		// A probe that was cut short must not pass for a member that is down.
		if err := ctx.Err(); err != nil {
			return nil, fmt.Errorf("probing the members of etcd: %w", err)
		}
		i := slices.IndexFunc(agreed, func(ms Members) bool { return ms != nil && !slices.EqualFunc(ms, members, sameMember) })
		if i < 0 {
			return members, nil
		}
		members = agreed[i]
	}
	return nil, errors.New("the membership of etcd keeps changing; try again when it has settled")
}

// probe fills in a member's health, and returns the membership if the member
// could confirm it with a quorum.
func (c *Client) probe(ctx context.Context, m *Member) Members {
	conn, err := c.openMember(*m)
	if err != nil {
		return nil
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	status, err := pb.NewMaintenanceClient(conn).Status(ctx, &pb.StatusRequest{})
	// A rebuilt machine answers at its predecessor's address, as someone else.
	if err != nil || status.GetHeader().GetMemberId() != m.ID || status.GetHeader().GetClusterId() != c.clusterID {
		return nil
	}
	m.Running, m.Version = true, status.Version
	if status.IsLearner {
		// A learner refuses reads that need a quorum.
		m.Healthy = status.Leader != 0
		return nil
	}
	// Only a quorum can answer a read, and afterwards the member is up to date.
	if _, err := pb.NewKVClient(conn).Range(ctx, &pb.RangeRequest{Key: []byte("health")}); err != nil {
		return nil
	}
	list, err := pb.NewClusterClient(conn).MemberList(ctx, &pb.MemberListRequest{})
	if err != nil {
		return nil
	}
	m.Healthy = true
	return fromList(list)
}

func fromList(list *pb.MemberListResponse) Members {
	members := make(Members, len(list.Members))
	for i, m := range list.Members {
		members[i] = Member{ID: m.ID, Name: m.Name, PeerURLs: m.PeerURLs, ClientURLs: m.ClientURLs, Learner: m.IsLearner}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return members
}

func sameMember(a, b Member) bool {
	return a.ID == b.ID && a.Learner == b.Learner && slices.Equal(a.ClientURLs, b.ClientURLs)
}
