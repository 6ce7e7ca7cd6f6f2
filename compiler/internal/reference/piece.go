// Package reference finds each ${source.output} in a stack's text, and fills it in.
package reference

import (
	"regexp"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// Piece is a run of plain text, or one reference as written.
type Piece struct {
	Text string
	// Source and Output are set for a reference. Output has dots where it reaches into a map param.
	Source, Output string
	// escaped marks $${params.a.b}, which is an escape only if there is such a key.
	escaped bool
}

var pattern = regexp.MustCompile(`(\$?)\$\{([A-Za-z][\w-]*\.[\w-]+|params(?:\.[\w-]+)+)\}`)

// Split cuts a string at its references, and undoes the escape $${a.b}. It
// returns nil for a string that has neither.
func Split(text string) []Piece {
	if !strings.Contains(text, "${") {
		return nil
	}
	var pieces []Piece
	end := 0
	for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
		if m[0] > end {
			pieces = append(pieces, Piece{Text: text[end:m[0]]})
		}
		p := Piece{Text: text[m[3]:m[1]], escaped: m[3] > m[2]}
		p.Source, p.Output, _ = strings.Cut(text[m[4]:m[5]], ".")
		if p.escaped && !p.reachesIn() {
			p = Piece{Text: p.Text}
		}
		pieces, end = append(pieces, p), m[1]
	}
	if end > 0 && end < len(text) {
		pieces = append(pieces, Piece{Text: text[end:]})
	}
	return pieces
}

func (p Piece) reachesIn() bool { return strings.Contains(p.Output, ".") }

// Reserved are the sources that are no resource.
var Reserved = []string{"params", "secret", "stack"}

// IsOutput reports whether the piece names another resource's output.
func (p Piece) IsOutput() bool {
	return p.Source != "" && !slices.Contains(Reserved, p.Source)
}

// Escape writes a value so that it comes out of Resolve as it went in.
func (s Scope) Escape(n *tree.Node) *tree.Node {
	if !n.Is(tree.String) || !strings.Contains(n.Text, "${") {
		return n
	}
	escaped := *n
	escaped.Text = pattern.ReplaceAllStringFunc(n.Text, func(written string) string {
		if p := Split(written)[0]; p.reachesIn() && s.param(p) == nil {
			return written
		}
		return "$" + written
	})
	return &escaped
}
