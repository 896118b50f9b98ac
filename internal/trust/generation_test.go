package trust

import (
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

func TestAGenerationSortsAfterAllThatWereSeen(t *testing.T) {
	for _, c := range []struct{ record, entry string }{
		{"", ""},
		{"f0000000-0000-7000-8000-000000000000", ""},
		{"00000000-0000-7000-8000-000000000000", "f00000ff-ffff-7fff-bfff-ffffffffffff"},
		{"not a UUID", ""},
	} {
		var o evidence.Observation
		o.Login.Status.Record, o.Entry = &nodeapi.Record{Generation: c.record}, evidence.Known(&inventory.Entry{Generation: c.entry})
		if next, err := NextGeneration(o); err != nil || next <= max(c.record, c.entry) {
			t.Errorf("after %v comes %q, %v", c, next, err)
		}
	}
}
