package bmc

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab/redfish"
)

func TestARestartMakesDoWithTheResetTypesThereAre(t *testing.T) {
	const offAndOn = "off,on pxe"
	for offered, want := range map[string]struct{ resets, events string }{
		"On ForceOff GracefulRestart ForceRestart PowerCycle": {"ForceRestart", "reset pxe"},
		"On ForceOff PowerCycle":                              {"PowerCycle", offAndOn},
		"On ForceOff GracefulRestart PushPowerButton":         {"ForceOff On", offAndOn},
		"ForceOn GracefulShutdown":                            {"GracefulShutdown ForceOn", offAndOn},
		"ForceOff PushPowerButton":                            {"ForceOff PushPowerButton", offAndOn},
		"PushPowerButton":                                     {"PushPowerButton PushPowerButton", offAndOn},
	} {
		for _, inActionInfo := range []bool{false, true} {
			quirks := redfish.Quirks{ResetTypes: strings.Fields(offered), ResetTypesInActionInfo: inActionInfo}
			emulate(t, setup{quirks: quirks}, func(t *testing.T, e *emulator) {
				must(t, e.controller(t).Netboot(t.Context()))
				e.want(t, strings.Split(want.events, ",")...)
				if got, _ := e.written(t); !slices.Equal(got, strings.Fields(want.resets)) {
					t.Errorf("of %s, used %v, want %s", offered, got, want.resets)
				}
			})
		}
	}
}

func TestResetTypesThatAreNotListedAreTried(t *testing.T) {
	emulate(t, setup{quirks: redfish.Quirks{ResetTypes: []string{"ForceOn", "ForceOff"}, ResetTypesUnlisted: true}}, func(t *testing.T, e *emulator) {
		must(t, e.controller(t).Netboot(t.Context()))
		e.want(t, "off", "on pxe")
	})
}

func TestAMachineThatCouldNotBeStartedAgainIsLeftOn(t *testing.T) {
	emulate(t, setup{quirks: redfish.Quirks{ResetTypes: []string{"ForceOff", "Nmi"}}}, func(t *testing.T, e *emulator) {
		wantError(t, e.controller(t).Netboot(t.Context()), "[ForceOff Nmi]", "switches the machine on")
		e.want(t)
	})
}

func TestRedfishGoesByTheRealPowerState(t *testing.T) {
	for _, strict := range []bool{false, true} {
		emulate(t, setup{off: true, quirks: redfish.Quirks{RefusesNeedlessReset: strict, PoweringOn: 40 * time.Second, PoweringOff: 40 * time.Second}}, func(t *testing.T, e *emulator) {
			c := e.controller(t)
			must(t, c.PowerOff(t.Context()))
			if info, err := c.Check(t.Context()); err != nil || info.On || len(e.matching(isWrite)) > 0 {
				t.Errorf("got %+v, %v and writes %v from a machine that is off", info, err, e.matching(isWrite))
			}
			must(t, c.Netboot(t.Context()))
			e.want(t, "on pxe")
			must(t, c.PowerOff(t.Context()))
			e.want(t, "on pxe", "off")
		})
	}
}

func TestAMachineFoundOnItsWayStillNetboots(t *testing.T) {
	for command, events := range map[string][]string{powerOn: {"on pxe", "off", "on pxe"}, powerOff: {"off", "on pxe"}} {
		s := setup{off: command == powerOn, quirks: redfish.Quirks{PoweringOn: 20 * time.Second, PoweringOff: 20 * time.Second}}
		emulate(t, s, func(t *testing.T, e *emulator) {
			c := e.controller(t)
			must(t, c.inSession(t.Context(), func(s session) error { return s.power(t.Context(), command) }))
			if info, err := c.Check(t.Context()); err != nil || !info.On {
				t.Errorf("got %+v, %v; want a machine that is not yet known to be off", info, err)
			}
			must(t, c.Netboot(t.Context()))
			e.want(t, events...)
		})
	}
}

func TestThePowerButtonIsNotPressedWhileThePowerChanges(t *testing.T) {
	emulate(t, setup{quirks: redfish.Quirks{ResetTypes: []string{"PushPowerButton"}, PoweringOff: 90 * time.Second}}, func(t *testing.T, e *emulator) {
		must(t, e.controller(t).PowerOff(t.Context()))
		if presses, _ := e.written(t); len(presses) != 1 {
			t.Errorf("pressed %d times", len(presses))
		}
	})
}

func TestAMachineThatNeverFinishesPoweringOnIsAnError(t *testing.T) {
	emulate(t, setup{off: true, quirks: redfish.Quirks{PoweringOn: 30 * time.Minute}}, func(t *testing.T, e *emulator) {
		wantError(t, e.controller(t).Netboot(t.Context()), "did not switch on within 3m0s", "still changing")
	})
}

func TestAResetWithNoAnswerIsFollowedByStepsThatCanBeReadBack(t *testing.T) {
	emulate(t, setup{quirks: redfish.Quirks{LosesResetAnswers: true, SessionsOnly: true}}, func(t *testing.T, e *emulator) {
		must(t, e.controller(t).Netboot(t.Context()))
		e.want(t, "reset pxe", "off", "on pxe")
		e.wantNoSessions(t)
	})
}

func TestABMCThatGoesQuietOnceTheMachineIsOffIsWaitedFor(t *testing.T) {
	var e *emulator
	outage := answering("GET", "/v1/", 2*busyResends, http.StatusServiceUnavailable, "")
	s := setup{quirks: redfish.Quirks{ResetTypes: []string{"On", "ForceOff"}}, before: func(w http.ResponseWriter, r *http.Request) bool {
		return !e.On() && outage(w, r)
	}}
	emulate(t, s, func(t *testing.T, started *emulator) {
		e = started
		must(t, e.controller(t).Netboot(t.Context()))
		e.want(t, "off", "on pxe")
	})
}

func TestARefusedRedfishResetIsAnErrorInTheBMCsWords(t *testing.T) {
	const locked = `{"error": {"code": "Base.1.0.GeneralError", "message": "Lockdown mode is on."}}`
	emulate(t, setup{before: answering("POST", ".Reset", always, http.StatusConflict, locked)}, func(t *testing.T, e *emulator) {
		wantError(t, e.controller(t).Netboot(t.Context()), "409 Conflict: Lockdown mode is on", "by other means")
		e.want(t)
	})
}
