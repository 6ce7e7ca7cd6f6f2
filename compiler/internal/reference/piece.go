// Package reference finds each ${source.output} in a stack's text, and fills it in.
package reference

import (
	"regexp"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// Piece is a run of plain text, or one reference as written.
type Piece struct {
	Text string
	// Source and Output are set for a reference.
	Source, Output string
}

var pattern = regexp.MustCompile(`(\$?)\$\{([A-Za-z][\w-]*)\.([\w-]+)\}`)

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
		p := Piece{Text: text[m[3]:m[1]]}
		if escaped := m[3] > m[2]; !escaped {
			p.Source, p.Output = text[m[4]:m[5]], text[m[6]:m[7]]
		}
		pieces, end = append(pieces, p), m[1]
	}
	if end > 0 && end < len(text) {
		pieces = append(pieces, Piece{Text: text[end:]})
	}
	return pieces
}

// Escape writes a value so that it comes out of a scan for references as it went in.
func Escape(n *tree.Node) *tree.Node {
	if !n.Is(tree.String) {
		return n
	}
	return tree.NewString(n.At, pattern.ReplaceAllString(n.Text, "$$$0"))
}
