package observe

import (
	"context"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/access"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

// PersistentVolumes picks the node's own from the cluster's. It asks the machine only
// about those that its settings do not keep. session is the node's own, or nil.
func PersistentVolumes(ctx context.Context, o evidence.Observation, session access.Session, all []kube.LocalVolume) (own []evidence.PersistentVolume) {
	booted, declared := o.BootedLayout(), evidence.LayoutOf(o.Machine)
	var paths []string
	for _, v := range all {
		placed := slices.Contains(v.On, o.Name)
		if !placed && !slices.Contains(v.MaybeOn, o.Name) {
			continue
		}
		own = append(own, evidence.PersistentVolume{Name: v.Name, Claim: v.Claim, Path: v.Path, Placed: placed})
		if !booted.Carries(v.Path, declared) {
			paths = append(paths, v.Path)
		}
	}
	if len(paths) == 0 || session == nil {
		return own
	}
	ctx, cancel := context.WithTimeout(ctx, access.AnswerTimeout)
	defer cancel()
	locations, err := session.Locate(ctx, paths)
	for i, v := range own {
		if at := slices.Index(paths, v.Path); at >= 0 && err != nil {
			own[i].Location = evidence.Unknown[nodeapi.Location](err)
		} else if at >= 0 {
			own[i].Location = evidence.Known(locations[at])
		}
	}
	return own
}

// recentVolumes lists them once for all of a run's refreshes. A failure lasts as long as a glance does.
func (ob *Observer) recentVolumes(ctx context.Context, c spec.Cluster) ([]kube.LocalVolume, error) {
	r := ob.recentOf(c)
	if err := r.asking.Lock(ctx); err != nil {
		return nil, err
	}
	defer r.asking.Unlock()
	if r.volumes.Err() != nil && !r.volumesAskedAt.Equal(r.at) {
		controller, err := ob.Clusters.Ready(ctx, c)
		if r.volumes, r.volumesAskedAt = evidence.Unknown[[]kube.LocalVolume](err), r.at; err == nil {
			r.volumes = evidence.Of(wait.Look(ctx, controller.API.LocalVolumes))
		}
	}
	return r.volumes.Get()
}
