package redfish

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stmcginnis/gofish"
	schema "github.com/stmcginnis/gofish/redfish"
)

// machine notes the device of each boot.
type machine struct {
	on     bool
	device string
	boots  []string
}

func (m *machine) On() bool                    { return m.on }
func (m *machine) Reset()                      { m.boots = append(m.boots, m.device) }
func (m *machine) BootDevice() string          { return m.device }
func (m *machine) SetBootDevice(device string) { m.device = device }

func (m *machine) SetPower(on bool) {
	if m.on = on; on {
		m.Reset()
	}
}

const uuid = "00112233-4455-6677-8899-aabbccddeeff"

func newServer(q Quirks) (*Server, *machine) {
	m := &machine{device: "default"}
	return New(Config{Username: "admin", Password: "secret", Systems: []System{{ID: "1", UUID: uuid, Machine: m}}, Quirks: q}), m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestGofishDrivesTheService(t *testing.T) {
	s, m := newServer(Quirks{RequiresIfMatch: true})
	server := httptest.NewTLSServer(s)
	defer server.Close()
	config := gofish.ClientConfig{Endpoint: server.URL, Username: "admin", Password: "wrong", HTTPClient: server.Client()}
	if _, err := gofish.Connect(config); err == nil {
		t.Fatal("a wrong password logged in")
	}
	config.Password = "secret"
	client, err := gofish.Connect(config)
	must(t, err)
	if sessions, err := client.Service.Sessions(); err != nil || len(sessions) != 1 || sessions[0].UserName != "admin" {
		t.Errorf("the sessions are %v, %v", sessions, err)
	}
	read := func() *schema.ComputerSystem {
		systems, err := client.Service.Systems()
		must(t, err)
		return systems[0]
	}

	must(t, read().SetBoot(schema.Boot{BootSourceOverrideTarget: "Pxe", BootSourceOverrideEnabled: "Once", BootSourceOverrideMode: "Legacy"}))
	if got := read(); got.UUID != uuid || got.PowerState != "Off" || got.Boot.BootSourceOverrideTarget != "Pxe" || got.Boot.BootSourceOverrideMode != "Legacy" {
		t.Errorf("before the boot, the system is %+v", got)
	}
	must(t, read().Reset(schema.OnResetType))
	if got := read(); got.PowerState != "On" || got.Boot.BootSourceOverrideEnabled != "Disabled" {
		t.Errorf("after the boot, the system is %+v", got)
	}
	must(t, read().Reset(schema.ForceRestartResetType))
	client.Logout()
	if n := s.Sessions(); n != 0 || !slices.Equal(m.boots, []string{"pxe", "default"}) {
		t.Errorf("%d sessions after the boots %v", n, m.boots)
	}
}

func send(s *Server, method, path, body, ifMatch string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, path, strings.NewReader(body))
	r.SetBasicAuth("admin", "secret")
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("If-Match", ifMatch)
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w
}

const (
	systemPath = systemsPath + "/1"
	lastingPXE = `{"Boot": {"BootSourceOverrideTarget": "Pxe", "BootSourceOverrideEnabled": "Continuous", "BootSourceOverrideMode": "UEFI"}}`
)

