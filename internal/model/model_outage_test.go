package lifecycle

import (
	"fmt"
	"testing"
	"time"
)

func TestARunOutlastsABastionThatFailsAtAnyLogin(t *testing.T) {
	for name, prepare := range operations {
		for seed := range uint64(12) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				t.Parallel()
				simulate(t, seed, func(o *operator) {
					run, check := prepare(o)
					o.outageAfter = 1 + o.random.IntN(1+int(seed))
					o.finish(run)
					if o.outages != 1 {
						o.t.Errorf("the bastion failed %d times", o.outages)
					}
					time.Sleep(time.Minute)
					check()
				})
			})
		}
	}
}

func TestWithoutTheBastionNoMachineIsTakenForDead(t *testing.T) {
	eachSeed(t, 3, func(o *operator) {
		o.must(o.apply())
		writes := o.writes
		o.bastionBack = time.Now().Add(time.Hour)
		o.fails(o.destroy(), "bastion")
		o.taint(everyone...)
		o.fails(o.apply(), "bastion")
		if o.writes != writes {
			o.t.Errorf("there were %d writes", o.writes-writes)
		}
	})
}

func TestAClockThatStaysWrongIsNamedBeforeTheJoin(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.servers["w1"].skew, o.servers["w1"].ntpDelay = -3*time.Hour, time.Hour
		o.fails(o.apply(), "the machine's clock is 3h0m0s behind")
		o.shows("w1 on disk entry", "w1")
	})
}
