package redfish

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
)

var (
	targets = []string{"None", "Pxe", "Hdd"}
	// devices are a Machine's names for the targets, in the same order.
	devices = []string{"default", "pxe", "disk"}
)

func firstMode(q Quirks) string {
	switch {
	case q.NullBootMode:
		return ""
	case q.StartsInLegacyMode:
		return "Legacy"
	}
	return "UEFI"
}

func (s *system) targets() []string {
	if s.quirks.UEFIDiskTarget {
		return append(slices.Clone(targets), "UefiHdd")
	}
	return targets
}

func (s *system) modes() []string {
	if s.quirks.NullBootMode {
		return []string{"UEFI"}
	}
	return []string{"UEFI", "Legacy"}
}

// device is where a target leads. A disk of the other mode is not found.
func (s *system) device(target string) string {
	if s.quirks.UEFIDiskTarget && (target == "Hdd" || target == "UefiHdd") {
		if (target == "UefiHdd") == (s.mode == "UEFI") {
			return "disk"
		}
		return "default"
	}
	return devices[max(slices.Index(targets, target), 0)]
}

func (s *system) override() override {
	o := override{Target: cmp.Or(s.quirks.DisabledTarget, "None"), Enabled: "Disabled", Mode: s.mode}
	// The Machine may have been given another device since, as by IPMI.
	target := s.target
	if device := s.Machine.BootDevice(); device != s.device(target) {
		target = targets[max(slices.Index(devices, device), 0)]
	}
	if cmp.Or(target, "None") != "None" && !s.spent {
		o.Target, o.Enabled = target, "Continuous"
		if s.once {
			o.Enabled = "Once"
		}
	}
	if s.quirks.NoBootMode {
		o.Mode = ""
	}
	return o
}

func (s *system) describeBoot(o override) bootResource {
	b := s.describeOrder()
	if s.quirks.NoOverride {
		return b
	}
	b.override, b.Targets = o, s.targets()
	if s.quirks.ListsOnlyOnce {
		b.Durations = []string{"Once", "Disabled"}
	}
	if s.quirks.NullBootMode {
		b.ShownMode, b.Modes = json.RawMessage("null"), s.modes()
	}
	if o.Mode != "" {
		b.ShownMode = json.RawMessage(strconv.Quote(o.Mode))
	}
	return b
}

func (*system) refuseOverride(w http.ResponseWriter, _ *http.Request) {
	fail(w, http.StatusBadRequest, "PropertyUnknown", "BootSourceOverrideTarget is unknown.")
}

func (s *system) patch(w http.ResponseWriter, r *http.Request) {
	if s.quirks.NoOverride {
		s.refuseOverride(w, r)
		return
	}
	if s.quirks.SettingsResource {
		fail(w, http.StatusBadRequest, "PropertyNotWritable", "Boot is read-only here.")
		return
	}
	if o, ok := s.accept(w, r, s.describe()); ok {
		s.apply(o)
	}
}

func describeSettings(s *system) computerSystem {
	body := computerSystem{resource: s.describe().resource, Boot: s.describeBoot(s.override())}
	body.Path, body.ID = s.path()+settingsSuffix, "Settings"
	if s.pending != nil {
		body.Boot = s.describeBoot(*s.pending)
	}
	return body
}

func getSettings(s *system, w http.ResponseWriter, _ *http.Request) { s.send(w, describeSettings(s)) }

func patchSettings(s *system, w http.ResponseWriter, r *http.Request) {
	if o, ok := s.accept(w, r, describeSettings(s)); ok {
		s.pending = &o
	}
}

// accept answers a PATCH, and returns the whole override if it is to be kept.
func (s *system) accept(w http.ResponseWriter, r *http.Request, current computerSystem) (override, bool) {
	if !s.matches(w, r, current, s.quirks.RequiresIfMatch) {
		return override{}, false
	}
	body, ok := decode[struct{ Boot override }](w, r)
	if !ok {
		return override{}, false
	}
	given, old := body.Boot, current.Boot
	o := override{Target: cmp.Or(given.Target, old.Target), Enabled: cmp.Or(given.Enabled, old.Enabled), Mode: cmp.Or(given.Mode, old.Mode)}
	switch {
	case s.selfTest && s.Machine.On():
		failFrom("iLO.2.15", w, http.StatusBadRequest, "UnableToModifyDuringSystemPOST", "The system is in its self-test.")
	case given.Mode == "" && s.quirks.RequiresBootMode:
		fail(w, http.StatusBadRequest, "PropertyMissing", "BootSourceOverrideMode is required.")
	case given.Mode != "" && s.quirks.NoBootMode:
		fail(w, http.StatusBadRequest, "PropertyUnknown", "BootSourceOverrideMode is unknown.")
	case given.Mode != "" && s.quirks.ReadOnlyBootMode:
		fail(w, http.StatusBadRequest, "PropertyNotWritable", "BootSourceOverrideMode is read-only.")
	case o.Mode != "" && !slices.Contains(s.modes(), o.Mode):
		fail(w, http.StatusBadRequest, "PropertyValueNotInList", "BootSourceOverrideMode cannot be "+o.Mode+".")
	case !slices.Contains(s.targets(), o.Target):
		fail(w, http.StatusBadRequest, "PropertyValueNotInList", "BootSourceOverrideTarget cannot be "+o.Target+".")
	case !slices.Contains([]string{"Disabled", "Once", "Continuous"}, o.Enabled), given.Enabled == "Continuous" && (s.quirks.RefusesContinuous || s.quirks.ListsOnlyOnce):
		fail(w, http.StatusBadRequest, "PropertyValueNotInList", "BootSourceOverrideEnabled cannot be "+o.Enabled+".")
	default:
		if o.Enabled == "Continuous" && s.quirks.DowngradesContinuous {
			o.Enabled = "Once"
		}
		s.job = s.job || given.Mode != "" && s.quirks.BootModeQueuesJob
		w.WriteHeader(http.StatusNoContent)
		return o, !s.quirks.IgnoresOverride
	}
	return override{}, false
}

func (s *system) apply(o override) {
	if o.Enabled == "Disabled" {
		o.Target = "None"
	}
	s.target, s.mode, s.once, s.spent = o.Target, cmp.Or(o.Mode, s.mode), o.Enabled == "Once", false
	s.Machine.SetBootDevice(s.device(o.Target))
	s.generation++
	if generation := s.generation; s.quirks.OverrideExpiry > 0 {
		s.after(s.quirks.OverrideExpiry, func() {
			if s.generation == generation {
				s.Machine.SetBootDevice("default")
			}
		})
	}
}

// beforeBoot settles the device that the machine is about to use. A Machine
// reads it in its own time, so a one-time override is taken from it only at the
// boot after, and a reboot that the BMC did not order still sees it.
func (s *system) beforeBoot() {
	switch {
	case s.pending != nil:
		s.apply(*s.pending)
		s.pending = nil
	case s.spent:
		s.apply(override{Enabled: "Disabled", Mode: s.mode})
	}
	s.spent = s.once
	s.generation++
}
