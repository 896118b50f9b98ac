//go:build linux

package serving

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab/bench"
)

// A load runs on the machines' thread.
type load func(context.Context) (outcome, error)

func inTurn(loads []load) load {
	return func(ctx context.Context) (sum outcome, err error) {
		for _, l := range loads {
			o, err := l(ctx)
			if err != nil {
				return sum, err
			}
			sum.add(o)
		}
		return sum, nil
	}
}

// contest is one server under one load, with its figures from each round.
type contest struct {
	server       server
	warmUp, load load

	// rate is by the clock, and cpuRate by the CPU time that the server used.
	rate, cpuRate bench.Samples
	// lost is in percent.
	lost, peakMB bench.Samples
}

// hold interleaves contests, in whose rates each exchange counts for worth.
func (s *site) hold(ctx context.Context, name string, worth float64, contests ...*contest) error {
	var trials []bench.Trial
	for _, c := range contests {
		trials = append(trials, bench.Trial{Name: name + ", " + c.server.name, Run: func(ctx context.Context) (float64, error) {
			if err := s.with(ctx, c.server, func(p process) error { return c.measure(ctx, p, worth) }); err != nil {
				return 0, err
			}
			last := len(c.rate) - 1
			fmt.Fprintf(s.Log, "the server was busy for %.0f%% of the next figure's time\n", 100*c.rate[last]/c.cpuRate[last])
			return c.rate[last], nil
		}})
	}
	_, err := s.Interleave(ctx, trials...)
	return err
}

func (c *contest) measure(ctx context.Context, p process, worth float64) error {
	if _, err := whole(c.warmUp(ctx)); err != nil {
		return fmt.Errorf("warming up: %w", err)
	}
	// liveboot checks its cached images when it starts, which outlasts the shorter loads.
	if err := p.awaitIdle(ctx); err != nil {
		return err
	}
	before, beforeErr := p.cpuTime()
	o, err := c.load(ctx)
	after, afterErr := p.cpuTime()
	peak, peakErr := p.peakMB()
	if err := errors.Join(err, beforeErr, afterErr, peakErr); err != nil {
		return err
	}
	if o.done == 0 {
		return errors.New("nothing was answered")
	}
	per := func(d time.Duration) float64 { return worth * float64(o.done) / d.Seconds() }
	c.rate, c.cpuRate = append(c.rate, per(o.elapsed)), append(c.cpuRate, per(after-before))
	c.lost, c.peakMB = append(c.lost, 100*float64(o.lost)/float64(o.done+o.lost)), append(c.peakMB, peak)
	return nil
}
