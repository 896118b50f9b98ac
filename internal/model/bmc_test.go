package model

import (
	"slices"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestABMCWithAnotherUUIDIsToldNothing(t *testing.T) {
	const reported = "00112233-4455-6677-8899-aabbccddeeff"
	running(t, 1, func(o *operator) {
		w1 := o.servers["w1"]
		w1.bmcUUID = reported
		expect := func(uuid string) {
			w1.BMC = &spec.BMC{URL: w1.BMC.URL, ExpectedUUID: uuid}
			o.taint("w1")
		}
		expect("")
		o.refuses(o.apply, `set bmc.expected_uuid = "`+reported+`"`)
		expect(w1.uuid)
		o.refuses(o.apply, "and not that of bmc.expected_uuid")
		expect(reported)
		o.must(o.apply())
		o.isWhole()

		o.hang("w1")
		expect(w1.uuid)
		o.refuses(o.apply, "and not that of bmc.expected_uuid")
	})
}

func TestASilentMachinesBMCIsCheckedAgainstTheNodes(t *testing.T) {
	running(t, 1, func(o *operator) {
		w1 := o.servers["w1"]
		o.hang("w1")
		time.Sleep(2 * nodeLag)
		w1.bmcOf = o.servers["c1"]
		o.refuses(func() error { return o.act("", "w1") }, "it is another machine's")
		o.must(o.remove(false, "w1"))
		o.warned("w1: it could not be switched off")
		// With its own Node gone, the BMC is known by another's.
		o.refuses(o.apply, "has the UUID of the Node c1")
	})
}

func TestABMCThatSaysOffDoesNotOutweighARunningMember(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.must(o.remove(false, "w1"))
		o.each([]string{"c2"}, func(s *server) { s.sshCut, s.bmcOf = true, o.servers["w1"] })
		o.refuses(func() error { return o.remove(true, "c2") }, "check bmc.url")
	})
}

func TestABMCThatHasBootedTheMachineIsKnownByItsOwnUUID(t *testing.T) {
	const reported, another = "00000000-0000-0000-0000-3cecef000002", "00000000-0000-0000-0000-3cecef000003"
	for _, hasDMI := range []bool{true, false} {
		simulate(t, 0, func(o *operator) {
			w1 := o.servers["w1"]
			if w1.bmcUUID = reported; !hasDMI {
				w1.uuid = ""
			}
			o.must(o.apply())
			// An update in place must not forget it.
			w1.SecretsVersion++
			o.must(o.apply())
			o.taint("w1")
			o.must(o.apply())
			o.isWhole()

			w1.bmcUUID = another
			o.taint("w1")
			o.refuses(o.apply, "it is another machine's")
		})
	}
}

func TestOnlyALiveNodeIsWarnedOfABootDeviceThatDoesNotLast(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.servers["w1"].bootWarning, o.servers["w2"].bootWarning = "once", "once"
		o.must(o.apply())
		if !slices.Equal(o.warnings, []string{"w1: it may not netboot after a restart: once"}) {
			o.t.Errorf("the warnings are %q", o.warnings)
		}
	})
}

func TestBootingTogetherDoesNotProveSwappedBMCs(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		// Each machine comes up, by the other's order.
		w1, w2 := o.servers["w1"], o.servers["w2"]
		w1.bmcUUID, w2.bmcUUID = w2.uuid, w1.uuid
		o.must(o.apply())
		o.taint("w1")
		o.refuses(o.apply, "it is another machine's")
	})
}

func TestAnInstallerIsNotResetByABMCThatIsAnothers(t *testing.T) {
	running(t, 1, func(o *operator) {
		// A BMC that says off is believed, and each starts the other's machine.
		w1, w2 := o.servers["w1"], o.servers["w2"]
		o.powerOff(workers...)
		w1.bmcOf, w2.bmcOf, o.cluster.MaxUnavailable, o.parallelism = w2, w1, 2, 10
		resets := w1.resets
		o.must(o.apply())
		if o.warned("w2: its BMC may be another machine's"); w1.resets != resets+1 {
			o.t.Errorf("w1 was reset %d times", w1.resets-resets)
		}
		o.isWhole()
	})
}
