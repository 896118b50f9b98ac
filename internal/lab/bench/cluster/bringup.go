//go:build linux

package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/bench"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/image"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// BringUp takes six machines from power off to Ready, each time in a new rack.
// It leaves a picture of the median runs.
func BringUp(ctx context.Context, env bench.Env) ([]bench.Row, error) {
	ours := contender{title: "terraform apply", script: "apply.sh", prepare: func(s *site, ctx context.Context) ([]string, error) {
		return s.names(), s.initTerraform(ctx)
	}}
	theirs := contender{title: "ipmitool and kubeadm", script: "by-hand.sh", prepare: (*site).prepareByHand}
	samples, err := env.Interleave(ctx, ours.trial(env), theirs.trial(env))
	if err != nil {
		return nil, err
	}
	picture, err := os.Create(filepath.Join(env.Keep, "bring-up.svg"))
	if err != nil {
		return nil, err
	}
	return []bench.Row{{
		Work: "3 controllers and 3 workers, power off to Ready", Baseline: theirs.title,
		Unit: "s", Ours: samples[0], Theirs: samples[1], Goal: bench.AtMostTimes(0.8),
	}}, errors.Join(draw(picture, ours.median(), theirs.median()), picture.Close())
}

// contender is one way to bring up a cluster.
type contender struct {
	title, script string
	// prepare is not timed. It returns the script's arguments.
	prepare func(*site, context.Context) ([]string, error)
	runs    []timeline
}

func (c *contender) trial(env bench.Env) bench.Trial {
	return bench.Trial{Name: c.title, Run: func(ctx context.Context) (seconds float64, err error) {
		err = withSite(ctx, env, []string{"c1", "c2", "c3"}, []string{"w1", "w2", "w3"}, func(s site) error {
			args, err := c.prepare(&s, ctx)
			if err = errors.Join(err, s.warm(ctx)); err != nil {
				return err
			}
			started, busyBefore := time.Now(), busySeconds()
			seconds, err = s.timed(ctx, c.script, args...)
			fmt.Fprintf(env.Log, "%s kept the host's %d processors busy for %.0f s in all\n", c.title, runtime.NumCPU(), busySeconds()-busyBefore)
			log, logErr := os.ReadFile(filepath.Join(s.Dir, stepLog))
			c.runs = append(c.runs, readTimeline(c.title, string(log), started, seconds))
			kept := fmt.Sprintf("%s-%d.log", strings.TrimSuffix(c.script, ".sh"), len(c.runs))
			return errors.Join(err, logErr, os.WriteFile(filepath.Join(env.Keep, kept), log, 0o644))
		})
		return seconds, err
	}}
}

// busySeconds is the processor time that the host has spent since it started. All
// machines of a rack share it, so it sets a floor that real servers do not have.
func busySeconds() float64 {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return math.NaN()
	}
	stat, err := proc.Stat()
	if err != nil {
		return math.NaN()
	}
	cpu := stat.CPUTotal
	return cpu.User + cpu.Nice + cpu.System + cpu.IRQ + cpu.SoftIRQ
}

func (c *contender) median() timeline {
	slices.SortFunc(c.runs, func(a, b timeline) int { return int(1000 * (a.Seconds - b.Seconds)) })
	return c.runs[len(c.runs)/2]
}

// prepareByHand has the boot server hand out the same OS, with nothing of
// liveboot's in its Ignition config.
func (s *site) prepareByHand(ctx context.Context) (args []string, err error) {
	settings := s.Rack.Site()
	fill := func(name, node string) string {
		text, readErr := files.ReadFile("files/" + name)
		err = errors.Join(err, readErr)
		return strings.NewReplacer("@NAME@", node, "@KEY@", strings.TrimSpace(s.Rack.SSHPublicKey), "@KUBERNETES@", image.KubernetesVersion,
			"@ENDPOINT@", s.Rack.Plan.Machines[0].Address()).Replace(string(text))
	}
	for _, m := range s.Rack.Plan.Machines {
		config := fill("by-hand.ign", m.Name)
		err = errors.Join(err, s.publish(ctx, m, config))
		args = append(args, strings.Join([]string{m.Name, m.Address(), m.BMCAddress(), m.Disks[0].ByID()}, ","))
	}
	config := fill("kubeadm.yaml", "")
	s.Env = append(s.Env, "KUBERNETES="+image.KubernetesVersion, "MIRROR="+settings.Mirrors.Registries["registry.k8s.io"])
	return args, errors.Join(err, s.write("kubeadm.yaml", config))
}

// warm puts the OS in the boot server's cache, by way of a machine that is not in the rack.
func (s *site) warm(ctx context.Context) error {
	absent := lab.Machine{Name: "absent", Slot: 9}
	return errors.Join(s.publish(ctx, absent, "{}"), s.run(ctx, "bash", "warm.sh", absent.MAC()))
}

func (s *site) publish(ctx context.Context, m lab.Machine, ignition string) error {
	settings := s.Rack.Site()
	return inventory.New(s.ServerDir()).Put(ctx, inventory.Entry{
		MAC: spec.MAC(m.MAC()), ClusterID: "none", Name: m.Name, KernelArgs: []string{"flatcar.first_boot=1"},
		Release: flatcar.Release{
			Channel: "stable", Version: settings.OSVersion, Architecture: "amd64", Mirror: settings.Mirrors.OS, SigningKey: settings.OSSigningKey,
		},
		Ignition: []byte(ignition),
	})
}
