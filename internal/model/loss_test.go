package model

import (
	"slices"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// This file is the referee's part for promise 10.

// judgeData judges any change that a run makes. What a mishap loses is gone before that.
func judgeData(r *rack, t task, change func() error) error {
	owed := map[*datum]*server{}
	for _, s := range r.servers {
		for _, d := range s.data {
			if s.holds(d) && isOwed(r, t, s, d) {
				owed[d] = s
			}
		}
	}
	err := change()
	for d, s := range owed {
		if !s.holds(d) {
			r.violate("the %s of %s loses the data in %s on %s", t.kind, t.Name, d.path, s.Name)
		}
	}
	return err
}

// isOwed is true if a run that would lose the data must keep it, or else stop.
func isOwed(r *rack, t task, s *server, d *datum) bool {
	onRoot := s.os != nil && s.os.root[d] || s.installedRoot[d]
	switch {
	case t.kind == aRemoval && t.Name == s.Name, t.kind == aPowerAction && t.Force:
		return false
	case !onRoot:
		return true
	// The question was put before the installer booted, and the machine may have been down then.
	case s.os == nil || !s.os.root[d] && !s.os.owesRoot[d]:
		return false
	case time.Since(r.surprise) <= lookTime, time.Since(s.os.since) < lookTime && r.awaited[s.Name] != t.process:
		return false
	case !s.os.root[d]:
		return true
	case s.letsUsIn() && s.runsOurs() && spec.IsKept(d.path, t.OwnPaths()):
		return true
	}
	// The netbooted agent takes what is kept from the system of a machine that was out of reach. Its own tests show that.
	return d.claimed && !spec.IsKept(d.path, t.OwnPaths()) && r.serves(s) && !isInTheDark(r) && r.couldKnow(t)
}

// rootOwed is what an install that follows this reset must not lose.
func rootOwed(r *rack, t task, s *server) store {
	owed := store{}
	for d := range s.installedRoot {
		owed[d] = isOwed(r, t, s, d)
	}
	return owed
}

// judgeStopping judges the end of a node's containers as it does a cut of the power.
func judgeStopping(r *rack, t task, s *server, change func()) {
	r.log("%s of %s: stopping the containers of %s", t.kind, t.Name, s.Name)
	switch {
	case t.Force:
		change()
		return
	case t.kind == aPowerAction:
		judgeLeaving(r, t, s)
	case r.serves(s) && !r.nodes[s.Name].Drained && r.couldKnow(t):
		r.violate("a %s stops the containers of %s, which has not been drained", t.kind, s.Name)
	}
	judgeQuorum(r, t, "stopping the containers of "+s.Name, change)
}

// judgeNewVolume judges promise 2 for a data disk.
func judgeNewVolume(r *rack, t task, s *server, name string) {
	switch {
	case s.disk.had[name] && t.kind != aCreate:
		r.violate("a %s gives up the volume %s of %s", t.kind, name, s.Name)
	case s.usedSpareDisk && (!s.Consent.AllowWipe || t.kind == aReprovision):
		r.violate("a data disk of %s is formatted with no consent", s.Name)
	case !slices.ContainsFunc(t.Volumes, func(v spec.Volume) bool { return v.Name == name }):
		r.violate("%s is given the volume %s, which is not declared", s.Name, name)
	}
}

// judgeAgent is for a new boot entry or a reset, after which a partition with no agent may stay closed.
func judgeAgent(r *rack, t task, s *server, what string) {
	if s.Name == t.Name && s.letsUsIn() && s.runsOurs() && s.disk.record.Joined && !s.disk.hasAgent && !t.Force && t.kind != aRemoval && r.couldKnow(t) {
		r.violate("a %s is %s %s, which has no agent yet", t.kind, what, s.Name)
	}
}
