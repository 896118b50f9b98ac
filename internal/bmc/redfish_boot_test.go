package bmc

import (
	"bytes"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab/redfish"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestTheOverrideLandsWhateverTheFirmwareWants(t *testing.T) {
	for name, quirks := range map[string]redfish.Quirks{
		"428 without If-Match":            {RequiresIfMatch: true},
		"412 with If-Match":               {RejectsIfMatch: true},
		"a -gzip ETag":                    {RequiresIfMatch: true, GzipETag: true},
		"a weak ETag":                     {RequiresIfMatch: true, WeakETag: true},
		"a settings resource":             {SettingsResource: true},
		"settings with a -gzip ETag":      {SettingsResource: true, RequiresIfMatch: true, GzipETag: true, WeakETag: true},
		"If-Match on the reset as well":   {RequiresIfMatch: true, ResetNeedsIfMatch: true},
		"no boot mode":                    {NoBootMode: true},
		"a boot mode that cannot be set":  {ReadOnlyBootMode: true},
		"an ETag in the body alone":       {RequiresIfMatch: true, ETagInBody: true},
		"a mode in every request":         {RequiresBootMode: true, StartsInLegacyMode: true},
		"a null mode that must be named":  {RequiresBootMode: true, NullBootMode: true, SettingsResource: true},
		"a disk target for UEFI":          {UEFIDiskTarget: true, NoBootMode: true},
		"a null mode that cannot be set":  {NullBootMode: true, ReadOnlyBootMode: true},
		"settings with only a boot order": {PendingBootOrder: []string{}},
		"a disk in the settings alone":    {SettingsResource: true, SystemTargets: []string{"None", "Pxe"}},
	} {
		t.Run(name, func(t *testing.T) {
			emulate(t, setup{quirks: quirks}, func(t *testing.T, e *emulator) {
				c := e.controller(t)
				log := logOf(c)
				must(t, c.Netboot(t.Context()))
				wantBootWarning(t, c, "")
				must(t, c.BootFromDisk(t.Context()))
				e.want(t, "reset pxe", "reset disk")
				wantWarning(t, log, "")
			})
		})
		t.Run(name+", and it does not stick", func(t *testing.T) {
			quirks.IgnoresOverride = true
			emulate(t, setup{quirks: quirks}, func(t *testing.T, e *emulator) {
				wantError(t, e.controller(t).Netboot(t.Context()), "PXE cannot be made the boot device", `then reported "None, Disabled"`)
				e.want(t)
			})
		})
	}
}

func TestASettingsResourceForOtherThingsIsPassedOver(t *testing.T) {
	const system = `{"PowerState": "Off", "@Redfish.Settings": {"SettingsObject": {"@odata.id": "/redfish/v1/Systems/1/Pending"}},
		"Actions": {"#ComputerSystem.Reset": {"target": "/redfish/v1/Systems/1/Actions/ComputerSystem.Reset"}}}`
	described, pending := answering("GET", "/1", 1, http.StatusOK, system), answering("GET", "/Pending", always, http.StatusOK, `{"Boot": {"BootOrder": []}}`)
	emulate(t, setup{before: func(w http.ResponseWriter, r *http.Request) bool { return described(w, r) || pending(w, r) }}, func(t *testing.T, e *emulator) {
		must(t, e.controller(t).Netboot(t.Context()))
		if writes := e.matching(isWrite); len(writes) != 2 || writes[0].path != "/redfish/v1/Systems/1" {
			t.Errorf("wrote %v, want the system's override and a reset", writes)
		}
	})
}

func TestBootModeSetsTheModeOfALastingOverride(t *testing.T) {
	for mode, want := range map[string]override{"uefi": {"Pxe", "Continuous", "UEFI"}, "legacy": {"Pxe", "Continuous", "Legacy"}} {
		emulate(t, setup{}, func(t *testing.T, e *emulator) {
			must(t, e.controller(t, func(b *spec.BMC) { b.BootMode = mode }).Netboot(t.Context()))
			if _, got := e.written(t); got != want {
				t.Errorf("%s wrote %+v, want %+v", mode, got, want)
			}
		})
	}
}

func TestABootModeThatTheFirmwareLacksIsNamed(t *testing.T) {
	emulate(t, setup{quirks: redfish.Quirks{ReadOnlyBootMode: true}}, func(t *testing.T, e *emulator) {
		err := e.controller(t, func(b *spec.BMC) { b.BootMode = "legacy" }).Netboot(t.Context())
		wantError(t, err, "BootSourceOverrideMode is read-only", "check boot_mode")
		e.want(t)
	})
}

func TestAnOverrideForOneBootIsUsedWithAWarning(t *testing.T) {
	for _, quirks := range []redfish.Quirks{{RefusesContinuous: true}, {DowngradesContinuous: true}, {RefusesContinuous: true, SettingsResource: true}} {
		emulate(t, setup{quirks: quirks}, func(t *testing.T, e *emulator) {
			c := e.controller(t)
			log := logOf(c)
			must(t, c.Netboot(t.Context()))
			must(t, c.Netboot(t.Context()))
			e.want(t, "reset pxe", "reset pxe")
			wantWarning(t, log, "next boot only")
			wantBootWarning(t, c, "for one boot only")
			must(t, c.BootFromDisk(t.Context()))
			wantBootWarning(t, c, "")
		})
	}
}

func TestALastingOverrideThatIsNotListedIsNotSent(t *testing.T) {
	emulate(t, setup{quirks: redfish.Quirks{ListsOnlyOnce: true, PendingBootOrder: []string{}}}, func(t *testing.T, e *emulator) {
		c := e.controller(t)
		must(t, c.Netboot(t.Context()))
		e.want(t, "reset pxe")
		if writes := e.matching(isWrite); len(writes) != 2 {
			t.Errorf("wrote %v, want one override and a reset", writes)
		}
		wantBootWarning(t, c, "for one boot only")
	})
}

