package state

import (
	"slices"
	"strings"
	"testing"
)

func TestNeverWorked(t *testing.T) {
	// Each word is a revision with a new template: "+" was seen available, "-" never, "?" not at all, and "=" has no new template.
	for _, c := range []struct {
		seen string
		keep int
		want []int
	}{
		{"+ - -", 10, []int{2, 3}},
		{"+ + - = +", 10, []int{3, 4}},
		{"- - +", 10, nil},
		{"? - +", 10, nil},
		{"+ ? -", 10, []int{3}},
		{"+ - - -", 3, nil},
		{"+ = - -", 3, []int{3, 4}},
	} {
		var spans Spans
		var h History
		for word := range strings.FieldsSeq(c.seen) {
			h = historyOf(c.keep, strings.Repeat("deployed ", h.Last+1)).Trimmed()
			if template := []byte{byte(h.Last)}; word != "=" {
				spans = spans.Begin(template, h).See(template, map[string]Availability{"+": Available, "-": NeverAvailable}[word])
			}
		}
		var got []int
		for _, revision := range h.Revisions {
			if spans.NeverWorked(revision.Number, h) {
				got = append(got, revision.Number)
			}
		}
		if !slices.Equal(got, c.want) || len(spans) > c.keep {
			t.Errorf("%q: got %v from %+v, want %v", c.seen, got, spans, c.want)
		}
	}
}

func TestAvailableIsFinal(t *testing.T) {
	template := []byte("a")
	spans := Spans{}.Begin(template, historyOf(10, "deployed")).See(template, NeverAvailable).See(template, Available).See(template, NeverAvailable)
	if spans.at(1) != Available {
		t.Errorf("got %+v", spans)
	}
}
