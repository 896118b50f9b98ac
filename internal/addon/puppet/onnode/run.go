//go:build linux

package onnode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// A failure is an error whose text goes into the outcome. Any other goes only into the log.
type failure string

func (f failure) Error() string { return string(f) }

type run struct {
	Settings
	lock, log *os.File
	// state has the checkouts, and Puppet's own directories.
	state   string
	outcome Outcome
}

// current is a link to the last whole checkout.
func (r *run) current() string { return r.state + "/environments/production" }

func (r *run) note(text string) {
	if r.outcome.Detail != "" {
		r.outcome.Detail += "; "
	}
	r.outcome.Detail += text
}

func (r *run) complete(ctx context.Context) Outcome {
	err := r.prepare()
	if err == nil {
		err = r.checkOut(ctx)
	}
	if err == nil {
		r.outcome.Result, err = r.apply(ctx)
	}
	if err == nil {
		return r.outcome
	}
	r.outcome.Result = Failed
	if reason, known := errors.AsType[failure](err); known && ctx.Err() == nil {
		r.note(string(reason))
	} else {
		fmt.Fprintln(r.log, err)
		r.note("the run was cut short; see " + logPath)
	}
	return r.outcome
}

func (r *run) prepare() error {
	text, err := os.ReadFile(ConfigDirectory + "settings.json")
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &r.Settings); err != nil {
		return fmt.Errorf("settings.json: %w", err)
	}
	if _, err := exec.LookPath("puppet"); err != nil {
		return failure("the node has no puppet program; on Flatcar add puppet to the cluster's extensions, and elsewhere install puppet-agent")
	}
	if _, err := exec.LookPath("git"); err != nil {
		return failure("the node has no git program; install git")
	}
	if r.state = "/var/lib/liveboot/puppet"; sys.IsMountPoint("/persist") {
		r.state = "/persist/puppet"
	}
	return errors.Join(os.MkdirAll(r.state+"/checkouts", 0o755), os.MkdirAll(r.state+"/environments", 0o755), os.Chmod(r.state, 0o700))
}

func (r *run) apply(ctx context.Context) (Result, error) {
	manifest, summary := r.current()+"/"+r.Manifest, r.state+"/summary.yaml"
	if _, err := os.Stat(manifest); err != nil {
		return Failed, failure(r.outcome.Tag + " has no " + r.Manifest + "; correct the manifest's path")
	}
	if err := os.RemoveAll(summary); err != nil {
		return Failed, err
	}
	mode := "--noop"
	if r.Enforce {
		mode = "--no-noop"
	}
	// Directories of its own keep this apart from any other use of Puppet on the host.
	cmd := r.command(ctx, "timeout", "--kill-after", "1m", "1h", "puppet", "apply", mode, "--detailed-exitcodes", "--color", "false",
		"--certname", r.Certname, "--environmentpath", r.state+"/environments", "--environment", "production",
		"--hiera_config", ConfigDirectory+"hiera.yaml", "--pluginfactdest", ConfigDirectory+"facts.d",
		"--confdir", r.state+"/etc", "--codedir", r.state+"/code", "--vardir", r.state+"/var", "--ssldir", r.state+"/ssl",
		"--logdir", r.state+"/log", "--rundir", r.state+"/run", "--publicdir", r.state+"/public",
		"--reports", "none", "--lastrunfile", summary, manifest)
	err := cmd.Run()
	switch status := exitStatus(err); status {
	case notRun:
		return Failed, err
	case 0:
		return readSummary(summary)
	case 2:
		if !r.Enforce {
			r.note("enforce is off, but the manifest sets noop => false")
		}
		return Changed, nil
	case timedOut:
		return Failed, failure("Puppet was stopped after an hour; see " + logPath)
	default:
		reason := logged("Error: ")
		if reason == "" {
			reason = "Puppet ended with status " + strconv.Itoa(status)
		}
		return Failed, failure(reason + "; see " + logPath)
	}
}

// The exit status is silent on what --noop held back, but the summary counts it.
func readSummary(path string) (Result, error) {
	summary, err := os.ReadFile(path)
	switch {
	case err != nil || len(summary) == 0:
		return Failed, failure("Puppet wrote no summary; see " + logPath)
	case regexp.MustCompile(`(?m)^  noop: [1-9]`).Match(summary):
		return Drifted, nil
	}
	return Unchanged, nil
}
