package model

import (
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
)

func (o *operator) refreshOf(name string) plan.Report {
	r := o.start()
	return r.Nodes.Refresh(r.ctx, o.state[name].Managed)
}

func TestFetchingANodesConfigMakesNoDrift(t *testing.T) {
	for name, from := range map[string]string{"a workstation": "192.0.2.200", "another node": "192.0.2.1"} {
		t.Run(name, func(t *testing.T) {
			running(t, 1, func(o *operator) {
				w1 := o.servers["w1"]
				w1.fetchedFrom, w1.sshCut = from, true
				if got := o.refreshOf("w1"); got.Status != plan.Unreachable || len(got.Drift) != 0 {
					t.Errorf("got %+v", got)
				}

				// Nor does it keep an apply from starting the machine.
				w1.sshCut = false
				o.powerOff("w1")
				o.must(o.apply())
				o.isWhole()
			})
		})
	}
}

func TestANodeThatAnswersAtAnotherAddressHasDrifted(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.servers["w1"].strayAddress = "192.0.2.200"
		if got := o.refreshOf("w1"); len(got.Drift) != 1 || !strings.Contains(got.Drift[0], "192.0.2.200") {
			t.Errorf("got %+v", got)
		}
	})
}