// A quirk that did nothing would let a client's tests pass in vain.
func TestEachQuirkTripsAPlainClient(t *testing.T) {
	type call struct {
		method, path, body string
		withETag           bool
	}
	patch, careless := call{"PATCH", systemPath, lastingPXE, true}, call{"PATCH", systemPath, lastingPXE, false}
	override := func(properties string) call { return call{"PATCH", systemPath, `{"Boot": {` + properties + `}}`, true} }
	restart := call{"POST", systemPath + resetSuffix, `{"ResetType": "ForceRestart"}`, false}
	for _, tc := range []struct {
		quirks Quirks
		call
		status int
	}{
		{Quirks{SessionsOnly: true}, patch, 401},
		{Quirks{NoSessionService: true}, call{"POST", sessionsPath, `{"UserName": "admin", "Password": "secret"}`, false}, 404},
		{Quirks{ReadOnlyAccount: true}, patch, 403},
		{Quirks{RequiresIfMatch: true}, careless, 428},
		{Quirks{RejectsIfMatch: true}, patch, 412},
		{Quirks{GzipETag: true}, patch, 412},
		{Quirks{WeakETag: true}, patch, 412},
		{Quirks{SettingsResource: true}, patch, 400},
		{Quirks{RefusesContinuous: true}, patch, 400},
		{Quirks{ListsOnlyOnce: true}, patch, 400},
		{Quirks{NoOverride: true}, patch, 400},
		{Quirks{ETagInBody: true, RequiresIfMatch: true}, patch, 428},
		{Quirks{RequiresBootMode: true}, override(`"BootSourceOverrideTarget": "Pxe"`), 400},
		{Quirks{NullBootMode: true}, override(`"BootSourceOverrideMode": "Legacy"`), 400},
		{Quirks{NoBootOptions: true}, call{"GET", systemPath + bootOptionsSuffix, "", false}, 404},
		{Quirks{NoBootMode: true}, patch, 400},
		{Quirks{ReadOnlyBootMode: true}, patch, 400},
		{Quirks{ResetTypes: []string{"On"}}, restart, 400},
		{Quirks{RefusesNeedlessReset: true}, restart, 409},
		{Quirks{ResetNeedsIfMatch: true}, restart, 428},
	} {
		status := func(q Quirks) int {
			s, _ := newServer(q)
			var tag string
			if tc.withETag {
				tag = send(s, "GET", systemPath, "", "").Header().Get("ETag")
			}
			return send(s, tc.method, tc.path, tc.body, tag).Code
		}
		if plain, quirky := status(Quirks{}), status(tc.quirks); plain >= http.StatusMultipleChoices || quirky != tc.status {
			t.Errorf("got %d without and %d with %+v, want success and %d", plain, quirky, tc.quirks, tc.status)
		}
	}
}

func TestEachQuirkShowsInTheSystem(t *testing.T) {
	for shown, quirks := range map[string]Quirks{
		`"BootSourceOverrideMode":null`:                                           {NullBootMode: true},
		`"BootSourceOverrideMode":"Legacy"`:                                       {StartsInLegacyMode: true},
		`"BootSourceOverrideTarget":"Pxe","BootSourceOverrideEnabled":"Disabled"`: {DisabledTarget: "Pxe"},
		`AllowableValues":["None","Pxe"]`:                                         {SystemTargets: []string{"None", "Pxe"}},
		`"Boot":{"BootOrder":["A"]`:                                               {NoOverride: true, BootOrder: []BootOption{{Reference: "A"}}},
	} {
		s, _ := newServer(quirks)
		if body := send(s, "GET", systemPath, "", "").Body.String(); !strings.Contains(body, shown) {
			t.Errorf("got %s, want %s in it", body, shown)
		}
	}
}

func TestSomeQuirksSpoilAPlainClientsBoot(t *testing.T) {
	for boots, quirks := range map[string]Quirks{"disk": {}, "disk disk": {BootModeQueuesJob: true}, "default": {UEFIDiskTarget: true}} {
		s, m := newServer(quirks)
		send(s, "PATCH", systemPath, strings.Replace(lastingPXE, "Pxe", "Hdd", 1), "")
		send(s, "POST", systemPath+resetSuffix, `{"ResetType": "On"}`, "")
		if !slices.Equal(m.boots, strings.Fields(boots)) {
			t.Errorf("the boots were %v with %+v, want %s", m.boots, quirks, boots)
		}
	}
}

func TestAnOverrideExpiresWhileTheMachinePowersOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, m := newServer(Quirks{OverrideExpiry: time.Minute, PoweringOn: 90 * time.Second})
		send(s, "PATCH", systemPath, lastingPXE, "")
		send(s, "POST", systemPath+resetSuffix, `{"ResetType": "On"}`, "")
		for _, state := range []string{"PoweringOn", "On"} {
			time.Sleep(80 * time.Second)
			if body := send(s, "GET", systemPath, "", "").Body.String(); !strings.Contains(body, `"PowerState":"`+state+`"`) {
				t.Errorf("got %s, want %s", body, state)
			}
		}
		if !slices.Equal(m.boots, []string{"default"}) {
			t.Errorf("the boots were %v", m.boots)
		}
	})
}
