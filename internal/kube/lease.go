package kube

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	leaseName       = "liveboot"
	leaseTitle      = "the Lease " + metav1.NamespaceSystem + "/" + leaseName
	nodesAnnotation = "liveboot/nodes"
)

// ErrConflict means that nothing was written, as the Lease is no longer the one that was read.
var ErrConflict = errors.New("someone else wrote first")

// ErrFull means that nothing was written, as etcd is over its quota.
var ErrFull = errors.New("etcd is full; run etcdctl defrag, and then etcdctl alarm disarm")

// Lease is the cluster's lock. It shows no times, since the holder's clock may
// be wrong: a Lease has lapsed once its Version has stood still for its Duration.
type Lease struct {
	// Holder is empty if the Lease is free.
	Holder string
	// Nodes are those that the holder works on.
	Nodes []string
	// Duration is stored in whole seconds, rounded up.
	Duration time.Duration
	// Version is empty if the object does not exist.
	Version string
}

// Lease reads the cluster's lock. One that does not exist is no error.
func (c *Client) Lease(ctx context.Context) (Lease, error) {
	stored, err := c.api.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, leaseName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Lease{}, nil
	}
	if err != nil {
		return Lease{}, fmt.Errorf("reading %s: %w", leaseTitle, err)
	}
	return leaseOf(stored), nil
}

// PutLease replaces the version that l names, or creates the object if it names
// none. Each write makes a new version. After any error but ErrConflict, the
// write may yet have been made.
func (c *Client) PutLease(ctx context.Context, l Lease) (Lease, error) {
	leases := c.api.CoordinationV1().Leases(metav1.NamespaceSystem)
	stored := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: leaseName}}
	var err error
	if l.Version == "" {
		l.writeTo(stored)
		stored, err = leases.Create(ctx, stored, metav1.CreateOptions{FieldManager: manager})
	} else if stored, err = leases.Get(ctx, leaseName, metav1.GetOptions{}); err == nil {
		// The UID that was read keeps an update from making a deleted Lease anew.
		stored.ResourceVersion = l.Version
		l.writeTo(stored)
		stored, err = leases.Update(ctx, stored, metav1.UpdateOptions{FieldManager: manager})
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || l.Version != "" && apierrors.IsNotFound(err) {
		err = ErrConflict
	} else if err != nil && strings.Contains(err.Error(), rpctypes.ErrNoSpace.Error()) {
		err = fmt.Errorf("%w: %w", ErrFull, err)
	}
	if err != nil {
		return Lease{}, fmt.Errorf("writing %s: %w", leaseTitle, err)
	}
	return leaseOf(stored), nil
}

func leaseOf(stored *coordinationv1.Lease) Lease {
	l := Lease{Version: stored.ResourceVersion}
	if holder := stored.Spec.HolderIdentity; holder != nil {
		l.Holder = *holder
	}
	if seconds := stored.Spec.LeaseDurationSeconds; seconds != nil {
		l.Duration = time.Duration(*seconds) * time.Second
	}
	if nodes := stored.Annotations[nodesAnnotation]; nodes != "" {
		l.Nodes = strings.Split(nodes, ",")
	}
	return l
}

func (l Lease) writeTo(stored *coordinationv1.Lease) {
	s, now := &stored.Spec, metav1.NowMicro()
	// As in Kubernetes' own elections, neither the first holder nor a release is a transition.
	if l.Holder != "" && l.Holder != leaseOf(stored).Holder {
		var transitions int32
		if s.LeaseTransitions != nil {
			transitions = *s.LeaseTransitions + 1
		}
		s.AcquireTime, s.LeaseTransitions = &now, &transitions
	}
	s.HolderIdentity, s.RenewTime, s.LeaseDurationSeconds = &l.Holder, &now, nil
	// The API server refuses a duration of zero.
	if l.Duration > 0 {
		s.LeaseDurationSeconds = new(int32(math.Ceil(l.Duration.Seconds())))
	}
	delete(stored.Annotations, nodesAnnotation)
	if len(l.Nodes) > 0 {
		metav1.SetMetaDataAnnotation(&stored.ObjectMeta, nodesAnnotation, strings.Join(l.Nodes, ","))
	}
}
