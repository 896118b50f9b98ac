package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/ignition"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

func (n Node) bootDigest() string { return spec.BootDigest(n.Cluster, n.Node) }

func (j *job) publish(ctx context.Context) error {
	config, err := ignition.Render(j.Cluster, j.Node.Node)
	if err != nil {
		return err
	}
	// A port that is taken should stop the job before it drains anything.
	if j.needsBoot {
		if err := j.site.config.Boot.Listen(ctx); err != nil {
			return err
		}
	}
	return j.site.config.Boot.Publish(ctx, inventory.Entry{
		MAC:              j.MAC,
		OtherMACs:        j.OtherMACs(),
		ClusterID:        j.Cluster.ID,
		Name:             j.Name,
		Generation:       j.Generation,
		BootDigest:       j.bootDigest(),
		Release:          flatcar.ReleaseOf(j.Cluster, j.Node.Node),
		KernelArgs:       ignition.KernelArgs(j.Cluster, j.Node.Node),
		Ignition:         config,
		IgnitionInInitrd: !j.Network.IsZero(),
	})
}

func (j *job) reset(ctx context.Context) error {
	defer j.hangUp()
	j.flush(ctx)
	j.resetAt = time.Now()
	switch {
	case j.bmc != nil:
		return j.netboot(ctx)
	case j.host != nil:
		return j.host.Reboot(ctx)
	}
	j.log.WarnContext(ctx, j.Name+" has no bmc: netboot it by hand now")
	return nil
}

// netboot warns only of a live node, which has to netboot again at every restart.
func (j *job) netboot(ctx context.Context) error {
	if err := j.bmc.Netboot(ctx); err != nil {
		return err
	}
	if warning := j.bmc.BootWarning(); warning != "" && !j.Install {
		j.warn("%s", warning)
	}
	return nil
}

// flush softens a cut of the power. A machine that cannot even do this is all
// the more in need of the cut.
func (j *job) flush(ctx context.Context) {
	if j.host == nil {
		return
	}
	if j.host.Lost() {
		_ = j.logInAgain(ctx)
	}
	if j.isController() && j.mayRunPods() {
		if err := brief(ctx, j.stepDown); err != nil {
			j.log.DebugContext(ctx, "etcd may have to elect a leader", "error", err)
		}
	}
	_ = brief(ctx, j.host.Sync)
}

// stepDown spares etcd an election, during which it serves nobody.
func (j *job) stepDown(ctx context.Context) error {
	client, err := j.host.openEtcd(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.StepDown(ctx)
}

func (j *job) awaitBoot(ctx context.Context) error {
	if err := j.awaitFreshBoot(ctx, true); err != nil {
		return j.explainBoot(ctx, err)
	}
	return j.checkHostKey()
}

// awaitFreshBoot waits for SSH from the boot that this job asked for. The old OS
// may answer for a while yet, and a new one may refuse keys for a moment.
func (j *job) awaitFreshBoot(ctx context.Context, live bool) error {
	oldBoot := j.status.BootID
	var stuck streak
	err := until(ctx, func() error {
		id, err := j.connect(ctx, j.Address, "")
		if err == nil {
			err = j.checkBoot(id, oldBoot, live)
		}
		if err != nil && stuck.lasts(j.isUpAndWrong(ctx, err, live)) {
			return finalError{fmt.Errorf("%w: %w", errStuck, err)}
		}
		if err != nil {
			return err
		}
		if _, err := id.LinkWith(j.ip); err != nil {
			return finalError{err}
		}
		return nil
	})
	if err != nil {
		j.hangUp()
	}
	return err
}

func (j *job) checkBoot(id host.Identity, oldBoot string, live bool) error {
	switch {
	case !slices.Contains(id.MACs, j.MAC):
		return fmt.Errorf("another machine answers, with the MACs %v", id.MACs)
	case id.BootID == oldBoot || j.bmc != nil && j.status.Uptime > time.Since(j.resetAt)+time.Minute:
		return errors.New("the machine has not restarted")
	case !id.Liveboot:
		return fmt.Errorf("the machine runs an OS on which %s is missing or cannot be run", persist.ScriptPath)
	case j.status.Live && !live:
		return errors.New("the machine has netbooted again, rather than boot from its disk")
	case !j.status.Live && live:
		return errors.New("the machine has booted from a disk, rather than netboot")
	case j.status.Config.BootDigest != j.bootDigest():
		return errors.New("the machine runs something other than its boot entry")
	}
	return nil
}

func (j *job) explainBoot(ctx context.Context, err error) error {
	if !hasGivenUp(err) {
		return err
	}
	advice := "Look at the machine's console and the external boot server's log"
	if progress, err := j.progress(context.WithoutCancel(ctx)); err == nil {
		advice = progress.Explain()
	}
	if j.bmc == nil {
		advice += "\nThis node has no bmc, so someone must make it netboot"
	}
	return fmt.Errorf("%w\n%s", err, advice)
}

// checkHostKey lets a new key pass only where the old one is gone with its
// partition, and only when the node is being replaced.
func (j *job) checkHostKey() error {
	key := j.host.HostKey()
	if j.pin == "" || key == j.pin {
		return nil
	}
	if j.previous != nil || hasJoined(j.status) {
		j.hangUp()
		return unexpectedKey(&sshconn.HostKeyError{Want: j.pin, Got: key})
	}
	return nil
}

func unexpectedKey(err error) error {
	return fmt.Errorf("%w. Nothing was sent to it. If the machine has lost its disk, taint the node; otherwise find out who answers at this address", err)
}
