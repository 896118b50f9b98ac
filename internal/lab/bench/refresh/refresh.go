//go:build linux

// Package refresh measures a plan of many nodes, with the real Terraform and the
// real provider against simulated machines.
package refresh

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab/bench"
)

const large, small = 1000, 100

// Run needs root, for the network namespaces.
func Run(ctx context.Context, env bench.Env) ([]bench.Row, error) {
	if env.Provider == "" {
		return nil, errors.New("set LIVEBOOT_PROVIDER to the path of the provider")
	}
	largeSite, err := newSite(large)
	if err != nil {
		return nil, err
	}
	defer largeSite.close()
	smallSite, err := newSite(small)
	if err != nil {
		return nil, err
	}
	defer smallSite.close()

	many, entry, err := largeSite.manage(ctx, filepath.Join(env.Dir, "large"), env.Provider)
	if err != nil {
		return nil, err
	}
	few, _, err := smallSite.manage(ctx, filepath.Join(env.Dir, "small"), env.Provider)
	if err != nil {
		return nil, err
	}
	baseline, err := largeSite.imitate(ctx, filepath.Join(env.Dir, "baseline"), entry)
	if err != nil {
		return nil, err
	}
	smallBaseline, err := smallSite.imitate(ctx, filepath.Join(env.Dir, "small-baseline"), entry)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(env.Log, "a node takes %d bytes of state\n", len(entry))

	var memory bench.Samples
	samples, err := env.Interleave(ctx,
		bench.Trial{Name: "1,000 terraform_data", Run: func(ctx context.Context) (float64, error) {
			r, err := baseline.plan(ctx, nil)
			return r.took.Seconds(), err
		}},
		bench.Trial{Name: "1,000 nodes", Run: func(ctx context.Context) (float64, error) {
			r, err := many.refresh(ctx, nil)
			memory = append(memory, float64(r.providerBytes)/1e6)
			return r.took.Seconds(), err
		}},
		bench.Trial{Name: "100 nodes", Run: func(ctx context.Context) (float64, error) {
			r, err := few.refresh(ctx, nil)
			return r.took.Seconds(), err
		}},
		bench.Trial{Name: "1,000 nodes, 100 dead", Run: func(ctx context.Context) (float64, error) {
			r, err := many.refresh(ctx, largeSite.everyTenth())
			return r.took.Seconds(), err
		}},
		bench.Trial{Name: "100 terraform_data", Run: func(ctx context.Context) (float64, error) {
			r, err := smallBaseline.plan(ctx, nil)
			return r.took.Seconds(), err
		}},
	)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(env.Log, "with no provider, ten times the resources take Terraform %.1f times as long\n", samples[0].Median()/samples[4].Median())
	const work = "Plan with refresh, 1,000 nodes"
	data, alive, hundred, dead := samples[0], samples[1], samples[2], samples[3]
	return []bench.Row{
		{Work: work, Baseline: "1,000 terraform_data of the same size", Unit: "s", Ours: alive, Theirs: data, Goal: bench.AtMostTimes(3)},
		{Work: work, Baseline: "100 nodes", Unit: "s", Ours: alive, Theirs: hundred, Goal: bench.AtMostTimes(12)},
		{Work: work + ": the provider's peak memory", Unit: "MB", Ours: memory, Goal: bench.AtMost(300)},
		{Work: work + ", 100 dead, 50 with their BMCs", Baseline: "all alive", Unit: "s", Ours: dead, Theirs: alive, Goal: bench.AtMostMore(30)},
	}, nil
}

// refresh is plan, and fails unless each living node, and each living BMC of a
// dead one, was asked.
func (w workspace) refresh(ctx context.Context, dead []*machine) (run, error) {
	if err := w.site.kill(dead); err != nil {
		return run{}, err
	}
	w.site.statuses.Store(0)
	w.site.powerReads.Store(0)
	r, err := w.plan(ctx, dead)
	switch statuses, reads := int(w.site.statuses.Load()), int(w.site.powerReads.Load()); {
	case err != nil:
	case statuses < len(w.site.machines)-len(dead) || reads < len(dead)/2:
		err = fmt.Errorf("the plan asked only %d nodes and %d BMCs", statuses, reads)
	case r.providerBytes == 0:
		err = errors.New("the provider's memory could not be read from /proc")
	}
	return r, err
}

// warning matches a title up to the end of the name with which it begins.
var warning = regexp.MustCompile(`(?m)^Warning: [^:\n]*`)

// plan fails unless it is empty, and warns of the dead and of nothing else.
func (w workspace) plan(ctx context.Context, dead []*machine) (run, error) {
	r, err := w.terraform(ctx, "plan", "-detailed-exitcode")
	if err != nil {
		return r, err
	}
	var want []string
	for _, m := range dead {
		want = append(want, "Warning: "+m.Name)
	}
	if got := slices.Sorted(slices.Values(warning.FindAllString(r.output, -1))); !slices.Equal(got, want) {
		return r, fmt.Errorf("%d nodes are dead, and the plan's %d warnings are not just about those:\n%s", len(dead), len(got), r.end())
	}
	return r, nil
}
