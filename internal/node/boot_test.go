package node

import (
	"fmt"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestOnlyTheBootThatWasAskedForCounts(t *testing.T) {
	for want, c := range map[string]struct {
		fromDisk bool
		edit     func(*evidence.Login)
	}{
		"<nil>":                       {false, func(*evidence.Login) {}},
		"another machine answers":     {false, func(l *evidence.Login) { l.Identity.MACs = nil }},
		"has not restarted":           {false, func(l *evidence.Login) { l.Identity.BootID = "old" }},
		"is missing or cannot be run": {false, func(l *evidence.Login) { l.Identity.Liveboot = false }},
		"has booted from a disk":      {false, func(l *evidence.Login) { l.Status.Live = false }},
		"has netbooted again":         {true, func(*evidence.Login) {}},
		"other than its boot entry":   {false, func(l *evidence.Login) { l.Status.Config.BootDigest = "other" }},
	} {
		op := &operation{}
		op.Seen.MAC = "52:54:00:00:00:01"
		op.Seen.Login = evidence.Login{
			Identity: nodeapi.Identity{BootID: "new", Liveboot: true, MACs: []spec.MAC{op.Seen.MAC}},
			Status:   nodeapi.Status{Live: true, Config: nodeapi.Config{BootDigest: op.Seen.BootDigest()}},
		}
		c.edit(&op.Seen.Login)
		if err := checkBoot(op, "old", !c.fromDisk); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARepeatedRebootWithNoConnectionFails(t *testing.T) {
	if err := (&operation{}).do(t.Context(), nodeapi.Reboot{}); err == nil {
		t.Error("the order was given")
	}
}
