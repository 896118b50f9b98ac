//go:build linux

package chaos

import (
	"slices"
	"testing"
	"time"
)

func TestLosses(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	at := func(second int, member string, kind Kind) Event {
		return Event{At: start.Add(time.Duration(second) * time.Second), Member: member, Kind: kind}
	}
	for name, c := range map[string]struct {
		events []Event
		want   []Blame
	}{
		"one at a time": {
			events: []Event{at(0, "c1", Ordered), at(1, "c1", Exited), at(30, "c1", Answered), at(31, "c2", Exited), at(40, "c2", Answered), at(41, "c1", Ordered)},
		},
		"two resets at once":            {[]Event{at(0, "c1", Ordered), at(0, "c2", Ordered)}, []Blame{Apply}},
		"a restart before a return":     {[]Event{at(0, "c1", Ordered), at(10, "c2", Exited), at(30, "c1", Answered)}, []Blame{Apply}},
		"a return that is seen late":    {events: []Event{at(0, "c1", Ordered), at(29, "c2", Exited), at(30, "c1", Answered)}},
		"a reset long after a fault":    {[]Event{at(0, "c1", Struck), at(16, "c2", Ordered)}, []Blame{Apply}},
		"a reset just after a fault":    {[]Event{at(0, "c1", Struck), at(14, "c2", Ordered)}, []Blame{Faults}},
		"a fault during a reset":        {[]Event{at(0, "c1", Ordered), at(20, "c2", Struck), at(21, "c2", Exited)}, []Blame{Faults}},
		"a fault excuses no older stop": {[]Event{at(0, "c1", Ordered), at(8, "c1", Struck), at(10, "c2", Ordered)}, []Blame{Apply}},
		"a reset of one that is down":   {[]Event{at(0, "c1", Struck), at(0, "c2", Struck), at(60, "c2", Ordered)}, []Blame{Faults}},
		"a last answer after a fault": {
			[]Event{at(0, "c1", Ordered), at(20, "c2", Struck), at(21, "c2", Answered), at(22, "c2", Exited)}, []Blame{Faults},
		},
		"a reset of one that is slow": {[]Event{at(0, "c1", Struck), at(29, "c2", Silent), at(30, "c2", Ordered)}, []Blame{Stall, Apply}},
		"a busy host":                 {[]Event{at(0, "c1", Ordered), at(5, "c2", Silent), at(9, "c2", Answered)}, []Blame{Stall}},
		"a long silence":              {[]Event{at(0, "c1", Ordered), at(5, "c2", Silent), at(60, "c2", Answered)}, []Blame{Unexplained}},
		"commands that are told last": {[]Event{at(0, "c1", Struck), at(16, "c2", Exited), at(14, "c2", Ordered)}, []Blame{Faults}},
	} {
		t.Run(name, func(t *testing.T) {
			losses := (&History{events: c.events}).Losses(start.Add(time.Hour))
			var got []Blame
			for _, loss := range losses {
				got = append(got, loss.Blame)
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", losses, c.want)
			}
		})
	}
}
