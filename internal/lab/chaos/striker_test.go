//go:build linux

package chaos

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

func TestStrikerRepeatsItsSeedAndMendsAll(t *testing.T) {
	strike := func(seed uint64) (done []lab.Order) {
		synctest.Test(t, func(t *testing.T) {
			inForce, toMember := 0, 0
			s := Striker{Dice: NewDice(seed, []string{"c1", "w1", "w2"}), History: &History{}, Members: []string{"c1"}, Logf: func(string, ...any) {}}
			s.Do = func(machine string, action lab.Action) error {
				done = append(done, lab.Order{Machine: machine, Action: action})
				if !strings.HasPrefix(string(action), "cut") {
					inForce--
					return nil
				}
				inForce++
				if machine == "c1" && action != lab.CutSSH {
					toMember++
				}
				return nil
			}
			// Half a second keeps the end apart from every fault's start.
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour+time.Second/2)
			defer cancel()
			counts, err := s.Run(ctx)
			if err != nil || len(counts) != 3 || inForce != 0 || len(s.History.events) != toMember {
				t.Errorf("seed %d: %v, %v; %d in force; %d of a member's %d noted", seed, counts, err, inForce, len(s.History.events), toMember)
			}
		})
		return done
	}
	for seed := range uint64(10) {
		if first := strike(seed); !slices.Equal(first, strike(seed)) || slices.Equal(first, strike(seed+1)) {
			t.Errorf("seed %d does not decide the faults", seed)
		}
	}
}
