//go:build linux

package acceptance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab/chaos"
)

// watchQuorum returns the check that every loss of the quorum was the faults' doing.
func (c *chaosRun) watchQuorum() (check func()) {
	prober, err := chaos.NewProber(c.Rack.Dial, c.etcdCredential())
	c.must(err)
	start := time.Now()
	ctx, stop := context.WithCancel(c.Context())
	var probing sync.WaitGroup
	for _, name := range threeControllers {
		address := c.machine(name).Address() + ":2379"
		c.eventually(name+"'s etcd", func() error { return prober.Ask(ctx, address) })
		probing.Go(func() { prober.Watch(ctx, name, address, &c.history) })
	}
	return func() {
		stop()
		probing.Wait()
		for _, name := range threeControllers {
			for _, at := range c.report(name).Stops {
				if at.After(start) {
					c.tally["power commands to controllers that were on"]++
					c.history.Add(chaos.Event{At: at, Member: name, Kind: chaos.Ordered})
				}
			}
		}
		c.tally["quorum lost because of "+string(chaos.Apply)] = 0
		for _, loss := range c.history.Losses(time.Now()) {
			c.tally["quorum lost because of "+string(loss.Blame)]++
			if loss.Blame == chaos.Apply || loss.Blame == chaos.Unexplained {
				c.Error(loss)
			} else {
				c.Log(loss)
			}
		}
	}
}

// watchWrites writes through the virtual IP, and returns the check that each
// controller, which reads its own member, has all that was acknowledged.
func (c *chaosRun) watchWrites() (check func()) {
	kubeconfig := []byte(c.read(c.path("kubeconfig")))
	open := func(address string) chaos.ConfigMaps {
		api, err := chaos.OpenConfigMaps(c.Rack.Dial, kubeconfig, address)
		c.must(err)
		return api
	}
	ctx, stop := context.WithCancel(c.Context())
	api, done := open(c.Cluster.VirtualIP), make(chan chaos.Writes, 1)
	// A client that cannot work should not show only at the end.
	_, err := chaos.Writes{}.Lost(ctx, api)
	c.must(err)
	go func() { done <- chaos.Write(ctx, api) }()
	return func() {
		stop()
		writes := <-done
		c.tally["writes: acknowledged"], c.tally["writes: failed"] = len(writes.Acknowledged), writes.Failed
		c.tally["writes: longest gap in seconds"] = int(writes.LongestGap.Seconds())
		if len(writes.Acknowledged) == 0 {
			c.Error("no write was acknowledged")
		}
		for _, name := range threeControllers {
			lost, err := writes.Lost(c.Context(), open(c.machine(name).Address()))
			if err != nil {
				c.Errorf("the writes could not be checked on %s: %v", name, err)
				continue
			}
			if c.tally["writes: lost on "+name] = len(lost); len(lost) > 0 {
				c.Errorf("%s lacks acknowledged writes: %v", name, lost)
			}
		}
	}
}

func (c *chaosRun) summarize(seed uint64) {
	fmt.Fprintf(c.Output(), "\nSummary of SEED=%d\n", seed)
	for _, what := range slices.Sorted(maps.Keys(c.tally)) {
		fmt.Fprintf(c.Output(), "%6d  %s\n", c.tally[what], what)
	}
}
