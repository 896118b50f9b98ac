package lifecycle

import (
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestWhoWaitsForWhom(t *testing.T) {
	const controller, worker = spec.Controller, spec.Worker
	for name, tc := range map[string]struct {
		first, second holder
		waits         bool
	}{
		"controllers boot together":                 {holder{controller, preparing}, holder{controller, preparing}, false},
		"controllers join one by one":               {holder{controller, joining}, holder{controller, joining}, true},
		"the next joins once one votes":             {holder{controller, settling}, holder{controller, joining}, false},
		"none goes down until that one is whole":    {holder{controller, settling}, holder{controller, disrupting}, true},
		"controllers go down one by one":            {holder{controller, disrupting}, holder{controller, disrupting}, true},
		"a dead controller is repaired first":       {holder{controller, repairing}, holder{controller, disrupting}, true},
		"a repair waits for nobody":                 {holder{controller, disrupting}, holder{controller, repairing}, false},
		"a drain needs the API":                     {holder{controller, disrupting}, holder{worker, disrupting}, true},
		"a controller lets a worker come back":      {holder{worker, disrupting}, holder{controller, disrupting}, true},
		"workers join together":                     {holder{worker, joining}, holder{worker, joining}, false},
		"a worker joins beside a controller":        {holder{controller, joining}, holder{worker, joining}, false},
		"one that only waits is in nobody's way":    {holder{controller, waiting}, holder{controller, disrupting}, false},
		"workers are limited by count, not by turn": {holder{worker, disrupting}, holder{worker, disrupting}, false},
	} {
		if got := tc.first.blocks(tc.second.role, tc.second.activity); got != tc.waits {
			t.Errorf("%s: waits is %t", name, got)
		}
	}
}

func TestWorkersThatAreReallyDownCount(t *testing.T) {
	up := kube.Node{Name: "self", Ready: true}
	for name, tc := range map[string]struct {
		self      *kube.Node
		off       bool
		other     kube.Node
		takenDown []string
		limit     int
		want      activity
		refused   bool
	}{
		"all up":                       {self: &up, other: kube.Node{Name: "other", Ready: true}, limit: 1, want: disrupting},
		"another is not Ready":         {self: &up, other: kube.Node{Name: "other"}, limit: 1, refused: true},
		"another was left drained":     {self: &up, other: kube.Node{Name: "other", Ready: true, Drained: true}, limit: 1, refused: true},
		"another still reads Ready":    {self: &up, other: kube.Node{Name: "other", Ready: true}, takenDown: []string{"other"}, limit: 1, refused: true},
		"a higher limit":               {self: &up, other: kube.Node{Name: "other"}, limit: 2, want: disrupting},
		"a controller is not a worker": {self: &up, other: kube.Node{Name: "other", ControlPlane: true}, limit: 1, want: disrupting},
		"one that is down is repaired": {self: &kube.Node{Name: "self"}, other: kube.Node{Name: "other"}, limit: 1, want: repairing},
		"so is one that is off":        {self: &up, off: true, other: kube.Node{Name: "other"}, limit: 1, want: repairing},
		"a new one disrupts nothing":   {other: kube.Node{Name: "other"}, limit: 1, want: preparing},
	} {
		got, err := judgeWorker(tc.self, !tc.off, []kube.Node{tc.other}, tc.takenDown, tc.limit)
		if refused := err != nil && strings.Contains(err.Error(), "down already: other"); refused != tc.refused || got != tc.want {
			t.Errorf("%s: got %d, %v", name, got, err)
		}
	}
}
