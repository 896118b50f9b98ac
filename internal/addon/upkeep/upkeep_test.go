package upkeep

import (
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestSnapshotsFollowTheirScheduleOrAreOff(t *testing.T) {
	render := func(c spec.Cluster) (units string) {
		files, err := Files(c, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range files {
			units += f.Path + "\n" + f.Content
		}
		return units
	}
	on := render(spec.Cluster{SnapshotInterval: "90m", SnapshotsKept: 7})
	for _, want := range []string{"OnUnitActiveSec=90m\n", "snapshot scheduled 7 90m\n", "Wants=liveboot-renew.timer liveboot-snapshot.timer\n"} {
		if !strings.Contains(on, want) {
			t.Errorf("no %q in:\n%s", want, on)
		}
	}
	if off := render(spec.Cluster{SnapshotInterval: "90m"}); strings.Contains(off, "snapshot") || !strings.Contains(off, "Wants=liveboot-renew.timer\n") {
		t.Errorf("with none kept:\n%s", off)
	}
}

func TestSystemdLearnsOfNewUnitsAsSoonAsTheOldScriptGoes(t *testing.T) {
	var n addon.Node
	n.Role = spec.Controller
	if len(Addon{}.Hooks(n, addon.AfterPrograms)) != 1 {
		t.Error("the timers are not started after the programs are updated")
	}
}
