package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/puppet"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func (n Node) usesPuppet() bool { return n.Cluster.Puppet != spec.Puppet{} }

// puppetResult leaves out what is left from a Puppet that has been turned off.
func (n Node) puppetResult(o puppet.Outcome) puppet.Result {
	if !n.usesPuppet() {
		return ""
	}
	return o.Result
}

func (j *job) puppetFiles() ([]spec.File, error) {
	return puppet.Files(j.Cluster.Puppet, j.PuppetValues, puppet.Facts{Cluster: j.Cluster.Name, Name: j.Name, Role: string(j.Role), Pool: j.Pool})
}

func (j *job) dropsPuppet() bool {
	return !j.usesPuppet() && j.status.Record != nil && j.status.Record.Cluster.Puppet != spec.Puppet{}
}

func (j *job) stopPuppet(ctx context.Context) error {
	return j.host.Systemctl(ctx, "stop", puppet.Timers)
}

// applyPuppet only warns of a failed run, since the node is a sound one without it.
func (j *job) applyPuppet(ctx context.Context) (err error) {
	if j.status.Puppet, err = j.host.RestartPuppet(ctx); err == nil && j.status.Puppet.Detail != "" {
		j.warn("Puppet: %s", describePuppet(j.status.Puppet))
	}
	return err
}

func describePuppet(o puppet.Outcome) string {
	text := string(o.Result)
	if o.Tag != "" {
		text += " at " + o.Tag
	}
	if o.Detail != "" {
		text += ": " + o.Detail
	}
	return text
}

// RunPuppet runs it on one node now, unless a run is going, and fails if the run does.
func (s *Site) RunPuppet(ctx context.Context, r Request) (Outcome, error) {
	if !r.usesPuppet() {
		return Outcome{}, errors.New("the cluster has no puppet settings")
	}
	return s.newJob(r).run(ctx, []step{
		{name: "connect", run: func(j *job, ctx context.Context) error {
			_, err := j.connect(ctx, j.Address, j.HostKey)
			return err
		}},
		{name: "run Puppet", run: (*job).runPuppet},
	})
}

func (j *job) runPuppet(ctx context.Context) error {
	outcome, err := j.host.RunPuppet(ctx)
	switch {
	case err != nil:
		return err
	case outcome.Result == puppet.Failed:
		return fmt.Errorf("the run %s", describePuppet(outcome))
	case j.Progress != nil:
		j.Progress(j.Name + ": " + describePuppet(outcome))
	}
	return nil
}
