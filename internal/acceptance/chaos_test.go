//go:build linux

package acceptance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/chaos"
)

const (
	// applyLimit is beyond five nodes' timeouts, one after another.
	applyLimit = 20 * time.Minute
	// bootLimit is how long a machine that nothing hinders may be on and silent.
	bootLimit = 90 * time.Second
	// awaitLock outlasts a killed Terraform, whose lock on the state the kernel then frees.
	awaitLock = "-lock-timeout=1m"

	etcdQuota = `{"kind": "ClusterConfiguration", "etcd": {"local": {"extraArgs": [{"name": "quota-backend-bytes", "value": "%d"}]}}}`
)

// chaosRun is a scenario under faults.
type chaosRun struct {
	*scenario
	dice    chaos.Dice
	history chaos.History
	striker chaos.Striker
	// tally counts what has happened, for the summary.
	tally map[string]int
}

// TestChaos is run by make chaos. Its name keeps it out of make testacc.
func TestChaos(t *testing.T) {
	length, seed := chaosSettings(t)
	t.Logf("SEED=%d", seed)
	c := &chaosRun{scenario: newHAScenario(t, fiveNodes...), dice: chaos.NewDice(seed, fiveNodes), tally: map[string]int{}}
	c.serve()
	c.bringUp()
	voters := c.voters("c1")
	for _, node := range c.Nodes {
		node.Timeout = "3m"
	}
	// The summary and the verdicts come even if a fatal error ends the rounds.
	defer c.summarize(seed)
	defer c.watchQuorum()()
	defer c.watchWrites()()

	c.playRounds(length)
	c.converge()
	for _, name := range threeControllers {
		c.equal("etcd's cluster, by "+name, c.voters(name), voters)
	}
}

func chaosSettings(t *testing.T) (length time.Duration, seed uint64) {
	t.Helper()
	lengthText, seedText := os.Getenv("LIVEBOOT_CHAOS_TIME"), os.Getenv("LIVEBOOT_CHAOS_SEED")
	if lengthText == "" {
		t.Skip("make chaos runs this")
	}
	length, err := time.ParseDuration(lengthText)
	if err != nil {
		t.Fatalf("CHAOS_TIME: %v", err)
	}
	if seedText == "" || seedText == "random" {
		return length, rand.Uint64N(1e9)
	}
	if seed, err = strconv.ParseUint(seedText, 10, 64); err != nil {
		t.Fatalf("SEED: %v", err)
	}
	return length, seed
}

