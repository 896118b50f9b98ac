package lifecycle

import (
	"slices"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestABMCWithAnotherUUIDIsToldNothing(t *testing.T) {
	const own, reported = "00112233-4455-6677-8899-aabbccddee01", "00112233-4455-6677-8899-aabbccddee02"
	simulate(t, 0, func(o *operator) {
		o.must(o.apply())
		w1 := o.servers["w1"]
		w1.uuid, w1.bmcUUID = own, reported
		replace := func(expected string, wantResets int) error {
			t.Helper()
			w1.BMC = &spec.BMC{URL: w1.BMC.URL, ExpectedUUID: expected}
			if _, exists := o.state["w1"]; exists {
				o.taint("w1")
			}
			before := w1.resets
			err := o.apply()
			if got := w1.resets - before; got != wantResets {
				t.Errorf("expecting %q, the machine was reset %d times, want %d", expected, got, wantResets)
			}
			return err
		}

		o.fails(replace("", 0), `set bmc.expected_uuid = "`+reported+`"`)
		o.fails(replace(own, 0), "and not that of bmc.expected_uuid")
		o.must(replace(reported, 1))
		o.isWhole()

		o.crash("w1")
		o.fails(replace(own, 0), "and not that of bmc.expected_uuid")
	})
}

func TestABMCThatHasBootedTheMachineIsKnownByItsOwnUUID(t *testing.T) {
	const own, reported, another = "00112233-4455-6677-8899-aabbccddee01", "00000000-0000-0000-0000-3cecef000002", "00000000-0000-0000-0000-3cecef000003"
	for _, dmi := range []string{own, ""} {
		simulate(t, 0, func(o *operator) {
			w1 := o.servers["w1"]
			w1.uuid, w1.bmcUUID = dmi, reported
			o.must(o.apply())
			// An update in place must not forget it.
			w1.SecretsVersion++
			o.must(o.apply())
			o.taint("w1")
			o.must(o.apply())
			o.isWhole()

			w1.bmcUUID = another
			o.taint("w1")
			resets := w1.resets
			if o.fails(o.apply(), "it is another machine's"); w1.resets != resets {
				o.t.Error("another machine's BMC was told to reset")
			}
		})
	}
}

func TestOnlyALiveNodeIsWarnedOfABootDeviceThatDoesNotLast(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.servers["w1"].bootWarning, o.servers["w2"].bootWarning = "once", "once"
		o.must(o.apply())
		if !slices.Equal(o.warnings, []string{"w1: once"}) {
			o.t.Errorf("the warnings are %q", o.warnings)
		}
	})
}

func TestBootingTogetherDoesNotProveSwappedBMCs(t *testing.T) {
	const first, second = "00112233-4455-6677-8899-aabbccddee01", "00112233-4455-6677-8899-aabbccddee02"
	simulate(t, 0, func(o *operator) {
		// Each machine comes up, by the other's order.
		w1, w2 := o.servers["w1"], o.servers["w2"]
		w1.uuid, w1.bmcUUID, w2.uuid, w2.bmcUUID = first, second, second, first
		o.must(o.apply())
		resets := o.resets()
		o.taint("w1")
		if o.fails(o.apply(), "it is another machine's"); o.resets() != resets {
			o.t.Error("a machine was reset")
		}
	})
}
