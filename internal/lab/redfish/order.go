package redfish

import (
	"net/http"
	"strconv"
)

// BootOption is one entry of the firmware's boot order.
type BootOption struct {
	Reference, DisplayName, UefiDevicePath, Alias string
	Disabled                                      bool
}

func (s *system) describeOrder() bootResource {
	var b bootResource
	for _, option := range s.quirks.BootOrder {
		b.BootOrder, b.BootOptions = append(b.BootOrder, option.Reference), link{s.path() + bootOptionsSuffix}
	}
	if s.quirks.AliasBootOrder != nil {
		b.AliasBootOrder, b.BootOrderPropertySelection = s.quirks.AliasBootOrder, "AliasBootOrder"
	}
	return b
}

func getPendingOrder(s *system, w http.ResponseWriter, _ *http.Request) {
	s.send(w, computerSystem{
		resource: resource{Path: s.path() + settingsSuffix, Type: systemType, ID: "Settings", Name: "System"},
		Boot:     bootResource{BootOrder: s.quirks.PendingBootOrder},
	})
}

func bootOptionPath(s *system, id string) string { return s.path() + bootOptionsSuffix + "/" + id }

// listBootOptions goes backwards, and an option's id is not its reference:
// firmware promises neither.
func listBootOptions(s *system, w http.ResponseWriter, _ *http.Request) {
	var members []link
	for i := len(s.quirks.BootOrder) - 1; i >= 0; i-- {
		members = append(members, link{bootOptionPath(s, strconv.Itoa(i))})
	}
	reply(w, http.StatusOK, newCollection(s.path()+bootOptionsSuffix, "BootOptionCollection", members))
}

func getBootOption(s *system, w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("option")
	i, err := strconv.Atoi(id)
	if err != nil || i < 0 || i >= len(s.quirks.BootOrder) {
		notFound(w, r)
		return
	}
	option := s.quirks.BootOrder[i]
	reply(w, http.StatusOK, bootOptionResource{
		resource:            resource{Path: bootOptionPath(s, id), Type: "#BootOption.v1_0_4.BootOption", ID: id, Name: "Boot Option"},
		BootOptionReference: option.Reference,
		BootOptionEnabled:   !option.Disabled,
		DisplayName:         option.DisplayName,
		UefiDevicePath:      option.UefiDevicePath,
		Alias:               option.Alias,
	})
}
