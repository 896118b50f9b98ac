package lifecycle

import (
	"slices"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/keepalived"
	"github.com/liveboot/terraform-provider-liveboot/internal/addon/upkeep"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// asFirstRelease leaves every node as the first release would have.
func (o *operator) asFirstRelease() {
	for _, s := range o.servers {
		s.os.revision, s.disk.record.Revision, s.disk.files = 0, 0, nil
		if s.Role == spec.Controller {
			s.disk.files, s.os.check = []string{keepalived.FirstCheckPath}, keepalived.FirstCheckPath
		}
	}
}

func (o *operator) resets() (sum int) {
	for _, s := range o.servers {
		sum += s.resets
	}
	return sum
}

func firstReleaseOperation(o *operator) (func() error, func()) {
	o.must(o.apply())
	o.asFirstRelease()
	resets := o.resets()
	return o.apply, func() {
		if o.isWhole(); o.resets() != resets || o.drains > 0 {
			o.t.Errorf("there were %d resets and %d drains", o.resets()-resets, o.drains)
		}
		for name, s := range o.servers {
			if s.os.revision != persist.Revision || slices.Contains(s.disk.files, keepalived.FirstCheckPath) {
				o.t.Errorf("%s has a script of revision %d, and the files %v", name, s.os.revision, s.disk.files)
			}
		}
	}
}

func firstReleaseOffOperation(o *operator) (func() error, func()) {
	o.must(o.apply())
	o.asFirstRelease()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stop(o.servers["c1"])
	o.servers["c1"].on = false
	return func() error {
		// A plan leaves alone a machine that a killed run has left booting.
		time.Sleep(time.Minute)
		return o.apply()
	}, o.isWhole
}

func TestAFileThatCannotBePutInPlaceCanBeDroppedFromAnOldNode(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.must(o.apply())
		o.asFirstRelease()
		o.servers["w1"].Files = []spec.File{{Path: aDirectory}}
		o.fails(o.apply(), "could not install")
		o.servers["w1"].Files = nil
		o.must(o.apply())
		o.isWhole()
	})
}

func TestAnOldNodeGetsItsProgramsBeforeItBootsANewOS(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.must(o.apply())
		o.asFirstRelease()
		o.cluster.OSVersion, o.killAt = "4757.2.4", "c1: publish the boot entry"
		o.fails(o.applyPlan([]string{"c1"}), "canceled")
		// keepalived may not have been reloaded yet, so its old check stays for now.
		for _, path := range []string{upkeep.ProgramPath, keepalived.CheckPath, keepalived.FirstCheckPath} {
			if !slices.Contains(o.servers["c1"].disk.files, path) {
				o.t.Errorf("c1 lacks %s", path)
			}
		}
		o.must(o.apply())
		o.isWhole()
	})
}

func TestOldFilesAreFoundBesideANewScript(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.must(o.apply())
		o.servers["c1"].disk.record.Revision = 0
		if planned := o.plan(); !slices.Equal(planned, []string{"c1"}) {
			o.t.Errorf("a plan would change %v", planned)
		}
	})
}
