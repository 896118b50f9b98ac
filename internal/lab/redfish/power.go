package redfish

import (
	"net/http"
	"slices"
)

var allResetTypes = []string{"On", "ForceOn", "ForceOff", "GracefulShutdown", "ForceRestart", "GracefulRestart", "PowerCycle", "PushPowerButton"}

func (s *system) resetTypes() []string {
	if len(s.quirks.ResetTypes) > 0 {
		return s.quirks.ResetTypes
	}
	return allResetTypes
}

func getResetInfo(s *system, w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, actionInfo{
		resource:   resource{Path: s.path() + resetInfoSuffix, Type: "#ActionInfo.v1_1_2.ActionInfo", ID: "ResetActionInfo", Name: "Reset Action Info"},
		Parameters: []parameter{{Name: "ResetType", DataType: "String", Required: true, AllowableValues: s.resetTypes()}},
	})
}

func (s *system) powerState() string {
	switch {
	case s.transition != "":
		return s.transition
	case s.Machine.On():
		return "On"
	}
	return "Off"
}

func (s *system) reset(w http.ResponseWriter, r *http.Request) {
	if s.quirks.ResetNeedsIfMatch && !s.matches(w, r, s.describe(), true) {
		return
	}
	body, ok := decode[struct{ ResetType string }](w, r)
	if !ok {
		return
	}
	switch effect := s.effect(body.ResetType); {
	case !slices.Contains(s.resetTypes(), body.ResetType):
		fail(w, http.StatusBadRequest, "ActionParameterValueNotInList", "ResetType cannot be "+body.ResetType+".")
	case s.transition != "", effect == nil && s.quirks.RefusesNeedlessReset:
		fail(w, http.StatusConflict, "ResourceInUse", "The system is "+s.powerState()+".")
	default:
		if effect != nil {
			effect()
		}
		w.WriteHeader(http.StatusNoContent)
	}
}

// effect returns nil for a reset that does nothing in the present state.
func (s *system) effect(resetType string) func() {
	if !s.Machine.On() {
		if slices.Contains([]string{"On", "ForceOn", "PowerCycle", "PushPowerButton"}, resetType) {
			return s.switchOn
		}
		return nil
	}
	switch resetType {
	case "ForceOff", "GracefulShutdown", "PushPowerButton":
		return func() { s.switchOff(func() {}) }
	case "PowerCycle":
		return func() { s.switchOff(s.switchOn) }
	case "ForceRestart", "GracefulRestart":
		return s.restart
	}
	return nil
}

func (s *system) restart() {
	if s.quirks.PoweringOff > 0 || s.quirks.PoweringOn > 0 {
		s.switchOff(s.switchOn)
		return
	}
	s.beforeBoot()
	s.Machine.Reset()
	s.runJob()
}

// runJob spends a boot on the firmware's settings.
func (s *system) runJob() {
	if s.job {
		s.job = false
		s.restart()
	}
}

func (s *system) switchOn() {
	s.transition = "PoweringOn"
	s.after(s.quirks.PoweringOn, func() {
		s.transition = ""
		s.beforeBoot()
		s.Machine.SetPower(true)
		s.runJob()
	})
}

func (s *system) switchOff(then func()) {
	s.transition = "PoweringOff"
	s.after(s.quirks.PoweringOff, func() {
		s.transition, s.selfTest = "", false
		s.Machine.SetPower(false)
		then()
	})
}
