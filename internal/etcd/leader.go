package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

// StepDown has the member that the client is connected to hand the lead to a
// healthy voter, if it has the lead.
func (c *Client) StepDown(ctx context.Context) error {
	maintenance := pb.NewMaintenanceClient(c.conn)
	status, err := maintenance.Status(ctx, &pb.StatusRequest{})
	if err != nil || status.Leader != status.GetHeader().GetMemberId() {
		return err
	}
	members, err := c.Members(ctx)
	if err != nil {
		return err
	}
	heir := slices.IndexFunc(members, func(m Member) bool { return m.ID != status.Leader && m.Healthy && !m.Learner })
	if heir < 0 {
		return errors.New("no other member of etcd can take the lead")
	}
	if _, err := maintenance.MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: members[heir].ID}); err != nil {
		return fmt.Errorf("handing etcd's lead to %s: %w", members[heir], err)
	}
	return nil
}
