// Package status shows how far each machine's boot has come: as a page for a
// browser, and as text for a terminal. It only reads.
package status

import "time"

// Report is what a boot server knows at one moment. It holds no secret.
type Report struct {
	// At is the server's time, from which ages are counted.
	At time.Time `json:"at"`
	// Machines is sorted by name.
	Machines []Machine `json:"machines"`
}

// State sums up a machine's latest boot.
type State string

// The states.
const (
	// Waiting machines have not been heard from since their entry was published.
	Waiting State = "waiting"
	Booting State = "booting"
	// Stalled machines stopped part of the way, or met a problem.
	Stalled State = "stalled"
	// Booted machines have fetched all that the boot server has for them.
	Booted State = "booted"
)

// Machine is one boot entry, and its latest boot.
type Machine struct {
	Name      string `json:"name"`
	MAC       string `json:"mac"`
	OSVersion string `json:"os_version"`
	// Address is the one from which it fetched its Ignition config, if it has.
	Address string `json:"address,omitempty"`
	State   State  `json:"state"`
	// Advice says what to check on a stalled machine.
	Advice string `json:"advice,omitempty"`
	// Timeline is the latest boot, oldest first. The last event is its stage.
	Timeline []Event `json:"timeline,omitempty"`
}

// Event is the moment at which a machine reached a stage.
type Event struct {
	// Stage is DHCP, loader, script, kernel, initrd or Ignition, and after those
	// any step of an apply, in the provider's own words.
	Stage string    `json:"stage"`
	At    time.Time `json:"at"`
}
