package userfile

import (
	"fmt"
	"testing"
)

func TestEachErrorHasItsPositionAndFix(t *testing.T) {
	for text, want := range map[string]string{
		"a:\n\tb: c\n":         "f:2:1 not valid YAML: a tab in the indentation; indent with spaces",
		"a:\u00a0b\nc: d\n":    "f:1:3 not valid YAML: a no-break space; type a plain space in its place",
		"```yaml\na: b\n```\n": "f:1:1 not valid YAML: a Markdown fence; remove the line",
		" // a\n{\"a\": 1}":    "f:1:2 not valid YAML: // starts no comment in YAML or JSON; write # in its place",
		"a: b\n---\nc: 'd\n":   "f:3:4 not valid YAML: this quote is never closed; ",
		"a: b\nc: d\x01\n":     "f:2:5 not valid YAML: control characters are not allowed (value: 1); save the file as UTF-8 text",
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
	if got, want := fmt.Sprint(typo.At, " ", typo.Fix), "f:11:4 close this bracket, or fix line 12, column 4"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
