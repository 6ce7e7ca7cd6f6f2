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
	// head is the first word of a ${…} that is not in the form of a reference, such as ${api.outputs.url} or ${HOME}.
	// That is an error if the word names a source, and otherwise plain text.
	head string
}

var (
	// candidate also matches a ${ that is not closed, or that has another inside it.
	candidate = regexp.MustCompile(`\$?\$\{ *([A-Za-z][\w-]*)[^${}\n]*\}?`)
	valid     = regexp.MustCompile(`\A\$?\$\{(?:[\w-]+\.([\w-]+)|params\.([\w-]+(?:\.[\w-]+)+))\}\z`)
)

// Split cuts a string at each ${…}, and undoes the escape $${a.b}. It returns nil for a string that has none.
func Split(text string) []Piece {
	if !strings.Contains(text, "${") {
		return nil
	}
	var pieces []Piece
	end := 0
	for _, m := range candidate.FindAllStringSubmatchIndex(text, -1) {
		if m[0] > end {
			pieces = append(pieces, Piece{Text: text[end:m[0]]})
		}
		pieces, end = append(pieces, newPiece(text[m[0]:m[1]], text[m[2]:m[3]])), m[1]
	}
	if end > 0 && end < len(text) {
		pieces = append(pieces, Piece{Text: text[end:]})
	}
	return pieces
}

func newPiece(written, head string) Piece {
	switch m := valid.FindStringSubmatch(written); {
	case m == nil:
		return Piece{Text: written, head: head}
	case isEscaped(written):
		return Piece{Text: written[1:]}
	default:
		return Piece{Text: written, Source: head, Output: m[1] + m[2]}
	}
}

func isEscaped(written string) bool { return strings.HasPrefix(written, "$$") }

// Reserved are the sources that are not resources.
var Reserved = []string{"params", "secret", "stack"}

// IsOutput reports whether the piece names another resource's output.
func (p Piece) IsOutput() bool {
	return p.Source != "" && !slices.Contains(Reserved, p.Source)
}

// isSource reports whether a ${…} that starts with the word was meant as a reference.
func (s Scope) isSource(word string) bool {
	return slices.Contains(Reserved, word) || word == "resources" || s.IDs[word]
}

// Escape writes a value so that it comes out of Resolve as it went in.
func (s Scope) Escape(n *tree.Node) *tree.Node {
	return n.RewriteKeys(s.escapeKey).Rewrite(s.escapeScalar)
}

func (s Scope) escapeScalar(n *tree.Node) *tree.Node {
	return replaceCandidates(n, func(written, head string) string {
		if s.isSource(head) || valid.MatchString(written) {
			return "$" + written
		}
		return written
	})
}

func (s Scope) escapeKey(key *tree.Node) *tree.Node {
	return replaceCandidates(key, func(written, head string) string {
		if s.isSource(head) {
			return "$" + written
		}
		return written
	})
}

// checkKeys reports the references in keys, which are never filled in, and undoes their escapes.
func (s Scope) checkKeys(n *tree.Node, report *tree.Report) *tree.Node {
	return n.RewriteKeys(func(key *tree.Node) *tree.Node {
		return replaceCandidates(key, func(written, head string) string {
			switch {
			case !s.isSource(head):
			case isEscaped(written):
				return written[1:]
			default:
				report.AddNear(key, written, "a key cannot hold a reference", "for plain text, write $"+written)
			}
			return written
		})
	})
}

// replaceCandidates passes each ${…} or $${…} of a string, and its first word, through change.
func replaceCandidates(n *tree.Node, change func(written, head string) string) *tree.Node {
	if !n.Is(tree.String) || !strings.Contains(n.Text, "${") {
		return n
	}
	changed := *n
	changed.Text = candidate.ReplaceAllStringFunc(n.Text, func(written string) string {
		return change(written, candidate.FindStringSubmatch(written)[1])
	})
	return &changed
}
