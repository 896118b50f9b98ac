//go:build linux

package chaos

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

// Striker brings one fault after another on a rack.
type Striker struct {
	Do   func(machine string, action lab.Action) error
	Dice Dice
	// History gets the faults that keep one of Members from its peers.
	History *History
	Members []string
	Logf    func(format string, args ...any)

	mu sync.Mutex
	// mended is when each machine's latest fault ended, or will.
	mended map[string]time.Time
}

// Run ends with ctx, and leaves no fault in force. It returns how many there were of each kind.
func (s *Striker) Run(ctx context.Context) (map[lab.Action]int, error) {
	counts := map[lab.Action]int{}
	for fault := s.Dice.Fault(); pause(ctx, fault.Pause); fault = s.Dice.Fault() {
		counts[fault.Cut]++
		s.expect(fault.Machines, time.Now().Add(fault.Length))
		err := s.doAll(fault.Cut, fault.Machines)
		if err == nil {
			pause(ctx, fault.Length)
		}
		if err := errors.Join(err, s.doAll(fault.Restore, fault.Machines)); err != nil {
			return counts, err
		}
		s.expect(fault.Machines, time.Now())
	}
	return counts, nil
}

func (s *Striker) doAll(action lab.Action, machines []string) (err error) {
	s.Logf("%s: %v", action, machines)
	for _, name := range machines {
		if slices.Contains(s.Members, name) && (action == lab.CutPower || action == lab.CutLink) {
			s.History.Add(Event{At: time.Now(), Member: name, Kind: Struck})
		}
		err = errors.Join(err, s.Do(name, action))
	}
	return err
}

func (s *Striker) expect(machines []string, mended time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.mended == nil {
		s.mended = map[string]time.Time{}
	}
	for _, name := range machines {
		s.mended[name] = mended
	}
}

// Mended tells when a machine's latest fault ended, or will.
func (s *Striker) Mended(machine string) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mended[machine]
}
