package ui

import (
	"strings"
	"unicode/utf8"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/review"
)

var toneStyles = map[review.Tone]style{
	review.Plain: plain, review.Strong: bold, review.Faint: dim,
	review.Added: green, review.Removed: red, review.Changed: yellow, review.Aside: cyan,
}

func spansOf(toned ...review.Span) []span {
	spans := make([]span, len(toned))
	for i, s := range toned {
		spans[i] = toneStyles[s.Tone](s.Text)
	}
	return spans
}

// lines adds a review's lines, none wider than width.
func (p *page) lines(width int, lines ...review.Line) {
	for _, l := range lines {
		var lead []span
		for _, s := range spansOf(l.Mark, l.Label) {
			if s.text != "" {
				lead = append(lead, s, plain(" "))
			}
		}
		for i, row := range wrap(spansOf(l.Spans...), width-l.Hang()) {
			if i == 0 {
				p.line(l.Indent, append(lead, row...)...)
			} else {
				p.line(l.Hang(), row...)
			}
		}
	}
}

// wrap breaks spans into rows of at most room characters. There is always a first row.
func wrap(spans []span, room int) (rows [][]span) {
	var text []rune
	ends := make([]int, len(spans))
	for i, s := range spans {
		text = append(text, []rune(escapeLine(s.text))...)
		ends[i] = len(text)
	}
	for start := 0; start < len(text) || rows == nil; {
		end := start + rowLength(text[start:], max(room, 1))
		var row []span
		for i, from := 0, start; from < end; i++ {
			if to := min(ends[i], end); to > from {
				row, from = append(row, span{spans[i].code, string(text[from:to])}), to
			}
		}
		if rows, start = append(rows, row), end; start < len(text) && text[start] == ' ' {
			start++
		}
	}
	return rows
}

// rowLength is where to break: between the items of a list, else between words, else anywhere.
// A command in backticks moves to the next row whole, so that it can be copied.
func rowLength(text []rune, room int) int {
	if len(text) <= room {
		return len(text)
	}
	row := string(text[:room+1])
	if open := strings.LastIndex(row, " `"); open > 0 && strings.Count(row, "`")%2 == 1 {
		return utf8.RuneCountInString(row[:open])
	}
	for _, at := range []int{max(strings.LastIndex(row, ", "), strings.LastIndex(row, "; ")) + 1, strings.LastIndex(row, " ")} {
		if n := utf8.RuneCountInString(row[:max(at, 0)]); n > room/2 {
			return n
		}
	}
	return room
}
