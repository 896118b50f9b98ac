package node

import (
	"os"
	"regexp"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
)

func TestEveryPlannedStepHasItsAction(t *testing.T) {
	source, err := os.ReadFile("../plan/steps.go")
	if err != nil {
		t.Fatal(err)
	}
	steps := regexp.MustCompile(`Step = "(.+)"`).FindAllSubmatch(source, -1)
	for _, match := range steps {
		if _, isStage := hookStages[plan.Step(match[1])]; !isStage && actions[plan.Step(match[1])] == nil {
			t.Errorf("nothing carries out %q", match[1])
		}
	}
	if len(steps) != len(actions)+len(hookStages) {
		t.Errorf("there are %d steps, and %d actions", len(steps), len(actions)+len(hookStages))
	}
}