// note logs with the time of day, by which the rack's logs and the provider's can be searched.
func (c *chaosRun) note(format string, args ...any) {
	fmt.Fprintln(c.Output(), time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// playRounds returns once the time is up, the last apply is over, and no fault is in force.
func (c *chaosRun) playRounds(length time.Duration) {
	ctx, stop := context.WithTimeout(c.Context(), length)
	c.striker = chaos.Striker{Do: c.Rack.Do, Dice: c.dice, History: &c.history, Members: threeControllers, Logf: c.note}
	var striking sync.WaitGroup
	var faults map[lab.Action]int
	var err error
	striking.Go(func() {
		faults, err = c.striker.Run(ctx)
		stop()
	})
	defer func() {
		stop()
		striking.Wait()
		for action, count := range faults {
			c.tally["faults: "+string(action)] = count
		}
		c.must(err)
	}()

	for number, passed := 1, true; ctx.Err() == nil; number++ {
		c.tally["rounds"]++
		round := c.dice.Round()
		if passed || round.Insists {
			c.note("round %d: %s %v", number, round.Change, round.Nodes)
			c.change(round, number)
		} else {
			c.note("round %d: the same again", number)
		}
		c.taintStuck()
		passed = c.tryApply(round.KillAfter)
	}
}

func (c *chaosRun) change(round chaos.Round, number int) {
	c.tally["changes: "+string(round.Change)]++
	edition := strconv.Itoa(number)
	if round.Change == chaos.EditEtcd {
		c.Cluster.KubeadmPatches = append(c.Rack.Site().KubeadmPatches, fmt.Sprintf(etcdQuota, 2*lab.GiB+number))
	}
	for _, name := range round.Nodes {
		switch node := c.Nodes[name]; round.Change {
		case chaos.EditInPlace:
			node.Labels, node.Files = map[string]string{"edition": edition}, map[string]file{"/etc/edition": {Content: edition}}
		case chaos.EditBoot:
			node.KernelArgs = []string{"edition=" + edition}
		case chaos.Taint:
			c.taintIfThere(name)
		}
	}
}

// taintIfThere allows for a replacement that was stopped between its halves.
func (c *chaosRun) taintIfThere(name string) {
	c.succeed("taint", awaitLock, "-allow-missing", resourceOf(name))
}

// tryApply reports whether an apply succeeded. It kills Terraform and the provider after killAfter, unless that is zero.
func (c *chaosRun) tryApply(killAfter time.Duration) bool {
	c.must(lab.WriteVariables(c.Workspace, c.config))
	ctx, cancel := context.WithTimeout(c.Context(), cmp.Or(killAfter, applyLimit))
	defer cancel()
	start := time.Now()
	output, err := c.Command(ctx, c.cli, "apply", "-auto-approve", "-no-color", awaitLock).CombinedOutput()

	outcome := "passed"
	switch {
	case err == nil:
	case ctx.Err() == nil:
		outcome = "failed"
	case killAfter == 0:
		c.Fatalf("an apply did not end in %s:\n%s", applyLimit, output)
	default:
		outcome = "killed"
		c.must(os.RemoveAll(c.path(".terraform.tfstate.lock.info")))
	}
	c.tally["applies: "+outcome]++
	c.note("apply %s after %s", outcome, time.Since(start).Round(time.Second))
	for _, problem := range diagnostics(string(output), "Error") {
		c.note("    %s", strings.Join(strings.Fields(problem), " "))
	}
	if strings.Contains(string(output), "plugin crashed") {
		c.Errorf("the provider crashed:\n%s", output)
	}
	return err == nil
}

// silence tells whether a machine is on with its SSH port shut, and for how long nothing has hindered it.
func (c *chaosRun) silence(name string) (silent bool, unhindered time.Duration) {
	report := c.report(name)
	unhindered = time.Since(slices.MaxFunc(append(report.Stops, c.striker.Mended(name)), time.Time.Compare))
	ctx, cancel := context.WithTimeout(c.Context(), time.Second)
	defer cancel()
	conn, err := c.Rack.Dial(ctx, "tcp", c.machine(name).Address()+":22")
	if err == nil {
		c.must(conn.Close())
	}
	return err != nil && report.On, unhindered
}

// taintStuck does what an operator would for a machine whose boot a fault has spoilt.
func (c *chaosRun) taintStuck() {
	for _, name := range fiveNodes {
		if silent, unhindered := c.silence(name); silent && unhindered > bootLimit {
			c.note("%s is stuck, and is tainted", name)
			c.tally["taints of stuck machines"]++
			c.taintIfThere(name)
		}
	}
}

// converge gives the provider a few applies, with no fault in force, to leave nothing to do.
func (c *chaosRun) converge() {
	const attempts = 3
	var plan string
	for range attempts {
		for _, name := range fiveNodes {
			c.eventually(name+" to boot", func() error {
				if silent, unhindered := c.silence(name); silent && unhindered <= bootLimit {
					return errors.New("it is silent")
				}
				return nil
			})
		}
		c.taintStuck()
		c.tally["applies to converge"]++
		c.tryApply(0)
		// A plan is empty for a node that does not answer, too.
		unready := c.awaitService()
		var unfinished error
		if plan, unfinished = c.terraform("plan", "-detailed-exitcode"); unready == nil && unfinished == nil {
			c.note("every Node is Ready, and the plan is empty")
			return
		}
		c.note("not there yet: %v", errors.Join(unready, unfinished))
	}
	c.Fatalf("%d applies with no fault in force did not converge:\n%s", attempts, plan)
}

// awaitService asks the API servers first, as a Node reads Ready for a while after its power was cut.
func (c *chaosRun) awaitService() error {
	for _, address := range c.Cluster.ControllerAddresses {
		_, err := c.try("", "curl", "--silent", "--fail", "--insecure", "--max-time", "5",
			"--retry", "90", "--retry-delay", "1", "--retry-max-time", "90", "--retry-all-errors", "https://"+address+":6443/readyz")
		if err != nil {
			return fmt.Errorf("the API server at %s: %w", address, err)
		}
	}
	_, err := c.try("", "kubectl", "wait", "--for=condition=Ready", "--timeout=1m", "node/c1", "node/c2", "node/c3", "node/w1", "node/w2")
	return err
}
