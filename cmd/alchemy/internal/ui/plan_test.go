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

func TestAnImageOutranksAnnotations(t *testing.T) {
	var changed []applier.FieldChange
	for n := range 50 {
		changed = append(changed, applier.FieldChange{Path: "spec.template.metadata.annotations.sum" + strconv.Itoa(n), Before: []byte("1"), After: []byte("2")})
	}
	changed = append(changed, applier.FieldChange{Path: "spec.template.spec.containers[web].image", Before: []byte(`"web:1"`), After: []byte(`"web:2"`)})
	var out bytes.Buffer
	New(nil, &out, &out).Plan(&applier.Changes{Resources: []applier.ResourceChange{{
		ID: "web", Action: applier.Update, Objects: []applier.ObjectChange{{Action: applier.Update, Fields: changed}},
	}}}, View{})
	if got := out.String(); !strings.Contains(got, "web:2") || !strings.Contains(got, "12 more fields") {
		t.Errorf("got:\n%s", got)
	}
}
