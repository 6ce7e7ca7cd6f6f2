package ui

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/applier"
)

func TestALongDiffShowsItsStart(t *testing.T) {
	text := func(line string) json.RawMessage {
		return json.RawMessage(strconv.Quote(strings.Repeat(line+"\n", 10_000)))
	}
	var out bytes.Buffer
	New(nil, &out, &out).Plan(&applier.Changes{Resources: []applier.ResourceChange{{
		ID: "web", Action: applier.Update,
		Objects: []applier.ObjectChange{{Action: applier.Update, Fields: []applier.FieldChange{{Path: "data.list", Before: text("old"), After: text("new")}}}},
	}}}, View{})
	if got := out.String(); strings.Count(got, "- old\n") != 38 || !strings.Contains(got, "… 19962 more lines; --detail shows them") {
		t.Errorf("got:\n%.3000s", got)
	}
}
