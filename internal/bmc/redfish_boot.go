package bmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/stmcginnis/gofish/redfish"
)

// override is the part of a system's Boot that is written.
type override struct {
	Target  redfish.BootSourceOverrideTarget  `json:"BootSourceOverrideTarget"`
	Enabled redfish.BootSourceOverrideEnabled `json:"BootSourceOverrideEnabled,omitempty"`
	Mode    redfish.BootSourceOverrideMode    `json:"BootSourceOverrideMode,omitempty"`
}

// boot is a system's Boot as it is read. A list that is empty rules nothing out.
type boot struct {
	override
	bootOrder
	Targets   []redfish.BootSourceOverrideTarget  `json:"BootSourceOverrideTarget@Redfish.AllowableValues"`
	Durations []redfish.BootSourceOverrideEnabled `json:"BootSourceOverrideEnabled@Redfish.AllowableValues"`
	Modes     []redfish.BootSourceOverrideMode    `json:"BootSourceOverrideMode@Redfish.AllowableValues"`
}

func (b boot) hasOverride() bool { return b.override != override{} || len(b.Targets) > 0 }

var bootTargets = map[string]redfish.BootSourceOverrideTarget{
	devicePXE:  redfish.PxeBootSourceOverrideTarget,
	deviceDisk: redfish.HddBootSourceOverrideTarget,
}

// uefiDiskTarget is not in the specification. Supermicro's X10 has no boot mode,
// and lists this beside Hdd.
const uefiDiskTarget redfish.BootSourceOverrideTarget = "UefiHdd"

func (d *redfishDriver) BootDeviceSet(ctx context.Context, device string, persistent, efi bool) (bool, error) {
	want := override{Target: bootTargets[device], Enabled: redfish.OnceBootSourceOverrideEnabled, Mode: redfish.LegacyBootSourceOverrideMode}
	if want.Target == "" {
		return false, fmt.Errorf("unknown boot device %q", device)
	}
	if persistent {
		want.Enabled = redfish.ContinuousBootSourceOverrideEnabled
	}
	if efi {
		want.Mode = redfish.UEFIBootSourceOverrideMode
	}

	system, pending, err := d.readBoot(ctx)
	if err != nil {
		return false, err
	}
	if !system.Boot.hasOverride() && !pending.hasOverride() && len(system.Boot.references()) > 0 {
		err := d.requireInOrder(ctx, device, system.Boot, pending)
		return err == nil, err
	}
	if device == deviceDisk && efi && slices.Contains(slices.Concat(system.Boot.Targets, pending.Targets), uefiDiskTarget) {
		want.Target = uefiDiskTarget
	}
	if listed := slices.Concat(system.Boot.Durations, pending.Durations); persistent && len(listed) > 0 && !slices.Contains(listed, want.Enabled) {
		return false, refusal{errors.New("the BMC offers no lasting override")}
	}
	sent := want
	if !d.needsMode(system, pending, want.Mode) {
		sent.Mode = ""
	}

	var first error
	for _, place := range d.overridePlaces(system, pending) {
		if err = d.patchOverride(ctx, place, sent, system.Boot.override); err == nil {
			err = d.confirmOverride(ctx, place, want)
		}
		if !refused(err) {
			return err == nil, err
		}
		if first == nil {
			first = err
		}
	}
	return false, first
}

// overrideConfirmed always holds, since an override that does not read back is refused.
func (*redfishDriver) overrideConfirmed() bool { return true }

// readBoot returns the system, and the Boot of its settings resource if it has one.
func (d *redfishDriver) readBoot(ctx context.Context) (system computerSystem, pending boot, err error) {
	if system, _, err = get[computerSystem](ctx, d.service, d.system); err == nil {
		err = d.requireReset(system)
	}
	link := system.Settings.SettingsObject.To
	if err != nil || link == "" {
		return system, pending, err
	}
	settings, _, err := get[computerSystem](ctx, d.service, link)
	if refused(err) {
		return system, pending, nil
	}
	return system, settings.Boot, err
}

// needsMode holds wherever there is a mode, even a null one: AMI's firmware
// wants it in every request. Only iDRAC is spared one that is right already,
// for which it would queue a BIOS job and boot twice.
func (d *redfishDriver) needsMode(system computerSystem, pending boot, mode redfish.BootSourceOverrideMode) bool {
	if d.vendor == "Dell" || strings.HasPrefix(system.Manufacturer, "Dell") {
		return system.Boot.Mode != "" && cmp.Or(pending.Mode, system.Boot.Mode) != mode
	}
	return system.Boot.Mode != "" || len(system.Boot.Modes) > 0 || len(pending.Modes) > 0
}

// overridePlaces lists where the override may be written, the likelier first.
// Some firmware takes it only in the system's settings resource, and some keeps
// that for other properties.
func (d *redfishDriver) overridePlaces(system computerSystem, pending boot) []string {
	switch link := system.Settings.SettingsObject.To; {
	case link == "":
		return []string{d.system}
	case pending.Target != "":
		return []string{link, d.system}
	default:
		return []string{d.system, link}
	}
}

// patchOverride first sends every property, since some firmware resets those
// that are left out. Other firmware refuses one that is read-only or unchanged,
// so those that are right already are then dropped.
func (d *redfishDriver) patchOverride(ctx context.Context, place string, want, current override) error {
	err := d.patch(ctx, place, want)
	// A null mode is taken for UEFI.
	if refused(err) && want.Mode == cmp.Or(current.Mode, redfish.UEFIBootSourceOverrideMode) {
		want.Mode = ""
		err = d.patch(ctx, place, want)
	}
	if refused(err) && want.Enabled == current.Enabled {
		want.Enabled = ""
		err = d.patch(ctx, place, want)
	}
	return err
}

// patch reads the ETag a second time if it does not fit: the resource may have
// changed since, even by this request, if its first answer was lost.
func (d *redfishDriver) patch(ctx context.Context, place string, o override) error {
	for again := false; ; again = true {
		_, read, err := get[computerSystem](ctx, d.service, place)
		if err != nil {
			return err
		}
		a, err := write(ctx, d.service, http.MethodPatch, place, struct{ Boot override }{o}, read.tags())
		if again || !a.failedPrecondition() {
			return err
		}
	}
}

// confirmOverride looks more than once, since a BMC may answer before it acts.
func (d *redfishDriver) confirmOverride(ctx context.Context, place string, want override) error {
	for try := 0; ; try++ {
		read, _, err := get[computerSystem](ctx, d.service, place)
		if err == nil && read.Boot.Target == "" && place != d.system {
			// A settings resource may forget what has been applied.
			read, _, err = get[computerSystem](ctx, d.service, d.system)
		}
		switch got := read.Boot; {
		case err != nil:
			return err
		case got.Target == want.Target && got.Enabled == want.Enabled:
			if got.Mode != "" && got.Mode != want.Mode {
				d.bmc.warnOfBootMode(ctx)
			}
			return nil
		case try == resends:
			return refusal{fmt.Errorf("the BMC accepted the setting, but then reported %q", oneLine(fmt.Sprintf("%s, %s", got.Target, got.Enabled)))}
		}
		if err := pause(ctx, d.bmc.timing.backOff); err != nil {
			return fmt.Errorf("reading the boot device back: %w", err)
		}
	}
}
