package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

// A hosted node runs an OS of its own, such as a rented server's. These steps
// stand in for the boot, and lead to the same ones as for any other node.

const (
	// A new host refuses every login until cloud-init has installed its keys, and
	// may ban whoever tries too often.
	maxRefusals  = 5
	refusalPause = 15 * time.Second
)

func joinHostedSteps() []step {
	return append([]step{
		{name: "check the settings", run: (*job).checkSettings},
		{name: "wait for the host", run: (*job).awaitHost},
		{name: "look for a controller", run: (*job).requireController},
		{name: "check the host", run: (*job).checkHost},
		{name: "authorize the cluster's keys", run: (*job).leaveKeys, when: (*job).hasPassword},
		{name: "wait for a turn", run: (*job).awaitDisruption},
		{name: "begin a generation", run: (*job).beginGeneration},
		{name: "drain", run: (*job).drain, when: (*job).canDrain},
		{name: "claim the host", run: (*job).claimHost},
	}, memberSteps()...)
}

func updateHostedSteps() []step {
	return append([]step{
		{name: "check the settings", run: (*job).checkSettings},
		{name: "connect", run: (*job).reconnectHost},
		{name: "authorize the cluster's keys", run: (*job).leaveKeys, when: (*job).hasPassword},
		{name: "wait for a turn", run: (*job).awaitDisruption, when: (*job).isDisruptive},
		{name: "claim the host", run: (*job).claimHost},
	}, memberSteps()...)
}

func (j *job) runsFlatcar() bool { return !j.IsHosted() }
func (j *job) joinsAnew() bool   { return j.IsHosted() && j.previous == nil }
func (j *job) hasHooksToRun() bool {
	return j.IsHosted() && j.isOutside() && len(j.Host.BeforeJoin) > 0
}

// awaitHost outlasts the first boot, and a reboot that cloud-init orders.
func (j *job) awaitHost(ctx context.Context) error {
	refusals := 0
	err := until(ctx, func() error {
		_, err := j.connect(ctx, j.Address, j.Host.Key)
		switch {
		case errors.Is(err, sshconn.ErrAuthentication):
			if refusals++; refusals == maxRefusals {
				return finalError{fmt.Errorf("%w. Check user, and password_wo or the provider's key", err)}
			}
			select {
			case <-ctx.Done():
			case <-time.After(refusalPause):
			}
			return err
		case errors.As(err, new(*sshconn.HostKeyError)):
			return finalError{fmt.Errorf("%w. Nothing was sent to it. Check expected_host_key and address", err)}
		case errors.As(err, new(*sshconn.ExitError)):
			return finalError{fmt.Errorf("%w. The host needs bash and ip, and the user must be root or have sudo without a password", err)}
		case err != nil:
			return err
		}
		warning, err := j.host.AwaitCloudInit(ctx)
		if warning != "" {
			j.warn("cloud-init finished with %s", warning)
		}
		if err != nil && !j.host.Lost() {
			return finalError{err}
		}
		if err == nil {
			// cloud-init may have replaced the host keys since the login.
			_, err = j.connect(ctx, j.Address, j.Host.Key)
		}
		return err
	})
	if err != nil {
		return err
	}
	key := j.host.HostKey()
	if j.Host.Key == "" && j.pin != "" && j.pin != key {
		j.warn("the host has another key than before, which is trusted from now on: %s. Set expected_host_key to allow only one", sshconn.Describe(key))
	}
	j.pin, j.answers = key, true
	return nil
}

// checkHost lets a node of this cluster pass, however it joined.
func (j *job) checkHost(ctx context.Context) (err error) {
	if j.identity.Liveboot && !j.status.Config.Hosted {
		return errors.New("liveboot netbooted this machine, so it is a liveboot_worker or a liveboot_controller, and was not touched. Check the address")
	}
	if record := j.status.Record; hasJoined(j.status) && record.ClusterID == j.Cluster.ID && record.Name != j.Name {
		return fmt.Errorf("the host is node %s of this cluster, and was not touched. Destroy that node first, or check the address", record.Name)
	}
	if j.packages, err = j.host.KubernetesVersion(ctx); err != nil {
		return err
	}
	if spec.Minor(j.packages) != spec.Minor(j.Cluster.KubernetesVersion) {
		return fmt.Errorf("the host has kubeadm %s, which cannot join a cluster at %s. Install the packages of that minor version", j.packages, j.Cluster.KubernetesVersion)
	}
	// before_join may be what turns swap off, so then the check follows it.
	if len(j.Host.BeforeJoin) == 0 {
		if err := j.checkRuntime(ctx); err != nil {
			return err
		}
	}
	membership, err := j.host.Membership(ctx)
	if errors.Is(err, host.ErrNoMember) {
		return nil
	}
	if err != nil {
		return err
	}
	return j.requireFellow(ctx, membership)
}

