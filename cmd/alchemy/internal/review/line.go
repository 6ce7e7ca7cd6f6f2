package review

import (
	"strings"
	"unicode/utf8"
)

// Line is one line of a review. Where it is wider than the screen, the rest hangs under its first span.
type Line struct {
	Indent int
	// Mark is such as + or -, and may be empty. Label is such as "note:".
	Mark, Label Span
	Spans       []Span
}

// Span is text in one tone.
type Span struct {
	Tone Tone
	Text string
}

// Tone is what a span means. A terminal shows it as a colour.
type Tone int

// The tones.
const (
	Plain Tone = iota
	Strong
	Faint
	Added
	Removed
	Changed
	Aside
)

func (t Tone) of(text string) Span { return Span{t, text} }

var (
	addedMark   = Added.of("+")
	removedMark = Removed.of("-")
	changedMark = Changed.of("~")
)

func line(indent int, spans ...Span) Line { return Line{Indent: indent, Spans: spans} }

func marked(indent int, mark Span, spans ...Span) Line {
	return Line{Indent: indent, Mark: mark, Spans: spans}
}

// prose is a label and a text, whose further lines hang under its first.
func prose(indent int, label Span, text string) (lines []Line) {
	for part := range strings.SplitSeq(strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n") {
		if lines == nil {
			lines = []Line{{Indent: indent, Label: label, Spans: []Span{Plain.of(part)}}}
		} else {
			lines = append(lines, line(lines[0].Hang(), Plain.of(part)))
		}
	}
	return lines
}

// Hang is the column of the line's first span. A space follows the mark, and the label.
func (l Line) Hang() int {
	column := l.Indent
	for _, lead := range []Span{l.Mark, l.Label} {
		if lead.Text != "" {
			column += length(lead.Text) + 1
		}
	}
	return column
}

func (l Line) width() int {
	width := l.Hang()
	for _, s := range l.Spans {
		width += length(s.Text)
	}
	return width
}

func height(lines []Line, width int) (rows int) {
	for _, l := range lines {
		rows += 1 + max(l.width()-l.Hang()-1, 0)/max(width-l.Hang(), 1)
	}
	return rows
}

func length(text string) int { return utf8.RuneCountInString(text) }
