package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// tokenLifetime only matters if the job dies before it revokes its token.
const tokenLifetime = 20 * time.Minute

// workAhead pulls the images, and for init makes the keys. If it fails, so will init or join, and say why.
func (j *job) workAhead(ctx context.Context, task host.Task) {
	j.log.InfoContext(ctx, j.Name+": pull the images")
	if err := j.runTask(ctx, task); err != nil {
		j.log.DebugContext(ctx, "the images could not be pulled ahead", "error", err)
	}
}

func (j *job) join(ctx context.Context) error {
	if j.isController() {
		j.workAhead(ctx, host.Pull)
	}
	j.log.InfoContext(ctx, j.Name+": wait for a turn to join")
	sponsor, err := j.awaitSponsor(ctx)
	if err != nil {
		return err
	}
	defer sponsor.close()

	// A job that held the disruption lock was given its turn unasked.
	if err := j.requireNoSkew(ctx, sponsor.api); err != nil {
		return err
	}
	return patiently(ctx, j.controllerInSight, func() error {
		err := j.joinThrough(ctx, sponsor)
		if err != nil && !errors.Is(err, host.ErrEndpointUnready) {
			return finalError{err}
		}
		return err
	})
}

func (j *job) joinThrough(ctx context.Context, sponsor *controller) error {
	if err := j.clearPredecessor(ctx); err != nil {
		return err
	}
	if j.isController() {
		if err := j.copyKeys(ctx, sponsor.host); err != nil {
			return err
		}
	}
	token, err := sponsor.api.CreateToken(ctx, "liveboot: "+j.Name, tokenLifetime)
	if err != nil {
		return err
	}
	defer j.revoke(ctx, token)
	// A controller's certificate always has its IP address, and not always its name.
	ip, err := resolve(ctx, sponsor.address)
	if err != nil {
		return err
	}
	config, err := kubeadm.JoinConfig(j.kubeadmNode(), kubeadm.Discovery{
		APIServer: j.Cluster.Endpoint.On(ip.String()), Token: token.Value, CAHash: token.CAHash,
	})
	if err != nil {
		return err
	}
	j.log.InfoContext(ctx, j.Name+": kubeadm join")
	if j.isController() {
		defer inBackground(ctx, func(ctx context.Context) { j.yieldOnceVoting(ctx, sponsor.host) })()
	}
	return j.host.Kubeadm(ctx, host.Join, config)
}

// awaitSponsor takes a turn, and returns a login of this job's own to a controller that is ready.
func (j *job) awaitSponsor(ctx context.Context) (sponsor *controller, err error) {
	// Asking first the one that was just seen ready spares the others a login.
	candidates := j.Cluster
	err = j.takeTurn(ctx, func(ctx context.Context) (activity, error) {
		controller, err := j.site.controlPlane(ctx, j.Cluster)
		if err != nil {
			return 0, err
		}
		candidates.ControllerAddresses = []string{controller.address}
		return joining, j.requireNoSkew(ctx, controller.api)
	})
	if err != nil {
		return nil, err
	}
	err = patiently(ctx, j.controllerInSight, func() (err error) {
		sponsor, err = j.site.findController(ctx, candidates, j.Address, (*controller).ready)
		candidates = j.Cluster
		return err
	})
	return sponsor, err
}

// yieldOnceVoting lets the next controller join as soon as this one votes in etcd,
// whose membership is all that must change one at a time. Most of a join is still
// to come then. Nothing is taken out of service until this job has ended.
func (j *job) yieldOnceVoting(ctx context.Context, sponsor machine) {
	client, err := sponsor.openEtcd(ctx)
	if err != nil {
		return
	}
	defer client.Close()
	_ = until(ctx, func() error {
		members, err := client.Members(ctx)
		if self, _ := members.Find(j.Name, j.ip); self.Learner || !self.Healthy {
			return errors.Join(errors.New("it has no vote yet"), err)
		}
		j.shared.turns.advance(j.Name, joining, settling)
		return nil
	})
}

// clearPredecessor removes what a lost partition or a broken-off join left. The
// etcd member goes while it may still be running, since the removal can need its vote.
func (j *job) clearPredecessor(ctx context.Context) error {
	if j.isController() {
		if err := patiently(ctx, j.controllerInSight, func() error { return j.leaveEtcd(ctx) }); err != nil {
			return fmt.Errorf("removing this controller's old etcd member: %w", err)
		}
	}
	if err := j.host.Kubeadm(ctx, host.Forget, nil); err != nil {
		return err
	}
	return j.withAPI(ctx, func(api kubernetes) error {
		old, err := api.Node(ctx, j.Name)
		if errors.Is(err, kube.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := j.requireOwnName(ctx, old); err != nil {
			return finalError{err}
		}
		return api.DeleteNode(ctx, j.Name)
	})
}

// copyKeys passes the CAs through memory, so that they are never in etcd.
func (j *job) copyKeys(ctx context.Context, from machine) error {
	files, err := from.SharedKeys(ctx)
	if err != nil {
		return err
	}
	return j.writeFiles(ctx, files)
}

func (j *job) writeFiles(ctx context.Context, files []spec.File) error {
	for _, file := range files {
		if err := j.host.WriteFile(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) revoke(ctx context.Context, token kube.Token) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*probeTimeout)
	defer cancel()
	if err := j.withAPI(ctx, func(api kubernetes) error { return api.RevokeToken(ctx, token) }); err != nil {
		j.warn("the join token could not be revoked, and expires within %s: %v", tokenLifetime, err)
	}
}
