package puppet

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// Result sums up a run.
type Result string

const (
	// Unchanged means that the node was as the manifest declares.
	Unchanged Result = "unchanged"
	// Drifted means that it was not, and was left so.
	Drifted Result = "drifted"
	// Changed means that Puppet changed it.
	Changed Result = "changed"
	// Failed means that Puppet could not run, or that a resource failed.
	Failed Result = "failed"
	// Skipped means that another run was going. It is never kept at OutcomePath.
	Skipped Result = "skipped"
)

// Outcome is what the script says of a run.
type Outcome struct {
	Result Result `json:"result"`
	// Tag and Commit are those of the checkout that ran, and are empty if none
	// did. While git is unreachable, Tag may be older than the declared one.
	Tag    string `json:"tag,omitempty"`
	Commit string `json:"commit,omitempty"`
	// At is when the run ended, by the node's clock.
	At time.Time `json:"at"`
	// Detail says why the run failed, or that it used the last checkout.
	Detail string `json:"detail,omitempty"`
}

// Runner runs a program on the node as root, and returns its standard output.
type Runner interface {
	Run(ctx context.Context, program string, args ...string) ([]byte, error)
}

// Run runs Puppet once, unless a run is going. A failure of Puppet or git is
// an Outcome, not an error. The run goes on if ctx ends or the connection is lost.
func Run(ctx context.Context, runner Runner) (Outcome, error) {
	return run(ctx, runner, "run")
}

// RunWhenFree is Run, but waits for a run that is going and then makes its
// own, which is therefore sure to have read the present settings.
func RunWhenFree(ctx context.Context, runner Runner) (Outcome, error) {
	return run(ctx, runner, "run", "--wait")
}

func run(ctx context.Context, runner Runner, args ...string) (Outcome, error) {
	out, err := runner.Run(ctx, ScriptPath, args...)
	if err != nil {
		return Outcome{}, fmt.Errorf("running Puppet: %w", err)
	}
	var outcome Outcome
	if err := json.Unmarshal(out, &outcome); err != nil {
		return Outcome{}, fmt.Errorf("reading the answer of %s: %w", ScriptPath, err)
	}
	return outcome, nil
}

func (o Outcome) String() string {
	text := string(o.Result)
	if o.Tag != "" {
		text += " at " + o.Tag
	}
	if o.Detail != "" {
		text += ": " + o.Detail
	}
	return text
}
