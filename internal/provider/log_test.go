package provider

import (
	"bytes"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/terraform-plugin-log/tflogtest"
)

func TestLogLinesReachTerraform(t *testing.T) {
	var written bytes.Buffer
	ctx := tflogtest.RootLogger(t.Context(), &written)
	log := slog.New(logHandler{})

	log.With("node", "n1").WithGroup("step").WarnContext(ctx, "slow", "took", time.Minute, slog.Group("last", "error", errors.New("refused")))
	log.DebugContext(ctx, "plain")
	log.Info("outside any request")

	got, err := tflogtest.MultilineJSONDecode(&written)
	want := []map[string]any{
		{"@level": "warn", "@module": "provider", "@message": "slow", "node": "n1", "step.took": "1m0s", "step.last.error": "refused"},
		{"@level": "debug", "@module": "provider", "@message": "plain"},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v; lines (-want +got):\n%s", err, diff)
	}
}
