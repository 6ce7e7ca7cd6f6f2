package ui

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/alchemy/alchemy/internal/rollout/undo"
)

func TestRolloutHistoryShowsTextAsWritten(t *testing.T) {
	encoded, err := json.Marshal([]string{"a > b && c"})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	New(nil, &out, &out).RolloutHistory([]undo.Revision{{Number: 2, Changes: []undo.Change{{Path: "args", After: encoded}}}}, time.Now())
	if want := `+ args: ["a > b && c"]`; !strings.Contains(out.String(), want) {
		t.Errorf("want %s in:\n%s", want, &out)
	}
}
