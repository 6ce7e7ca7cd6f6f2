package compiler

import (
	"testing"

	"github.com/alchemy/alchemy/schema"
)

func TestAnEditKeepsTheLineEnds(t *testing.T) {
	edit := Edit{Position: schema.Position{Line: 3, Column: 10}, From: "1.0", To: "2.0", written: "1.0"}
	for _, end := range []string{"\n", "\r\n", "\r"} {
		start := "a: 1.0" + end + end + "version: "
		if got, ok := edit.applyTo(start + "1.0" + end); !ok || got != start+"2.0"+end {
			t.Errorf("%q: got %q", end, got)
		}
	}
}
