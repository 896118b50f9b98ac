package cluster

import (
	"context"

	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Connect leads to any API server that is ready.
func (s *Service) Connect(ctx context.Context, c spec.Cluster) (kube.Connection, error) {
	controller, err := s.Ready(ctx, c)
	if err != nil {
		return kube.Connection{}, err
	}
	return controller.API.Connection(), nil
}

// HasControllers is false once all have been destroyed. A pin goes with its node,
// but can also be lost, so no API server may answer either.
func (s *Service) HasControllers(ctx context.Context, c spec.Cluster) (bool, error) {
	pinned, err := s.Trust.Pinned(ctx, c)
	return len(pinned) > 0 || s.CheckStopped(ctx, c, "") != nil, err
}
