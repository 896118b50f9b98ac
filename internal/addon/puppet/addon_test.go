package puppet

import (
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon"
	"github.com/liveboot/terraform-provider-liveboot/internal/addon/puppet/onnode"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// The record cannot say, as it has the new settings from the claim on.
func TestPuppetIsStoppedForAsLongAsTheNodeHasItsProgram(t *testing.T) {
	for program, want := range map[string]int{onnode.ProgramPath: 1, nodeapi.AgentPath: 0} {
		n := addon.Node{Status: nodeapi.Status{Record: &nodeapi.Record{}, Programs: []string{program}}}
		if hooks := (Addon{}).Hooks(n, addon.BeforeFiles); len(hooks) != want {
			t.Errorf("with %s there are %d hooks, want %d", program, len(hooks), want)
		}
	}
}
