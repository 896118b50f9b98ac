package puppet

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/puppet/onnode"
)

// Outcome is what a node says of a run.
type Outcome = onnode.Outcome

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