func TestDellIsToldTheBootModeOnlyToChangeIt(t *testing.T) {
	for name, tc := range map[string]struct {
		quirks redfish.Quirks
		events []string
	}{
		"by its manufacturer": {redfish.Quirks{Manufacturer: "Dell Inc."}, []string{"reset pxe"}},
		"under another brand": {redfish.Quirks{Manufacturer: "Example", Vendor: "Dell"}, []string{"reset pxe"}},
		"in the other mode":   {redfish.Quirks{Manufacturer: "Dell Inc.", StartsInLegacyMode: true}, []string{"reset pxe", "reset pxe"}},
	} {
		t.Run(name, func(t *testing.T) {
			tc.quirks.BootModeQueuesJob, tc.quirks.PendingBootOrder = true, []string{}
			emulate(t, setup{quirks: tc.quirks}, func(t *testing.T, e *emulator) {
				c := e.controller(t)
				log := logOf(c)
				must(t, c.Netboot(t.Context()))
				e.want(t, tc.events...)
				wantWarning(t, log, "")
			})
		})
	}
}

func TestALegacyDiskIsNotNamedByTheUEFITarget(t *testing.T) {
	emulate(t, setup{quirks: redfish.Quirks{UEFIDiskTarget: true, NoBootMode: true, StartsInLegacyMode: true}}, func(t *testing.T, e *emulator) {
		must(t, e.controller(t, func(b *spec.BMC) { b.BootMode = "legacy" }).BootFromDisk(t.Context()))
		e.want(t, "reset disk")
	})
}

func TestLegacyModeIsRefusedWhereOnlyUEFIIsListed(t *testing.T) {
	emulate(t, setup{quirks: redfish.Quirks{NullBootMode: true, SettingsResource: true}}, func(t *testing.T, e *emulator) {
		wantError(t, e.controller(t, func(b *spec.BMC) { b.BootMode = "legacy" }).Netboot(t.Context()), "cannot be Legacy", "check boot_mode")
		e.want(t)
	})
}

func TestATargetThatIsDisabledIsNotTakenForAnOverride(t *testing.T) {
	emulate(t, setup{quirks: redfish.Quirks{DisabledTarget: "Pxe"}}, func(t *testing.T, e *emulator) {
		must(t, e.controller(t).Netboot(t.Context()))
		e.want(t, "reset pxe")
	})
	emulate(t, setup{quirks: redfish.Quirks{DisabledTarget: "Pxe", IgnoresOverride: true}}, func(t *testing.T, e *emulator) {
		wantError(t, e.controller(t).Netboot(t.Context()), `then reported "Pxe, Disabled"`)
		e.want(t)
	})
}

func TestAMachineThatOutlastsTheOverrideNetbootsNowAndLater(t *testing.T) {
	for name, types := range map[string][]string{"by a restart": nil, "by off and on": {"On", "ForceOff"}} {
		t.Run(name, func(t *testing.T) {
			quirks := redfish.Quirks{ResetTypes: types, OverrideExpiry: time.Minute, PoweringOff: 90 * time.Second, PoweringOn: 70 * time.Second}
			emulate(t, setup{quirks: quirks}, func(t *testing.T, e *emulator) {
				must(t, e.controller(t).Netboot(t.Context()))
				time.Sleep(time.Hour)
				e.Reset()
				e.want(t, "off", "on pxe", "reset pxe")
			})
		})
	}
}

func message(id string) string {
	return `{"error": {"@Message.ExtendedInfo": [{"MessageId": "` + id + `"}]}}`
}

func TestAnOverrideThatComesTooSoonStillLasts(t *testing.T) {
	for id, status := range map[string]int{"IDRAC.2.8.SYS518": http.StatusInternalServerError, "iLO.2.15.InvalidOperationForSystemState": http.StatusBadRequest} {
		emulate(t, setup{before: answering("PATCH", "/1", 2, status, message(id))}, func(t *testing.T, e *emulator) {
			must(t, e.controller(t).Netboot(t.Context()))
			if _, got := e.written(t); got != (override{"Pxe", "Continuous", "UEFI"}) {
				t.Errorf("after %s the override is %+v", id, got)
			}
		})
	}
}

func TestAMachineInItsSelfTestIsSwitchedOffToSetTheOverride(t *testing.T) {
	emulate(t, setup{quirks: redfish.Quirks{InSelfTest: true}}, func(t *testing.T, e *emulator) {
		justOff := answering("PATCH", "/1", 5, http.StatusBadRequest, message("iLO.2.15.UnableToModifyDuringSystemPOST"))
		e.before = func(w http.ResponseWriter, r *http.Request) bool { return !e.On() && justOff(w, r) }
		c := e.controller(t)
		log := logOf(c)
		must(t, c.Netboot(t.Context()))
		e.want(t, "off", "on pxe")
		wantWarning(t, log, "")
	})
}

func TestALastingOverrideIsKeptWhereItMayNotBeRepeated(t *testing.T) {
	emulate(t, setup{}, func(t *testing.T, e *emulator) {
		c := e.controller(t)
		log := logOf(c)
		must(t, c.Netboot(t.Context()))
		refuse := answering("PATCH", "/1", always, http.StatusBadRequest, "")
		e.before = func(w http.ResponseWriter, r *http.Request) bool {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			return bytes.Contains(body, []byte("Continuous")) && refuse(w, r)
		}
		must(t, c.BootFromDisk(t.Context()))
		e.want(t, "reset pxe", "reset disk")
		wantWarning(t, log, "")
	})
}
