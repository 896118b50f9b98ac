package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const removeTimeout = 45 * time.Second

// Remove takes a member out of the cluster, unless CanRemove objects. One that
// is already gone is no error. After removing the member that it is connected
// to, the client is good only for closing.
func (c *Client) Remove(ctx context.Context, id uint64) error {
	members, err := c.Members(ctx)
	if err != nil {
		return err
	}
	leaving, ok := members.byID(id)
	if !ok {
		return nil
	}
	if err := members.CanRemove(id); err != nil {
		return err
	}

	// A member that removes itself may stop before it answers, so a survivor is
	// asked. CanRemove has made sure that there is one.
	i := slices.IndexFunc(members, func(m Member) bool { return m.ID != id && m.Healthy && !m.Learner })
	conn, err := c.openMember(members[i])
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := remove(ctx, pb.NewClusterClient(conn), id); err != nil {
		return fmt.Errorf("removing %s from etcd through %s: %w", leaving, members[i], err)
	}
	return nil
}

// remove retries, because etcd refuses for five seconds after members connect,
// and because removing the leader starts an election.
func remove(ctx context.Context, cluster pb.ClusterClient, id uint64) error {
	ctx, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	for {
		_, err := cluster.MemberRemove(ctx, &pb.MemberRemoveRequest{ID: id})
		if err == nil || errors.Is(rpctypes.Error(err), rpctypes.ErrMemberNotFound) {
			return nil
		}
		if status.Code(err) != codes.Unavailable {
			return err
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("%w; the last answer was: %w", ctx.Err(), err)
		}
	}
}
