package userfile

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// marks reads private fields of the YAML library.
func TestTheParserStillHasItsMarks(t *testing.T) {
	marksOf := func(text string) string {
		decoder := yaml.NewDecoder(strings.NewReader(text))
		if decoder.Decode(new(yaml.Node)) == nil {
			t.Fatalf("%q parses", text)
		}
		problem, context, offset := marks("f", decoder)
		return fmt.Sprint(problem, " ", context, " ", offset)
	}
	if got, want := marksOf("a: 1\nb: [c,\n  d}\n"), "f:3:4 f:2:4 0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := marksOf("a: b\x01\n"); !strings.HasSuffix(got, " 4") {
		t.Errorf("got %s, want the offset 4", got)
	}
}

func TestEachSlipHasItsPlaceAndFix(t *testing.T) {
	for text, want := range map[string]string{
		"a:\n\tb: c\n":         "f:2:1 not valid YAML: a tab in the indentation; indent with spaces",
		"a:\u00a0b\nc: d\n":    "f:1:3 not valid YAML: a no-break space; type a plain space in its place",
		"```yaml\na: b\n```\n": "f:1:1 not valid YAML: a Markdown fence; remove the line",
		" // a\n{\"a\": 1}":    "f:1:2 not valid YAML: // starts no comment in YAML or JSON; write # in its place",
		"a: b\n---\nc: 'd\n":   "f:3:4 not valid YAML: this quote is never closed; ",
		"a: [\n\n":             "f:1:5 not valid YAML: did not find expected node content; ",
		"a: {b: ${c.d}}\n":     `f:1:8 not valid YAML: a reference inside { } or [ ] needs quotes; quote the value: "${c.d}"`,
	} {
		typo, found := FindSyntaxError("f", []byte(text), 0)
		if got := fmt.Sprintf("%s %s; %s", typo.At, typo.Message, typo.Fix); !found || got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
	if typo, found := FindSyntaxError("f", []byte("a: b\n---\nc: d\n"), 0); found {
		t.Errorf("got %v", typo)
	}
}

func TestLinesCountFromTheTopOfTheFile(t *testing.T) {
	typo, _ := FindSyntaxError("f", []byte("a: [b,\n  c}\n"), 10)
	if got, want := fmt.Sprint(typo.At, " ", typo.Fix), "f:11:4 close this bracket, or mend line 12, column 4"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
