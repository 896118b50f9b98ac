//go:build linux

package chaos

import (
	"slices"
	"sync"
	"time"
)

// Kind is what happened to a member of etcd.
type Kind string

// The kinds of event.
const (
	// Answered is its health check's success, which takes no quorum.
	Answered Kind = "answered"
	// Silent is a health check that failed, other than by a closed port.
	Silent Kind = "fell silent"
	// Exited is a closed port. The lab stops no process by itself, so unless it follows
	// a fault it is an apply's doing: a restart of etcd, or a reboot.
	Exited Kind = "had its etcd stopped"
	// Ordered is a reset or a power-off through the BMC.
	Ordered Kind = "got a power command"
	// Struck is a fault that cut its power or its link.
	Struck Kind = "was struck by a fault"
)

func (k Kind) isByApply() bool { return k == Exited || k == Ordered }

// Event is one thing that happened to one member.
type Event struct {
	At     time.Time
	Member string
	Kind   Kind
}

// History collects events from any goroutine, in any order.
type History struct {
	mu     sync.Mutex
	events []Event
}

// Add notes an event.
func (h *History) Add(e Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.events = append(h.events, e)
}

// Outage is a time in which a member did not run.
type Outage struct {
	// Event began it.
	Event
	Until time.Time
}

// dying is how long a member may still answer after a fault or a command. None is back as soon.
const dying = 5 * time.Second

// outages lists them by their start. Every member runs at first, and end closes the last ones.
func (h *History) outages(end time.Time) []Outage {
	h.mu.Lock()
	defer h.mu.Unlock()
	slices.SortStableFunc(h.events, func(a, b Event) int { return a.At.Compare(b.At) })

	var all []Outage
	current, hit := map[string]int{}, map[string]time.Time{}
	for _, e := range h.events {
		if e.Kind == Struck || e.Kind == Ordered {
			hit[e.Member] = e.At
		}
		i, isOut := current[e.Member]
		isBack := e.Kind == Answered && e.At.Sub(hit[e.Member]) > dying
		// A member that is only slow still has something to lose.
		isExplained := isOut && all[i].Kind == Silent && e.Kind != Silent && e.Kind != Answered
		if isOut && (isBack || isExplained) {
			all[i].Until, isOut = e.At, false
			delete(current, e.Member)
		}
		if !isOut && e.Kind != Answered {
			current[e.Member] = len(all)
			all = append(all, Outage{Event: e, Until: end})
		}
	}
	return all
}
