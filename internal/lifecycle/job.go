package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/bmc"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// step is one named part of an operation.
type step struct {
	name string
	run  func(*job, context.Context) error
	// when is asked once the earlier steps have run. nil means always.
	when func(*job) bool
}

// StepError says which machine failed, and how far it had come.
type StepError struct {
	Node, Step string
	Err        error
}

func (e *StepError) Error() string {
	return fmt.Sprintf("%s failed at the stage %q: %v", e.Node, e.Step, e.Err)
}

func (e *StepError) Unwrap() error { return e.Err }

// job is one operation on one node. Its steps fill it in as they learn.
type job struct {
	Request
	site     *Site
	shared   *clusterState
	log      *slog.Logger
	clock    *clock
	warnings []string
	unheard  bool

	// previous is the node as it was declared before an update.
	previous *Node
	ip       netip.Addr
	bmc      power
	bmcInfo  bmc.Info
	// switchedOff is true if the BMC said so when the job began.
	switchedOff bool
	// pin is the host key that the machine is known by, if any.
	pin string

	// foreign is true for a node of this cluster that liveboot did not build.
	foreign bool

	// answers is true if anything spoke SSH at the address when the job began.
	answers bool
	// The host is nil until the machine lets us in, and again while it reboots.
	visit
	record persist.Record
	// before is the cluster's Node when the job's turn came, or nil.
	before *kube.Node

	// packages is the version of Kubernetes that a hosted node has installed.
	packages string
	// hasSecrets is true if the partition has the secret files' current version.
	hasSecrets bool

	// hasUpdatedPrograms is true once an earlier release's have been replaced.
	hasUpdatedPrograms bool
	// hasFetchedUpgrade is true once the partition has the new kubeadm.
	hasFetchedUpgrade bool

	// forced is true if the node is to boot whether or not anything has changed.
	forced    bool
	needsBoot bool
	resetAt   time.Time
	// lastController is true if a retirement leaves nobody to report to.
	lastController bool
	// finished ends the job early, and well.
	finished bool
}

func (s *Site) newJob(r Request) *job {
	return &job{Request: r, site: s, shared: s.state(r.Cluster), log: s.config.Log.With("node", r.Name)}
}

func (j *job) run(ctx context.Context, steps []step) (Outcome, error) {
	ctx, j.clock = startClock(ctx, j.Timeout)
	defer j.clock.stop()
	defer j.shared.turns.enter(j.Member)()
	defer j.hangUp()

	for _, s := range steps {
		if j.finished || s.when != nil && !s.when(j) {
			continue
		}
		j.log.InfoContext(ctx, j.Name+": "+s.name)
		if j.Progress != nil {
			j.Progress(j.Name + ": " + s.name)
		}
		j.note(ctx, s.name)
		if err := j.persevere(ctx, s); err != nil {
			j.shared.turns.fail(j.Name)
			j.note(ctx, bootserver.NoteFailed)
			if cause := context.Cause(ctx); errors.Is(cause, errTimeout) && !errors.Is(err, errTimeout) {
				err = fmt.Errorf("%w: %w", cause, err)
			}
			return j.outcome(), &StepError{Node: j.describe(), Step: s.name, Err: err}
		}
	}
	j.note(ctx, bootserver.NoteDone)
	return j.outcome(), nil
}

func (j *job) describe() string {
	if j.IsHosted() {
		return fmt.Sprintf("%s %s (%s)", j.Role, j.Name, j.Address)
	}
	return fmt.Sprintf("%s %s (%s, %s)", j.Role, j.Name, j.Address, j.MAC)
}

func (j *job) outcome() Outcome {
	return Outcome{Facts: j.Facts, Readings: j.readings(j.status), Warnings: j.warnings}
}

// note tells the status page. A boot server that does not listen is not told again.
func (j *job) note(ctx context.Context, step string) {
	if j.unheard {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout/2)
	defer cancel()
	j.unheard = j.site.config.Boot.Note(ctx, j.MAC, step) != nil
}

func (j *job) warn(format string, args ...any) {
	if text := j.Name + ": " + fmt.Sprintf(format, args...); !slices.Contains(j.warnings, text) {
		j.warnings = append(j.warnings, text)
	}
}

func (j *job) hangUp() {
	if j.host != nil {
		_ = j.host.Close()
		j.host = nil
	}
}

func (j *job) isController() bool { return j.Role == spec.Controller }
func (j *job) isWorker() bool     { return j.Role == spec.Worker }
func (j *job) mustBoot() bool     { return j.needsBoot }
