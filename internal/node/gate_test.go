package node

import (
	"fmt"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/disruption"
	"github.com/liveboot/terraform-provider-liveboot/internal/disruption/lock"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
)

func TestAnAPIServerThatAppearsDuringALookMustGiveTheLockFirst(t *testing.T) {
	op := &operation{ticket: lock.New("us").Enter(lock.Work{}, nil)}
	op.Seen.Peers.Nodes = evidence.Known[[]kube.Node](nil)
	verdict := disruption.Verdict{Activity: disruption.Disrupting}
	if err := passGates(t.Context(), op, verdict, lock.Standing{}); !strings.Contains(fmt.Sprint(err), "lock has yet to be taken") {
		t.Errorf("without the lock: %v", err)
	}
	if err := passGates(t.Context(), op, verdict, lock.Standing{Leased: true}); err != nil {
		t.Errorf("with it: %v", err)
	}
}
