package bmc

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab/redfish"
)

// The times in these tests are on emulate's clock, and so exact.
func TestABusyBMCGetsBoundedBackOff(t *testing.T) {
	for name, tc := range map[string]struct {
		quirks  redfish.Quirks
		waited  time.Duration
		finding string
	}{
		"for a while":                  {redfish.Quirks{Busy: 3}, (1 + 2 + 4) * time.Second, ""},
		"and says for how long":        {redfish.Quirks{Busy: 1, RetryAfter: 9 * time.Second}, 9 * time.Second, ""},
		"for good":                     {redfish.Quirks{Busy: 1000}, 31 * time.Second, "503 Service Unavailable: The service is busy"},
		"for good, asking for an hour": {redfish.Quirks{Busy: 1000, RetryAfter: time.Hour}, 100 * time.Second, "too busy"},
	} {
		t.Run(name, func(t *testing.T) {
			emulate(t, setup{quirks: tc.quirks}, func(t *testing.T, e *emulator) {
				start := time.Now()
				if _, err := e.controller(t).Check(t.Context()); tc.finding != "" {
					wantError(t, err, tc.finding)
				} else {
					must(t, err)
				}
				if waited := time.Since(start); waited != tc.waited {
					t.Errorf("waited %s, want %s", waited, tc.waited)
				}
			})
		})
	}
}

func TestABusyBMCIsNotTakenToRefuseALastingOverride(t *testing.T) {
	emulate(t, setup{before: answering("PATCH", "/1", busyResends+1, http.StatusServiceUnavailable, "")}, func(t *testing.T, e *emulator) {
		wantError(t, e.controller(t).Netboot(t.Context()), "too busy for PATCH")
		e.want(t)
	})
}

func TestASlowBMCIsWaitedFor(t *testing.T) {
	emulate(t, setup{quirks: redfish.Quirks{Delay: 20 * time.Second, SessionsOnly: true}}, func(t *testing.T, e *emulator) {
		must(t, e.controller(t).Netboot(t.Context()))
		e.want(t, "reset pxe")
		e.wantNoSessions(t)
	})
}

func TestALossyRedfishBMCGetsALastingOverride(t *testing.T) {
	for every := 2; every < 14; every++ {
		emulate(t, setup{quirks: redfish.Quirks{LosesEvery: every, RequiresIfMatch: true}, off: true}, func(t *testing.T, e *emulator) {
			must(t, e.controller(t).Netboot(t.Context()))
			e.want(t, "on pxe")
			if _, boot := e.written(t); boot.Enabled != "Continuous" {
				t.Errorf("losing every answer in %d gave %+v", every, boot)
			}
		})
	}
}

func TestARedfishBMCThatDoesNotAnswerIsUnreachable(t *testing.T) {
	emulate(t, setup{quirks: redfish.Quirks{Delay: time.Hour}}, func(t *testing.T, e *emulator) {
		ctx, cancel := context.WithTimeout(t.Context(), 8*time.Second)
		defer cancel()
		start := time.Now()
		_, byDeadline := e.controller(t).Check(ctx)
		if waited := time.Since(start); waited != 8*time.Second {
			t.Errorf("a deadline of 8s ended the check after %s", waited)
		}
		dials := 0
		undialled := e.controller(t).Via(func(context.Context, string, string) (net.Conn, error) {
			dials++
			return nil, errors.New("the bastion has no route")
		}).PowerOff(t.Context())
		if wantError(t, undialled, "the bastion has no route"); dials != 1 {
			t.Errorf("dialled %d times", dials)
		}
		for _, err := range []error{byDeadline, undialled, e.controller(t).Netboot(t.Context())} {
			if wantError(t, err, emulatorHost, "HTTPS port"); !errors.Is(err, ErrUnreachable) {
				t.Errorf("got %v, want ErrUnreachable", err)
			}
		}
	})
}

func TestAnotherWebServerIsSentNoPassword(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusNotFound} {
		emulate(t, setup{before: answering("GET", "/", always, status, "<html>")}, func(t *testing.T, e *emulator) {
			_, err := e.controller(t).Check(t.Context())
			if wantError(t, err, "no Redfish service"); len(e.matching(withPassword)) > 0 {
				t.Error("the password was sent")
			}
		})
	}
}

func redirecting(method, path string, status int, to string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		matches := r.Method == method && r.URL.Path == path
		if matches {
			http.Redirect(w, r, to, status)
		}
		return matches
	}
}

func TestNothingFollowsALinkOrARedirectToAnotherHost(t *testing.T) {
	const sessions, system = "/redfish/v1/SessionService/Sessions", "/redfish/v1/Systems/1"
	member := func(link string) setup {
		return setup{before: answering("GET", "/Systems", always, http.StatusOK, `{"Members": [{"@odata.id": "`+link+`"}]}`)}
	}
	for name, s := range map[string]setup{
		"a redirected login":        {quirks: redfish.Quirks{SessionsOnly: true}, before: redirecting("POST", sessions, 307, "https://other.test"+sessions)},
		"a redirect to a subdomain": {before: redirecting("GET", system, 302, "https://sub.bmc.test"+system)},
		"a redirect to a port":      {before: redirecting("GET", system, 302, "https://bmc.test:8443"+system)},
		"a redirect to HTTP":        {before: redirecting("GET", system, 302, "http://bmc.test"+system)},
		"a redirect in a circle":    {before: redirecting("GET", system, 302, system)},
		"a write turned to a read":  {before: redirecting("POST", system+"/Actions/ComputerSystem.Reset", 302, system)},
		"an absolute link":          member("https://other.test" + system),
		"a link without a scheme":   member("//other.test" + system),
		"a link for the login": {before: answering("GET", "/v1/", always, http.StatusOK,
			`{"Systems": {"@odata.id": "/redfish/v1/Absent"}, "Links": {"Sessions": {"@odata.id": "https://other.test/s"}}}`)},
	} {
		t.Run(name, func(t *testing.T) {
			emulate(t, s, func(t *testing.T, e *emulator) {
				wantError(t, e.controller(t).Netboot(t.Context()), "not followed")
				if got := slices.Compact(e.dialled); !slices.Equal(got, []string{emulatorHost + ":443"}) {
					t.Errorf("dialled %v", got)
				}
				e.want(t)
			})
		})
	}
}

func TestARedirectWithinTheBMCIsFollowed(t *testing.T) {
	const system = "/redfish/v1/Systems/1"
	emulate(t, setup{before: redirecting("PATCH", system, 308, "https://"+strings.ToUpper(emulatorHost)+":443"+system+"/")}, func(t *testing.T, e *emulator) {
		must(t, e.controller(t).Netboot(t.Context()))
		e.want(t, "reset pxe")
	})
}
