package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/backup"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

var (
	controllers = []string{"c1", "c2", "c3"}
	workers     = []string{"w1", "w2"}
	everyone    = slices.Concat(controllers, workers)
)

// operator plays Terraform.
type operator struct {
	*rack
	cluster     spec.Cluster
	state       map[string]Node
	tainted     map[string]bool
	parallelism int
	// together drops the workers' depends_on, where there is a slot for every node.
	together   bool
	backupKeys backup.Identities

	// The next run is killed as it first reports killAt, or after killAfter changes.
	killAt    string
	killAfter int
	// The bastion fails after so many logins of the next run that is not a plan.
	outageAfter int
	steps       []string
	warnings    []string
}

// simulate runs a story on a rack that is switched off. c3 and w2 install.
func simulate(t *testing.T, seed uint64, story func(*operator)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		o := &operator{
			rack: &rack{
				t: t, random: rand.New(rand.NewPCG(seed, 0)), permit: new(spec.MAC("")),
				servers: map[string]*server{}, entries: map[spec.MAC]inventory.Entry{}, pins: map[string]inventory.Pin{}, nodes: map[string]*kube.Node{},
			},
			cluster: spec.Cluster{
				ID: "id", Name: "model", Endpoint: spec.Endpoint{Host: "192.0.2.100", Port: 6443}, VirtualIP: netip.MustParseAddr("192.0.2.100"),
				KubernetesVersion: "1.34.3", MaxUnavailable: 1,
			},
			state: map[string]Node{}, tainted: map[string]bool{}, parallelism: []int{10, 1, 2}[seed%3], together: seed%2 == 1,
		}
		for i, name := range everyone {
			s := &server{}
			s.Name, s.Role, s.Address, s.Install = name, spec.Worker, fmt.Sprint("192.0.2.", i+1), name == "c3" || name == "w2"
			s.MAC, s.BMC = spec.MAC(fmt.Sprint("52:54:00:00:00:0", i+1)), &spec.BMC{URL: "bmc of " + name}
			if slices.Contains(controllers, name) {
				s.Role, o.cluster.ControllerAddresses = spec.Controller, append(o.cluster.ControllerAddresses, s.Address)
			}
			o.servers[name] = s
		}
		story(o)
		// Whatever the machines are still doing must end inside the bubble.
		time.Sleep(time.Minute)
	})
}

// run is one Terraform process.
type run struct {
	*operator
	*Site
	process *process
	ctx     context.Context
}

func (o *operator) start() run {
	ctx, cancel := context.WithCancel(o.t.Context())
	p := &process{rack: o.rack, cancel: cancel, changesLeft: o.killAfter, loginsLeft: o.outageAfter}
	site := NewSite(Config{Boot: p, BackupKeys: o.backupKeys, Log: slog.New(slog.DiscardHandler)})
	site.world, o.killAfter, o.outageAfter, o.steps = p, 0, 0, nil
	return run{o, site, p, ctx}
}

func (r run) request(n Node) Request {
	return Request{Node: n, Timeout: 5 * time.Minute, Progress: func(step string) {
		r.rack.mu.Lock()
		defer r.rack.mu.Unlock()
		if r.steps = append(r.steps, step); step == r.killAt {
			r.killAt, r.process.killed = "", true
			r.process.cancel()
		}
	}}
}

// walk works on each group once the one before it has succeeded. work returns
// how to save its result, which a killed process never does.
func (r run) walk(work func(name string) (Outcome, func(), error), groups ...[]string) error {
	if r.together && r.parallelism >= len(everyone) {
		groups = [][]string{slices.Concat(groups...)}
	}
	for _, group := range groups {
		group = slices.Clone(group)
		r.rack.mu.Lock()
		r.random.Shuffle(len(group), func(a, b int) { group[a], group[b] = group[b], group[a] })
		r.rack.mu.Unlock()
		var running sync.WaitGroup
		slots, failures := make(chan struct{}, r.parallelism), make([]error, len(group))
		for i, name := range group {
			slots <- struct{}{}
			running.Go(func() {
				defer func() { <-slots }()
				outcome, save, err := work(name)
				failures[i] = r.process.read(func() error {
					r.warnings = append(r.warnings, outcome.Warnings...)
					save()
					return err
				})
			})
		}
		running.Wait()
		if err := errors.Join(failures...); err != nil {
			return err
		}
	}
	return nil
}

// plan returns the nodes that need work.
func (o *operator) plan() (names []string) {
	defer func(kill, outage int) { o.killAfter, o.outageAfter = kill, outage }(o.killAfter, o.outageAfter)
	o.killAfter, o.outageAfter = 0, 0
	r := o.start()
	for _, name := range everyone {
		old, exists := o.state[name]
		if !exists || len(r.Observe(r.ctx, old).Drift) > 0 || o.tainted[name] ||
			spec.Diff(old.Cluster, old.Node, o.cluster, o.servers[name].Node).Effect != spec.None {
			names = append(names, name)
		}
	}
	return names
}

func (o *operator) apply() error { return o.applyPlan(o.plan()) }

func (o *operator) applyPlan(planned []string) error {
	r := o.start()
	for name := range o.tainted {
		if err := r.Remember(r.ctx, o.state[name]); err != nil {
			return err
		}
		delete(o.state, name)
		delete(o.tainted, name)
	}
	prior := maps.Clone(o.state)
	return r.walk(func(name string) (outcome Outcome, save func(), err error) {
		old, exists := prior[name]
		n := Node{Cluster: o.cluster, Node: o.servers[name].Node, Facts: old.Facts}
		switch {
		case !slices.Contains(planned, name):
		case exists:
			outcome, err = r.Update(r.ctx, old, r.request(n))
		default:
			outcome, err = r.Provision(r.ctx, r.request(n))
			n.Facts = outcome.Facts
		}
		return outcome, func() {
			if err != nil && !exists && n.Generation != "" {
				o.state[name], o.tainted[name] = n, true
			} else if err == nil {
				o.state[name] = n
			}
		}, err
	}, controllers, workers)
}

func (o *operator) destroy() error {
	r, prior := o.start(), maps.Clone(o.state)
	return r.walk(func(name string) (outcome Outcome, save func(), err error) {
		if n, exists := prior[name]; exists {
			outcome, err = r.Retire(r.ctx, r.request(n))
		}
		return outcome, func() {
			if err == nil {
				delete(o.state, name)
			}
		}, err
	}, workers, controllers)
}

func (o *operator) taint(names ...string) {
	for _, name := range names {
		o.tainted[name] = true
	}
}

func (o *operator) must(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

func (o *operator) fails(err error, phrase string) {
	o.t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		o.t.Fatalf("got %v, want an error with %q", err, phrase)
	}
}

func (o *operator) shows(want string, names ...string) {
	o.t.Helper()
	if got := o.summary(names...); got != want {
		o.t.Errorf("the rack has\n%s\nwant\n%s", got, want)
	}
}

func (o *operator) isWhole() {
	o.t.Helper()
	o.shows(`c1 on disk entry node serving member voting
c2 on disk entry node serving member voting
c3 on disk installed node serving member voting
w1 on disk entry node serving
w2 on disk installed node serving`, everyone...)
	if planned := o.plan(); planned != nil || len(o.members) != 3 {
		o.t.Errorf("etcd has %v, and a plan would change %v", o.members, planned)
	}
}

// identities are what a replacement must keep.
func (o *operator) identities() (text string) {
	for _, name := range everyone {
		text += fmt.Sprintln(name, o.nodes[name].UID, o.servers[name].disk.hostKey, o.servers[name].disk.member)
	}
	return text
}