func (j *job) checkRuntime(ctx context.Context) error {
	found, err := j.host.Runtime(ctx)
	if err != nil {
		return err
	}
	return kubeadm.CheckHost(j.Cluster, found)
}

func (j *job) requireFellow(ctx context.Context, m host.Membership) error {
	ca, err := j.host.ReadFile(ctx, host.ClusterCA)
	if err != nil {
		return err
	}
	return patiently(ctx, j.controllerInSight, func() error {
		controller, err := j.site.controlPlane(ctx, j.Cluster)
		switch {
		case err != nil:
			return err
		case strings.TrimSpace(string(ca)) != strings.TrimSpace(controller.credentials.CACertificate):
			return finalError{fmt.Errorf("the host is node %s of another cluster, and was not touched. If that no longer needs it, run kubeadm reset on it", m.Name)}
		case m.Role != spec.Worker || m.Name != j.Name:
			return finalError{fmt.Errorf("the host is %s %s of this cluster, and was not touched. Check the name and the address", m.Role, m.Name)}
		}
		return nil
	})
}

func (j *job) reconnectHost(ctx context.Context) error {
	err := patiently(ctx, noHope, func() error {
		_, err := j.connect(ctx, j.Address, j.pin)
		if errors.As(err, new(*sshconn.HostKeyError)) || errors.Is(err, sshconn.ErrAuthentication) {
			return finalError{fmt.Errorf("%w. If the host has been installed anew, taint the node", err)}
		}
		return err
	})
	if err != nil {
		return err
	}
	if record := j.status.Record; record != nil && record.Generation > j.Generation {
		return errors.New(supersededAdvice)
	} else if record != nil && record.IP.IsValid() && j.Host.Interface != "" {
		j.ip = record.IP
	}
	if j.packages, err = j.host.KubernetesVersion(ctx); err == nil && j.packages != j.Cluster.KubernetesVersion {
		j.warn("its packages are at Kubernetes %s, and the cluster is at %s. They are yours to upgrade", j.packages, j.Cluster.KubernetesVersion)
	}
	return err
}

func (j *job) hasPassword() bool { return j.Password != "" }

// leaveKeys is for the refresh and the destroy, which are given no password.
func (j *job) leaveKeys(ctx context.Context) error {
	if err := j.host.Authorize(ctx, j.Cluster.SSHAuthorizedKeys); err != nil {
		return err
	}
	v, err := j.site.visit(ctx, j.Cluster, door{address: j.Address, pin: j.pin, host: j.Host})
	if err != nil {
		return fmt.Errorf("the cluster's keys were added for %s, and do not work: %w. Check sshd's settings, and that no earlier line of authorized_keys restricts them", j.Host.User, err)
	}
	return v.host.Close()
}

func (j *job) claimHost(ctx context.Context) error {
	assets, err := persist.Files(persist.Config{ClusterID: j.Cluster.ID, Name: j.Name, MAC: j.MAC, Hosted: true})
	if err != nil {
		return err
	}
	for _, asset := range assets {
		if err := j.host.WriteFile(ctx, spec.File{Path: asset.Path, Mode: asset.Mode, Content: string(asset.Content)}); err != nil {
			return err
		}
	}
	if err := j.host.Link(ctx); err != nil {
		return err
	}
	if err := j.claim(ctx); err != nil || !j.joinsAnew() {
		return err
	}
	// With no OS to renew, a replacement leaves the cluster and joins again.
	return j.forgetCluster(ctx)
}

func (j *job) runHooks(ctx context.Context) error {
	for i, command := range j.Host.BeforeJoin {
		if err := j.host.RunHook(ctx, command, j.HookSecrets); err != nil {
			return fmt.Errorf("before_join[%d] failed, so the host was not joined: %w", i, err)
		}
	}
	return nil
}

// findAddress gives a tunnel that a hook has just started the time to come up.
func (j *job) findAddress(ctx context.Context) error {
	return patiently(ctx, noHope, func() error {
		id, err := briefly(ctx, j.host.Identify)
		if err != nil {
			return err
		}
		if j.Host.Interface == "" {
			if _, err := id.LinkWith(j.ip); err != nil {
				return finalError{fmt.Errorf("%w. Or set node_interface", err)}
			}
			return nil
		}
		i := slices.IndexFunc(id.Links, func(l host.Link) bool { return l.Name == j.Host.Interface })
		if i < 0 {
			return fmt.Errorf("the host has no interface %s. Check node_interface, and that before_join brings it up", j.Host.Interface)
		}
		for _, ip := range id.Links[i].Addresses {
			if ip.IsGlobalUnicast() && ip.Is6() == j.Cluster.PodCIDR.Addr().Is6() {
				j.ip = ip
				return nil
			}
		}
		return fmt.Errorf("the interface %s has no address of the cluster's IP family", j.Host.Interface)
	})
}
