package userfile

import (
	"bytes"
	"unicode/utf8"

	"github.com/alchemy/alchemy/schema"
)

// Locate is the position of a byte in a file's text.
func Locate(name string, text []byte, offset int) schema.Position {
	return Advance(schema.Position{File: name, Line: 1, Column: 1}, text[:min(offset, len(text))])
}

// Advance moves a position over text.
func Advance(at schema.Position, text []byte) schema.Position {
	if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
		at.Line, at.Column, text = at.Line+bytes.Count(text, []byte("\n")), 1, text[last+1:]
	}
	at.Column += utf8.RuneCount(text)
	return at
}

// lineOf is the line of that number, without its ending.
func lineOf(text []byte, number int) string {
	for line := range bytes.Lines(text) {
		number--
		if number == 0 {
			return string(bytes.TrimRight(line, "\r\n"))
		}
	}
	return ""
}
