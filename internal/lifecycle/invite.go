package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// These operations are for machines that make nodes of themselves.

// Invitation lets machines join until it expires. It is a secret.
type Invitation struct {
	kube.Token
	Endpoint string
	Expires  time.Time
	// CertificateKey is set only in a controller's invitation.
	CertificateKey string
	Warnings       []string
}

// Command joins a machine as a worker, unless it is a node already.
func (i Invitation) Command() string {
	return fmt.Sprintf("test -e %s || kubeadm join '%s' --token %s --discovery-token-ca-cert-hash %s", host.KubeletKubeconfig, i.Endpoint, i.Value, i.CAHash)
}

// Invite makes a token once the control plane answers, for which it waits until ctx ends.
func (s *Site) Invite(ctx context.Context, c spec.Cluster, role spec.Role, lifetime time.Duration) (Invitation, error) {
	i := Invitation{Endpoint: c.Endpoint.String()}
	err := until(ctx, func() error {
		controller, err := s.controlPlane(ctx, c)
		if err != nil {
			i.Warnings = append(i.Warnings, s.meetControllers(ctx, c)...)
			return err
		}
		if role == spec.Controller {
			if i.CertificateKey, err = s.uploadKeys(ctx, c); err != nil {
				return err
			}
		}
		i.Expires = time.Now().Add(lifetime)
		i.Token, err = controller.api.CreateToken(ctx, "liveboot: for a machine that joins by itself", lifetime)
		return err
	})
	if err != nil {
		return i, fmt.Errorf("the control plane does not answer, so nothing is given out: %w\nIf this run is to create or repair the controllers, apply them first, with -target", err)
	}
	// A machine that started the cluster by itself could not give up its permit.
	return i, s.config.Boot.DropPermit(ctx, c.ID)
}

// meetControllers pins those that have configured themselves for this cluster,
// and says so. Others have their pins from Terraform's state.
func (s *Site) meetControllers(ctx context.Context, c spec.Cluster) (warnings []string) {
	for _, address := range c.ControllerAddresses {
		if _, err := s.config.Boot.Pin(ctx, c.ID, address); !errors.Is(err, inventory.ErrNotFound) {
			continue
		}
		n, err := briefly(ctx, func(ctx context.Context) (Node, error) { return s.readNode(ctx, door{address: address}) })
		if err == nil && n.IsForeign() && n.Cluster.ID == c.ID && s.rememberPin(ctx, n) == nil {
			warnings = append(warnings, firstUseWarning(n))
		}
	}
	return warnings
}

// uploadKeys asks the controllers in order, since the one that was asked last has the key.
func (s *Site) uploadKeys(ctx context.Context, c spec.Cluster) (key string, err error) {
	for _, address := range slices.Sorted(slices.Values(c.ControllerAddresses)) {
		controller, failure := briefly(ctx, func(ctx context.Context) (*controller, error) { return s.openController(ctx, c, address) })
		if failure == nil {
			key, failure = controller.host.UploadKeys(ctx)
			controller.close()
		}
		if failure == nil {
			return key, nil
		}
		err = errors.Join(err, fmt.Errorf("%s: %w", address, failure))
	}
	return "", err
}

// JoinConfig returns kubeadm's configuration for a machine that has been invited.
// A worker's name and address may be empty.
func (s *Site) JoinConfig(ctx context.Context, c spec.Cluster, m spec.Member, i Invitation) (config []byte, err error) {
	n := kubeadm.Node{Cluster: c, Member: m}
	if m.Address != "" {
		if n.IP, err = resolve(ctx, m.Address); err != nil {
			return nil, err
		}
	}
	return kubeadm.JoinConfig(n, kubeadm.Discovery{APIServer: i.Endpoint, Token: i.Value, CAHash: i.CAHash, CertificateKey: i.CertificateKey})
}

// InitConfig claims the permit for a controller, and returns its configuration.
// Terraform asks in every run, so where a cluster has been started, or may have
// been, it gives nil and a warning.
func (s *Site) InitConfig(ctx context.Context, c spec.Cluster, m spec.Member) (config []byte, warnings []string, err error) {
	const spent = ", so the data for the role init only says so, and fails. Remove its block once its machine is up"
	if address, found := s.serving(ctx, c, ""); found {
		warnings = s.meetControllers(ctx, c)
		if _, err := s.controlPlane(ctx, c); err != nil {
			// It may be a stranger's, and then the permit is still needed.
			return nil, append(warnings, "An API server answers at "+address+spent), nil //nolint:nilerr // see above
		}
		return nil, append(warnings, "The cluster has been started"+spent), s.config.Boot.DropPermit(ctx, c.ID)
	}
	err = s.config.Boot.ClaimPermit(ctx, c.ID, spec.StandInMAC(m.Name, m.Address))
	if errors.Is(err, inventory.ErrNoPermit) {
		return nil, []string{"There is no permit to start the cluster" + spent}, nil
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w. Only one machine may start a cluster; give the others the role controller", err)
	}
	ip, err := resolve(ctx, m.Address)
	if err != nil {
		return nil, nil, err
	}
	config, err = kubeadm.InitConfig(kubeadm.Node{Cluster: c, Member: m, IP: ip})
	return config, nil, err
}
