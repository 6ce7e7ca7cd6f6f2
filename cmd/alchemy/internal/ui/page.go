package ui

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// page collects lines of output. Text reaches it only in spans, which it escapes.
type page struct {
	bytes.Buffer
	colour bool
}

// span is text in one style.
type span struct {
	// code is the style's parameter in the terminal's graphics sequence.
	code, text string
}

// style makes a span of text.
type style func(text string) span

func plain(text string) span  { return span{"", text} }
func bold(text string) span   { return span{"1", text} }
func dim(text string) span    { return span{"2", text} }
func red(text string) span    { return span{"31", text} }
func green(text string) span  { return span{"32", text} }
func yellow(text string) span { return span{"33", text} }
func cyan(text string) span   { return span{"36", text} }

func styled(s style, texts []string) []span {
	spans := make([]span, len(texts))
	for i, text := range texts {
		spans[i] = s(text)
	}
	return spans
}

// header is the first row of a table.
func header(columns ...string) []span { return styled(bold, columns) }

func (s span) width() int { return utf8.RuneCountInString(escapeLine(s.text)) }

// line adds one line. With no spans it is blank.
func (p *page) line(indent int, spans ...span) {
	p.WriteString(strings.Repeat(" ", indent))
	for _, s := range spans {
		if text := escapeLine(s.text); p.colour && s.code != "" && text != "" {
			p.WriteString("\x1b[" + s.code + "m" + text + "\x1b[0m")
		} else {
			p.WriteString(text)
		}
	}
	p.WriteByte('\n')
}

// text adds a label and a body whose further lines hang under its first.
func (p *page) text(indent int, label, body span) {
	lines := strings.Split(strings.TrimRight(strings.ReplaceAll(body.text, "\r\n", "\n"), "\n"), "\n")
	p.line(indent, label, span{body.code, lines[0]})
	for _, line := range lines[1:] {
		if line == "" {
			p.line(0)
		} else {
			p.line(indent+label.width(), span{body.code, line})
		}
	}
}

// table adds rows with their columns aligned.
func (p *page) table(indent int, rows [][]span) {
	const gap = 3
	widths := map[int]int{}
	for _, row := range rows {
		for column, cell := range row {
			widths[column] = max(widths[column], cell.width())
		}
	}
	for _, row := range rows {
		var spans []span
		padding := 0
		for column, cell := range row {
			if cell.text != "" {
				spans = append(spans, plain(strings.Repeat(" ", padding)), cell)
				padding = 0
			}
			padding += widths[column] - cell.width() + gap
		}
		p.line(indent, spans...)
	}
}
