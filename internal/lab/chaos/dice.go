//go:build linux

// Package chaos strikes a rack at random while Terraform works in it, and
// judges from outside the provider what became of etcd's quorum and of the writes.
package chaos

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

// Change is what an operator does before an apply.
type Change string

// The changes.
const (
	EditInPlace Change = "edit in place"
	EditEtcd    Change = "edit that restarts etcd"
	EditBoot    Change = "edit that reboots"
	Taint       Change = "taint"
)

// Round is one apply.
type Round struct {
	Change Change
	// Nodes is empty for a change to the whole cluster.
	Nodes []string
	// Insists makes the change even though the last apply did not succeed.
	Insists bool
	// KillAfter is zero if the apply may run to its end.
	KillAfter time.Duration
}

// Fault is something that is taken from machines for a while.
type Fault struct {
	Cut, Restore lab.Action
	Machines     []string
	// Pause is the quiet before it.
	Pause, Length time.Duration
}

// Dice draw rounds and faults. A seed fixes the row of each, though not how the two
// fall together. One goroutine may draw rounds while another draws faults.
type Dice struct {
	machines       []string
	rounds, faults *rand.Rand
}

// NewDice returns dice for at least three machines.
func NewDice(seed uint64, machines []string) Dice {
	return Dice{machines: machines, rounds: rand.New(rand.NewPCG(seed, 1)), faults: rand.New(rand.NewPCG(seed, 2))}
}

// Round draws the next one.
func (d Dice) Round() Round {
	r := d.rounds
	round := Round{Change: pick(r, EditInPlace, EditInPlace, EditEtcd, EditBoot, EditBoot, EditBoot, Taint, Taint, Taint), Insists: r.IntN(3) == 0}
	if round.Change != EditEtcd {
		round.Nodes = d.some(r, pick(r, 1, 1, 2, 2, 3))
	}
	if r.IntN(4) == 0 {
		round.KillAfter = seconds(r, 3, 45)
		if round.Change == EditInPlace {
			// Such an apply is soon over.
			round.KillAfter = seconds(r, 2, 5)
		}
	}
	return round
}

// Fault draws the next one. Some last until the cluster has given up on a Node, and some do not.
func (d Dice) Fault() Fault {
	r := d.faults
	fault := pick(r,
		Fault{Cut: lab.CutPower, Restore: lab.RestorePower},
		Fault{Cut: lab.CutLink, Restore: lab.RestoreLink},
		Fault{Cut: lab.CutSSH, Restore: lab.RestoreSSH})
	count := pick(r, 1, 1, 1, 1, 2)
	if fault.Cut == lab.CutSSH {
		count = pick(r, 1, 2, len(d.machines))
	}
	fault.Machines, fault.Pause, fault.Length = d.some(r, count), seconds(r, 20, 100), seconds(r, 15, 90)
	return fault
}

func (d Dice) some(r *rand.Rand, count int) []string {
	names := slices.Clone(d.machines)
	r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return slices.Sorted(slices.Values(names[:count]))
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func seconds(r *rand.Rand, least, most int) time.Duration {
	return time.Duration(least+r.IntN(most-least+1)) * time.Second
}
