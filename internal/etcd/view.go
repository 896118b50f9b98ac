package etcd

import (
	"context"
	"fmt"
	"strconv"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

// kubeadmConfigKey is written by kubeadm init, and never deleted.
const kubeadmConfigKey = "/registry/configmaps/kube-system/kubeadm-config"

// View is what one member knows.
type View struct {
	// ClusterID is in hexadecimal, as etcd logs it.
	ClusterID string
	// Revision is that of the member's own data.
	Revision int64
	// Bytes is what its database would take without free pages.
	Bytes int64
	// HasKubernetes is false for an etcd that started from nothing.
	HasKubernetes bool
	// Members is the member alone if it is a learner, which will not list the others.
	Members Members
}

// View asks the member that the client is connected to. It needs no quorum.
func (c *Client) View(ctx context.Context) (View, error) {
	askCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	status, err := pb.NewMaintenanceClient(c.conn).Status(askCtx, &pb.StatusRequest{})
	if err != nil {
		return View{}, fmt.Errorf("etcd at %s does not answer: %w", c.address, err)
	}
	// A serializable read asks no other member, and is the one kind that a learner serves.
	found, err := pb.NewKVClient(c.conn).Range(askCtx, &pb.RangeRequest{Key: []byte(kubeadmConfigKey), Serializable: true, CountOnly: true})
	if err != nil {
		return View{}, fmt.Errorf("reading from etcd at %s: %w", c.address, err)
	}
	header := found.GetHeader()
	view := View{ClusterID: strconv.FormatUint(header.GetClusterId(), 16), Revision: header.GetRevision(), Bytes: status.DbSizeInUse, HasKubernetes: found.Count > 0}
	if status.IsLearner {
		view.Members = Members{{ID: header.GetMemberId(), Learner: true, Healthy: status.Leader != 0, Running: true, Version: status.Version}}
		return view, nil
	}
	if view.Members, err = c.Members(ctx); err != nil {
		return View{}, err
	}
	return view, nil
}
