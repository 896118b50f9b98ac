//go:build linux

// Package serving measures the standing boot server beside nginx and dnsmasq.
// Each server has one CPU and the machines have another, so that they never
// compete, as real ones would not.
package serving

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/bench"
)

const (
	requestsAtOnce = 64
	requestTime    = 3 * time.Second
	// rack is how many machines fetch an image or a loader at once.
	rack       = 200
	dhcpBursts = 5
)

// Run needs root, two CPUs, nginx, dnsmasq and the ipxe package.
func Run(ctx context.Context, env bench.Env) ([]bench.Row, error) {
	s, err := newSite(ctx, env)
	if err != nil {
		return nil, err
	}
	// Or the first trials would share the machine with the writing of these files.
	unix.Sync()
	if err := uncache(env.Provider); err != nil {
		return nil, err
	}
	var rows []bench.Row
	for _, measure := range []func(context.Context) ([]bench.Row, error){s.requests, s.images, s.loaders, s.discovers} {
		more, err := measure(ctx)
		if rows = append(rows, more...); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

// uncache has a program read from disk, as a service is. Of one that was just linked,
// the kernel maps far more than it uses, and that would count as its memory.
func uncache(program string) error {
	file, err := os.Open(program)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
}

func (s *site) requests(ctx context.Context) ([]bench.Row, error) {
	ask := func(srv server, size int) *contest {
		// All machines ask for their scripts, then all for their configs, and so on.
		var n int
		until := func(stop func() bool) load {
			return func(ctx context.Context) (outcome, error) {
				return whole(crowd(ctx, requestsAtOnce, httpPatience, func() client {
					if stop() {
						return nil
					}
					m, scripts := s.machines[n%size], n/size%2 == 0
					if n++; scripts {
						return &download{from: m.address, path: "/ipxe?mac=" + m.id(), want: m.script}
					}
					return &download{from: m.address, path: "/ignition?mac=" + m.id(), want: m.ignition}
				}))
			}
		}
		return &contest{
			server: srv,
			warmUp: func(ctx context.Context) (outcome, error) {
				n = 0
				return until(func() bool { return n == 2*size })(ctx)
			},
			load: func(ctx context.Context) (outcome, error) {
				start := time.Now()
				// Ending after whole turns keeps the mix of small and large answers.
				return until(func() bool { return n%(2*size) == 0 && time.Since(start) > requestTime })(ctx)
			},
		}
	}
	ours, nginx := ask(s.liveboot(usual), usual), ask(s.nginx(), usual)
	small, large := ask(s.liveboot(few), few), ask(s.liveboot(many), many)
	if err := s.hold(ctx, "requests", 1, ours, nginx, small, large); err != nil {
		return nil, err
	}
	return []bench.Row{
		{Work: "Script and Ignition requests, 1,000 machines", Baseline: "nginx", Unit: "/s", Ours: ours.rate, Theirs: nginx.rate, Goal: bench.AtLeastTimes(0.5)},
		// This one holds even where the machines cannot keep nginx busy.
		{Work: "The same, for each second of the server's CPU", Baseline: "nginx", Unit: "/s", Ours: ours.cpuRate, Theirs: nginx.cpuRate, Goal: bench.AtLeastTimes(0.5)},
		{Work: "Script and Ignition requests, 10,000 machines", Baseline: "100 machines", Unit: "/s", Ours: large.rate, Theirs: small.rate, Goal: bench.AtLeastTimes(0.8)},
	}, nil
}

func (s *site) images(ctx context.Context) ([]bench.Row, error) {
	fetch := func(machines int, skim bool) load {
		return func(ctx context.Context) (outcome, error) {
			return whole(crowd(ctx, machines, httpPatience, each(s.machines[:machines], func(m machine) client {
				return &download{from: m.address, path: "/assets/" + m.id() + "/" + s.release.Version + "/" + flatcar.InitrdFile, want: s.image, skim: skim}
			})))
		}
	}
	ours := &contest{server: s.liveboot(usual), warmUp: fetch(1, false), load: fetch(rack, true)}
	nginx := &contest{server: s.nginx(), warmUp: ours.warmUp, load: ours.load}
	if err := s.hold(ctx, "images", imageBytes/1e9, ours, nginx); err != nil {
		return nil, err
	}
	return []bench.Row{
		{Work: "200 machines fetch a 400 MB image at once", Baseline: "nginx", Unit: "GB/s", Ours: ours.rate, Theirs: nginx.rate, Goal: bench.AtLeastTimes(0.9)},
		{Work: "The server's peak memory meanwhile", Baseline: "nginx", Unit: "MB", Ours: ours.peakMB, Theirs: nginx.peakMB, Goal: bench.AtMost(100)},
	}, nil
}

func (s *site) loaders(ctx context.Context) ([]bench.Row, error) {
	fetch := func(machines []machine) load {
		return func(ctx context.Context) (outcome, error) {
			return crowd(ctx, len(machines), udpPatience, each(machines, func(m machine) client {
				return &transfer{from: m.address, path: m.id() + "/" + loaderName, want: s.loader}
			}))
		}
	}
	var racks []load
	for machines := range slices.Chunk(s.machines[:usual], rack) {
		racks = append(racks, fetch(machines))
	}
	return s.besideDnsmasq(ctx, "loaders", "200 TFTP fetches of iPXE at once", fetch(s.machines[:1]), inTurn(racks))
}

func (s *site) discovers(ctx context.Context) ([]bench.Row, error) {
	ask := func(machines int) load {
		return func(ctx context.Context) (outcome, error) { return discoverAll(ctx, s.machines[:machines]) }
	}
	return s.besideDnsmasq(ctx, "discovers", "1,000 DHCP discovers in a burst", ask(1), inTurn(slices.Repeat([]load{ask(usual)}, dhcpBursts)))
}

// besideDnsmasq compares the rates of what was answered, so a server is not
// charged for the time in which firmware would ask again.
func (s *site) besideDnsmasq(ctx context.Context, name, work string, warmUp, measured load) ([]bench.Row, error) {
	ours := &contest{server: s.liveboot(usual), warmUp: warmUp, load: measured}
	dnsmasq := &contest{server: s.dnsmasq(), warmUp: warmUp, load: measured}
	if err := s.hold(ctx, name, 1, ours, dnsmasq); err != nil {
		return nil, err
	}
	return []bench.Row{
		{Work: work, Baseline: "dnsmasq", Unit: "/s", Ours: ours.rate, Theirs: dnsmasq.rate, Goal: bench.AtLeastTimes(1)},
		// A median would hide a loss in one round.
		{Work: "Those lost, in the worst round", Baseline: "dnsmasq", Unit: "%", Ours: bench.Samples{slices.Max(ours.lost)}, Theirs: bench.Samples{slices.Max(dnsmasq.lost)}, Goal: bench.AtMost(0)},
	}, nil
}

// whole takes a loss for a failure.
func whole(o outcome, err error) (outcome, error) {
	if err == nil && o.lost > 0 {
		err = fmt.Errorf("%d requests got no answer", o.lost)
	}
	return o, err
}
