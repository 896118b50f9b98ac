//go:build linux

package chaos

import (
	"fmt"
	"time"
)

// allowance is how long before it stops a member an apply may have had its last look at the others.
const allowance = 15 * time.Second

// Blame says why the quorum went.
type Blame string

// Who is to blame.
const (
	// Faults struck a member while another was down, or just before an apply stopped another.
	Faults Blame = "faults"
	// Apply stopped a running member while another was down.
	Apply Blame = "an apply"
	// Stall is a short silence, as of a busy host.
	Stall Blame = "a stall"
	// Unexplained is a long one.
	Unexplained Blame = "nothing known"
)

// Loss is a time in which two of three members were down.
type Loss struct {
	First, Second Outage
	Blame         Blame
}

// Length is how long both were.
func (l Loss) Length() time.Duration {
	return min(l.First.Until.Sub(l.Second.At), l.Second.Until.Sub(l.Second.At))
}

func (l Loss) String() string {
	return fmt.Sprintf("no quorum for %s, because of %s: %s %s at %s, and then %s %s at %s", l.Length().Round(time.Second), l.Blame,
		l.First.Member, l.First.Kind, l.First.At.Format(time.TimeOnly), l.Second.Member, l.Second.Kind, l.Second.At.Format(time.TimeOnly))
}

// Losses lists those of a cluster of three, up to end.
func (h *History) Losses(end time.Time) []Loss {
	var losses []Loss
	outages := h.outages(end)
	for i, second := range outages {
		for _, first := range outages[:i] {
			// A member's return may be seen one probe late.
			if loss := (Loss{First: first, Second: second}); loss.Length() > 0 && first.Until.Sub(second.At) > probeTimeout {
				loss.Blame = loss.blame()
				losses = append(losses, loss)
			}
		}
	}
	return losses
}

func (l Loss) blame() Blame {
	couldKnow := l.First.Kind.isByApply() || l.Second.At.Sub(l.First.At) > allowance
	switch {
	case l.Second.Kind.isByApply() && couldKnow:
		return Apply
	case l.First.Kind != Silent && l.Second.Kind != Silent:
		return Faults
	case l.Length() <= allowance:
		return Stall
	}
	return Unexplained
}
