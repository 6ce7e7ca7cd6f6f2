package compiler

import (
	"regexp"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// piece is a run of plain text, or one reference as written.
type piece struct {
	text string
	// source and output are set for a reference.
	source, output string
}

var referencePattern = regexp.MustCompile(`(\$?)\$\{([A-Za-z][\w-]*)\.([\w-]+)\}`)

// split cuts a string at its references, and undoes the escape $${a.b}. It
// returns nil for a string that has neither.
func split(text string) []piece {
	if !strings.Contains(text, "${") {
		return nil
	}
	var pieces []piece
	end := 0
	for _, m := range referencePattern.FindAllStringSubmatchIndex(text, -1) {
		if m[0] > end {
			pieces = append(pieces, piece{text: text[end:m[0]]})
		}
		p := piece{text: text[m[3]:m[1]]}
		if escaped := m[3] > m[2]; !escaped {
			p.source, p.output = text[m[4]:m[5]], text[m[6]:m[7]]
		}
		pieces, end = append(pieces, p), m[1]
	}
	if end > 0 && end < len(text) {
		pieces = append(pieces, piece{text: text[end:]})
	}
	return pieces
}

// escape writes a value so that it comes out of a scan for references as it went in.
func escape(n *tree.Node) *tree.Node {
	if !n.Is(tree.String) {
		return n
	}
	return tree.NewString(n.At, referencePattern.ReplaceAllString(n.Text, "$$$0"))
}
