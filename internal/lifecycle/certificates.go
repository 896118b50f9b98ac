package lifecycle

import (
	"context"
	"fmt"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// renewalWindow is half of that in which a controller's own timer renews.
const renewalWindow = 30 * 24 * time.Hour

// hasLapsed is true for a controller that can be of no use as it is.
func hasLapsed(status persist.Status) bool {
	return hasJoined(status) && status.Record.Role == spec.Controller &&
		(status.Certificates.ControlPlane.EndsWithin(0) || status.Certificates.Kubelet.EndsWithin(0))
}

func isControlPlaneDue(status persist.Status) bool {
	return hasLapsed(status) || hasJoined(status) && status.Record.Role == spec.Controller && status.Certificates.ControlPlane.EndsWithin(renewalWindow)
}

// isKubeletDue leaves the kubelet time to renew by itself, which it does before
// the last tenth of a certificate's life.
func isKubeletDue(status persist.Status) bool {
	v := status.Certificates.Kubelet
	return hasJoined(status) && v.EndsWithin(min(renewalWindow, v.Until.Sub(v.From)/12))
}

func (j *job) isControlPlaneDue() bool { return isControlPlaneDue(j.status) }
func (j *job) isKubeletDue() bool      { return isKubeletDue(j.status) }

func certificateDrift(status persist.Status) (drift []string) {
	describe := func(what string, v persist.Validity) {
		switch end := v.Until.UTC().Format(time.RFC3339); {
		case v.Until.IsZero():
			drift = append(drift, what+" is missing, and will be issued anew")
		case v.EndsWithin(0):
			drift = append(drift, fmt.Sprintf("%s expired at %s, and will be renewed", what, end))
		default:
			drift = append(drift, fmt.Sprintf("%s expires at %s, and will be renewed", what, end))
		}
	}
	if v := status.Certificates.ControlPlane; isControlPlaneDue(status) && v.EndsWithin(renewalWindow) {
		describe("a certificate of the control plane", v)
	}
	if isKubeletDue(status) {
		describe("the kubelet's certificate", status.Certificates.Kubelet)
	}
	return drift
}

func (j *job) renewControlPlane(ctx context.Context) error {
	if err := j.host.RenewCertificates(ctx); err != nil {
		return err
	}
	if hasLapsed(j.status) {
		j.renewLapsedPeers(ctx)
	}
	return j.readCertificates(ctx)
}

// renewLapsedPeers brings back a quorum. Their own jobs may not get one of
// Terraform's slots until this one, which needs that quorum, has ended.
func (j *job) renewLapsedPeers(ctx context.Context) {
	for _, address := range j.Cluster.ControllerAddresses {
		if address == j.Address {
			continue
		}
		if err := j.site.renewIfLapsed(ctx, j.Cluster, address); err != nil {
			j.warn("the certificates of the controller at %s could not be checked: %v", address, err)
		}
	}
}

func (s *Site) renewIfLapsed(ctx context.Context, c spec.Cluster, address string) error {
	pin, err := s.config.Boot.Pin(ctx, c.ID, address)
	if err != nil {
		return err
	}
	peer, err := s.visit(ctx, c, door{address: address, pin: pin.HostKey})
	if err != nil {
		return err
	}
	defer peer.host.Close()
	if !hasLapsed(peer.status) || peer.status.Record.ClusterID != c.ID {
		return nil
	}
	return peer.host.RenewCertificates(ctx)
}

// renewKubelet lets the kubelet in as a join does, so that its key stays on the node.
func (j *job) renewKubelet(ctx context.Context) error {
	ca, err := j.host.ReadFile(ctx, host.ClusterCA)
	if err != nil {
		return err
	}
	var token kube.Token
	err = j.withAPI(ctx, func(api kubernetes) (err error) {
		token, err = api.CreateToken(ctx, "liveboot: "+j.Name, tokenLifetime)
		return err
	})
	if err != nil {
		return err
	}
	defer j.revoke(ctx, token)
	kubeconfig, err := kubeadm.BootstrapKubeconfig(j.kubeletServer(), ca, token.Value)
	if err != nil {
		return err
	}
	// The kubelet writes its kubeconfig anew, in a layout of its own.
	j.status.ChangedGenerated = append(j.status.ChangedGenerated, host.KubeletKubeconfig)
	return j.host.Kubeadm(ctx, host.RenewKubelet, kubeconfig)
}

func (j *job) readCertificates(ctx context.Context) error {
	status, err := j.host.Status(ctx)
	if err == nil {
		j.status.Certificates = status.Certificates
	}
	return err
}
