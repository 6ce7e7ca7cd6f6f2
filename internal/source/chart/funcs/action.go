package funcs

import (
	"slices"
	"strings"
)

// token is a word, a literal or a punctuation mark of a template's action.
type token struct {
	text       string
	start, end int
}

// action is the tokens between a template's {{ and }}, without the trim markers.
// text/template/parse would give only the start of each node, and a rewrite needs their ends.
type action []token

// scanAction reads the action whose first character is at text[at], and returns where it ends.
// It accepts anything, and leaves syntax errors for Helm to report.
func scanAction(text string, at int) (a action, end int) {
	for at < len(text) && !strings.HasPrefix(text[at:], "}}") {
		rest := text[at:]
		var length int
		switch {
		case strings.ContainsRune(" \t\r\n", rune(rest[0])):
			at++
			continue
		case strings.HasPrefix(rest, "/*"):
			comment, _, _ := strings.Cut(rest, "*/")
			at += len(comment) + len("*/")
			continue
		case strings.ContainsRune("\"'`", rune(rest[0])):
			length = quotedLength(rest)
		default:
			length = max(1, strings.IndexAny(rest, " \t\r\n()|,:=}\"'`"))
		}
		if rest[:length] != "-" {
			a = append(a, token{rest[:length], at, at + length})
		}
		at += length
	}
	return a, min(at, len(text))
}

func quotedLength(text string) int {
	for n := 1; n < len(text); n++ {
		if text[n] == text[0] {
			return n + 1
		}
		if text[n] == '\\' && text[0] != '`' {
			n++
		}
	}
	return len(text)
}

// is reports whether token n exists and is one of the texts.
func (a action) is(n int, texts ...string) bool {
	return n >= 0 && n < len(a) && slices.Contains(texts, a[n].text)
}

// startsCommand reports whether token n is called with what follows it, and is not itself an argument.
func (a action) startsCommand(n int) bool {
	return n == 0 || a.is(n-1, "(", "|", "=", "if", "with", "range") || a.is(n-2, "template", "block")
}

func (a action) endsCommand(n int) bool { return n == len(a)-1 || a.is(n+1, "|", ")") }

func (a action) endsOperand(n int) bool { return a.endsCommand(n) || a[n].end < a[n+1].start }

// until returns the first token from n on that passes the test outside any parentheses.
func (a action) until(n int, test func(n int) bool) int {
	for depth := 0; n < len(a)-1; n++ {
		if a.is(n, "(") {
			depth++
		} else if a.is(n, ")") {
			depth--
		}
		if depth == 0 && test(n) {
			break
		}
	}
	return n
}

// isLiteral reports whether token n is a string or a number.
func (a action) isLiteral(n int) bool {
	return n >= 0 && n < len(a) && strings.ContainsRune("\"`-"+digits, rune(a[n].text[0]))
}
