package bmc

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab/redfish"
)

var logins = map[string]setup{
	"either way":                         {},
	"no session service":                 {quirks: redfish.Quirks{NoSessionService: true}},
	"sessions only":                      {quirks: redfish.Quirks{SessionsOnly: true}},
	"a session that has no Location":     {quirks: redfish.Quirks{SessionsOnly: true, NoSessionLocation: true}},
	"a user name that Basic cannot hold": {login: Credentials{"lab:admin", admin.Password}},
	"a login too long for IPMI":          {login: Credentials{"seventeen-letters", "twenty-one-bytes-long"}},
	"a root that is not public":          {before: answering("GET", "/v1/", always, http.StatusUnauthorized, "")},
}

func TestRedfishCheckReportsAndLeavesNothing(t *testing.T) {
	for name, s := range logins {
		t.Run(name, func(t *testing.T) {
			emulate(t, s, func(t *testing.T, e *emulator) {
				info, err := e.controller(t).Check(t.Context())
				must(t, err)
				if want := (Info{On: true, GUID: strings.ToLower(emulatorUUID)}); info != want || info.Contradicts(emulatorUUID) {
					t.Errorf("got %+v, want %+v", info, want)
				}
				if writes := e.matching(isWrite); len(writes) > 0 {
					t.Errorf("wrote %v", writes)
				}
				e.wantNoSessions(t)
			})
		})
	}
}

func TestAWrongRedfishPasswordIsTriedOnce(t *testing.T) {
	for name, s := range logins {
		t.Run(name, func(t *testing.T) {
			emulate(t, s, func(t *testing.T, e *emulator) {
				e.login.Password = "canary"
				err := e.controller(t).Netboot(t.Context())
				wantError(t, err, emulatorHost, "password is wrong", "bmc_credentials")
				if tries := e.matching(withPassword); !errors.Is(err, ErrLogin) || len(tries) != 1 {
					t.Errorf("got %v after %d tries, want ErrLogin after one", err, len(tries))
				}
			})
		})
	}
}

func TestAPasswordThatTheBMCRepeatsIsNotPrinted(t *testing.T) {
	echo := `{"error": {"@Message.ExtendedInfo": [{"Message": "The value ` + admin.Password + `\nis bad."}]}}`
	s := setup{quirks: redfish.Quirks{SessionsOnly: true}, before: answering("POST", "/Sessions", always, http.StatusBadRequest, echo)}
	emulate(t, s, func(t *testing.T, e *emulator) {
		_, err := e.controller(t).Check(t.Context())
		wantError(t, err, "login refused", "The value *** is bad")
	})
}

func TestASessionServiceThatIsOnlyListedIsDoneWithout(t *testing.T) {
	unchallenging, absent := answering("GET", "/Systems", 1, http.StatusUnauthorized, ""), answering("POST", "/Sessions", always, http.StatusNotFound, "")
	emulate(t, setup{before: func(w http.ResponseWriter, r *http.Request) bool { return unchallenging(w, r) || absent(w, r) }}, func(t *testing.T, e *emulator) {
		must(t, e.controller(t).PowerOff(t.Context()))
		e.want(t, "off")
	})
}

func TestAReadOnlyRedfishAccountChangesNothing(t *testing.T) {
	emulate(t, setup{quirks: redfish.Quirks{ReadOnlyAccount: true}}, func(t *testing.T, e *emulator) {
		wantError(t, e.controller(t).Netboot(t.Context()), "login refused", "lacks the privilege")
		e.want(t)
	})
}

func TestAPasswordThatMustBeChangedIsNotTakenForAMissingPrivilege(t *testing.T) {
	body := `{"error": {"@Message.ExtendedInfo": [{"MessageId": "Base.1.19.PasswordChangeRequired"}]}}`
	emulate(t, setup{quirks: redfish.Quirks{SessionsOnly: true}, before: answering("GET", "/Systems", always, http.StatusForbidden, body)}, func(t *testing.T, e *emulator) {
		wantError(t, e.controller(t).Netboot(t.Context()), "login refused", "password must be changed")
		e.want(t)
	})
}

func TestAKillWouldLeaveNoSessionWhereBasicIsOffered(t *testing.T) {
	emulate(t, setup{}, func(t *testing.T, e *emulator) {
		must(t, e.controller(t).inSession(t.Context(), func(session) error {
			e.wantNoSessions(t)
			return nil
		}))
	})
}

func TestTwoSessionsLastThroughPlansAndFailures(t *testing.T) {
	s := setup{quirks: redfish.Quirks{SessionsOnly: true, SessionLimit: 2, IgnoresOverride: true}}
	emulate(t, s, func(t *testing.T, e *emulator) {
		for range 50 {
			_, err := e.controller(t).Check(t.Context())
			must(t, err)
		}
		wantError(t, e.controller(t).Netboot(t.Context()), "cannot be made the boot device")
		e.wantNoSessions(t)
	})
}

func TestARunInterruptedAtAnyRequestLeavesNoSession(t *testing.T) {
	for at, interrupted := int32(1), true; interrupted; at++ {
		var requests atomic.Int32
		var cancel context.CancelFunc
		s := setup{quirks: redfish.Quirks{SessionsOnly: true, SessionLimit: 2, Delay: time.Second}, before: func(http.ResponseWriter, *http.Request) bool {
			if requests.Add(1) == at {
				cancel()
			}
			return false
		}}
		emulate(t, s, func(t *testing.T, e *emulator) {
			var ctx context.Context
			ctx, cancel = context.WithCancel(t.Context())
			defer cancel()
			err := e.controller(t).Netboot(ctx)
			if interrupted = ctx.Err() != nil; err != nil && (!errors.Is(err, context.Canceled) || errors.Is(err, ErrUnreachable)) {
				t.Errorf("at request %d: got %v, want only a cancellation", at, err)
			}
			e.wantNoSessions(t)
		})
	}
}

func TestTheSessionsOfKilledRunsAreNamedAndLeftToExpire(t *testing.T) {
	s := setup{quirks: redfish.Quirks{SessionsOnly: true, SessionLimit: 2, SessionTimeout: 50 * time.Second}}
	emulate(t, s, func(t *testing.T, e *emulator) {
		c := e.controller(t)
		for range 2 {
			must(t, newRedfishDriver(c).Open(t.Context()))
		}
		_, err := c.Check(t.Context())
		wantError(t, err, "all of its sessions are in use")
		if n := e.Sessions(); n != 2 {
			t.Errorf("%d sessions are open, want the two that are not this run's", n)
		}
		_, err = c.Check(t.Context())
		must(t, err)
	})
}

func TestASessionThatTheBMCForgetsIsReplaced(t *testing.T) {
	s := setup{quirks: redfish.Quirks{SessionsOnly: true}, before: answering("POST", ".Reset", 1, http.StatusUnauthorized, "")}
	emulate(t, s, func(t *testing.T, e *emulator) {
		must(t, e.controller(t).Netboot(t.Context()))
		e.want(t, "reset pxe")
		e.wantNoSessions(t)
	})
}

func TestALoginWhoseAnswerIsLostIsNotSentAgain(t *testing.T) {
	emulate(t, setup{quirks: redfish.Quirks{SessionsOnly: true, LosesEvery: 3}}, func(t *testing.T, e *emulator) {
		_, err := e.controller(t).Check(t.Context())
		if tries := e.matching(withPassword); !errors.Is(err, ErrUnreachable) || len(tries) != 1 {
			t.Errorf("got %v after %d logins, want ErrUnreachable after one", err, len(tries))
		}
	})
}
