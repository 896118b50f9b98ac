package manifests

import (
	"context"
	"fmt"
	"time"
)

// establishTime is enough to find a controller, and to write once.
const establishTime = 30 * time.Second

// establish keeps others of the same name from pruning what a failed apply has left, since
// Terraform saves that resource. It does so after a timeout or an interrupt too.
func (a *Applier) establish(ctx context.Context, r *run) {
	if !r.Touched || r.established {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), establishTime)
	defer cancel()
	err := a.attempt(ctx, r.Cluster, func(ctx context.Context, s *server) error {
		b, err := s.openBooks(ctx, r.Set)
		if err != nil || b.own.stored == nil || b.own.Generation != r.Generation {
			return err
		}
		b.own.Established = true
		return s.save(ctx, b.own)
	})
	if err != nil {
		r.warn("the name is not reserved", "Until the next apply, another configuration with manifests of this name could prune these objects: %v", err)
	}
}

// ReleaseManifests leaves a set's objects to the next resource that has the successor's
// name. That is written in the cluster, since the run may be killed before there is one.
func (a *Applier) ReleaseManifests(ctx context.Context, set Set, successor string) error {
	set.Name = successor
	return a.attempt(ctx, set.Cluster, a.alone(func(ctx context.Context, s *server) error {
		b, err := s.openBooks(ctx, set)
		isOwn := b.own != nil && b.own.stored != nil && b.own.Generation == set.Generation
		switch {
		case err != nil, !isOwn && len(b.former) == 0:
			return err
		case b.own.Generation != set.Generation:
			return fmt.Errorf("the cluster has other manifests named %s; choose another name", successor)
		}
		b.own.Edition, b.own.Established = "", false
		if err := s.save(ctx, b.own); err != nil {
			return err
		}
		return s.discard(ctx, b.former...)
	}))
}
