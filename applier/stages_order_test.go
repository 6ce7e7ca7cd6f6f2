package applier

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/schema"
)

// orderOf takes each stage as its name, followed by the stages that go before it.
func orderOf(lines ...string) (stageOrder, error) {
	var stages []PlannedStage
	for _, line := range lines {
		names := strings.Fields(line)
		stages = append(stages, PlannedStage{Stage: Stage{Plan: &schema.Plan{Stack: schema.Stack{Stage: names[0]}}, After: names[1:]}})
	}
	return newStageOrder(stages, 1)
}

func TestAFailedStageStopsOnlyItsFollowers(t *testing.T) {
	order, err := orderOf("us eu", "eu canary", "canary dev", "other dev", "dev")
	if err != nil {
		t.Fatal(err)
	}
	var started []string
	skipped := make([]string, len(order.names))
	order.run(t.Context(), func(i int, reason string) bool {
		if skipped[i] = reason; reason == "" {
			started = append(started, order.names[i])
		}
		return order.names[i] == "canary"
	})
	const reason = "it follows canary, which failed"
	if !slices.Equal(skipped, []string{reason, reason, "", "", ""}) || len(started) != 3 || started[0] != "dev" {
		t.Errorf("started %q, skipped %q", started, skipped)
	}
}

func TestNoStageStartsAfterAnInterrupt(t *testing.T) {
	order, err := orderOf("canary", "prod canary")
	if err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	skipped := make([]string, 2)
	order.run(ctx, func(i int, reason string) bool {
		skipped[i] = reason
		interrupt()
		return false
	})
	if !slices.Equal(skipped, []string{"", "interrupted"}) {
		t.Errorf("skipped %q", skipped)
	}
}

func TestStagesThatCannotBeOrderedAreRefused(t *testing.T) {
	for want, stages := range map[string][]string{
		"stage a is given twice":                            {"a", "a"},
		"stage a follows b, which is not one of the stages": {"a b"},
		"stage a follows a, which makes a cycle":            {"a a"},
		"stage b follows a, which makes a cycle":            {"a b", "b a"},
	} {
		if _, err := orderOf(stages...); err == nil || err.Error() != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
