package redfish

import (
	"cmp"
	"net/http"
	"slices"
)

var (
	targets = []string{"None", "Pxe", "Hdd"}
	// devices are a Machine's names for the targets, in the same order.
	devices = []string{"default", "pxe", "disk"}
)

func (s *system) override() override {
	o := override{Target: "None", Enabled: "Disabled", Mode: s.mode}
	if i := slices.Index(devices, s.Machine.BootDevice()); i > 0 && !s.spent {
		o.Target, o.Enabled = targets[i], "Continuous"
		if s.once {
			o.Enabled = "Once"
		}
	}
	if s.quirks.NoBootMode {
		o.Mode = ""
	}
	return o
}

func (s *system) patch(w http.ResponseWriter, r *http.Request) {
	if s.quirks.SettingsResource {
		fail(w, http.StatusBadRequest, "PropertyNotWritable", "Boot is read-only here.")
		return
	}
	if o, ok := s.accept(w, r, s.describe()); ok {
		s.apply(o)
	}
}

func (s *system) describeSettings() computerSystem {
	body := computerSystem{resource: s.describe().resource, Boot: bootResource{override: s.override(), Targets: targets}}
	body.Path, body.ID = s.path()+settingsSuffix, "Settings"
	if s.pending != nil {
		body.Boot.override = *s.pending
	}
	return body
}

func (s *system) getSettings(w http.ResponseWriter, _ *http.Request) { s.send(w, s.describeSettings()) }

func (s *system) patchSettings(w http.ResponseWriter, r *http.Request) {
	if o, ok := s.accept(w, r, s.describeSettings()); ok {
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
	case given.Mode != "" && s.quirks.NoBootMode:
		fail(w, http.StatusBadRequest, "PropertyUnknown", "BootSourceOverrideMode is unknown.")
	case given.Mode != "" && s.quirks.ReadOnlyBootMode:
		fail(w, http.StatusBadRequest, "PropertyNotWritable", "BootSourceOverrideMode is read-only.")
	case !slices.Contains([]string{"", "UEFI", "Legacy"}, o.Mode):
		fail(w, http.StatusBadRequest, "PropertyValueNotInList", "BootSourceOverrideMode cannot be "+o.Mode+".")
	case !slices.Contains(targets, o.Target):
		fail(w, http.StatusBadRequest, "PropertyValueNotInList", "BootSourceOverrideTarget cannot be "+o.Target+".")
	case !slices.Contains([]string{"Disabled", "Once", "Continuous"}, o.Enabled), given.Enabled == "Continuous" && s.quirks.RefusesContinuous:
		fail(w, http.StatusBadRequest, "PropertyValueNotInList", "BootSourceOverrideEnabled cannot be "+o.Enabled+".")
	default:
		if o.Enabled == "Continuous" && s.quirks.DowngradesContinuous {
			o.Enabled = "Once"
		}
		w.WriteHeader(http.StatusNoContent)
		return o, !s.quirks.IgnoresOverride
	}
	return override{}, false
}

func (s *system) apply(o override) {
	if o.Enabled == "Disabled" {
		o.Target = "None"
	}
	s.Machine.SetBootDevice(devices[slices.Index(targets, o.Target)])
	s.mode, s.once, s.spent = o.Mode, o.Enabled == "Once", false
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
