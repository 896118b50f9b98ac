package main

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

func TestReport(t *testing.T) {
	for _, c := range []struct {
		name, run    string
		report       report
		want, unwant string
		ok           bool
	}{
		{name: "a pass is quiet", run: "Pass", want: "1 tests passed.\nNothing was skipped.\n", unwant: "chatter", ok: true},
		{name: "a skip gives its reason", run: "Pass|Skip", want: "Skipped:\n  sample TestSkip: needs a rack\n", ok: true},
		{name: "a skip can be forbidden", run: "Pass|Skip", report: report{noSkip: true}, want: "Skipped:"},
		{name: "a failure shows its output", run: "Pass|Fail", want: "the cause", unwant: "chatter"},
		{name: "so does a crash", run: "Pass|Crash", want: "last words"},
		{name: "no test is no success", run: "None", want: "0 tests passed"},
		{name: "the journey is shown", run: "Pass", report: report{journey: "TestPass"}, want: "chatter", ok: true},
		{name: "the journey must run", run: "Pass", report: report{journey: "TestGone"}, want: "TestGone did not run"},
		{name: "or be excused", run: "Pass", report: report{journey: "TestGone", journeySkipped: "needs root"}, want: "TestGone: needs root", ok: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			// Some of these runs fail on purpose.
			events, _ := exec.CommandContext(t.Context(), testenv.Tool(t, "go"), "test", "-json", "-vet=off", "-run", c.run, "./testdata/sample").Output()
			var out strings.Builder
			c.report.out = &out
			err := c.report.run(bytes.NewReader(events))
			if got := out.String(); (err == nil) != c.ok || !strings.Contains(got, c.want) || (c.unwant != "" && strings.Contains(got, c.unwant)) {
				t.Errorf("got %v after:\n%s", err, got)
			}
		})
	}
}
