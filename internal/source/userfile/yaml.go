package userfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/alchemy/alchemy/schema"
)

// SyntaxError is the first error in a file's YAML. Fix may be empty.
type SyntaxError struct {
	At           schema.Position
	Message, Fix string
}

// FindSyntaxError parses text that a YAML parser has refused, to say where and why. It reports false if the syntax is valid.
// linesAbove is how many lines of the file come before text.
//
// Files are read with the older releases of this library, as kubectl and Helm read them, but their errors have no positions.
func FindSyntaxError(name string, text []byte, linesAbove int) (SyntaxError, bool) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var err error
	for err == nil {
		err = decoder.Decode(new(yaml.Node))
	}
	failure, found := errors.AsType[*yaml.LoadError](err)
	if !found {
		return SyntaxError{}, false
	}
	return explain(name, text, linesAbove, failure), true
}

var unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)

// explain goes by the parser's words, since its errors have no codes.
func explain(name string, text []byte, linesAbove int, failure *yaml.LoadError) SyntaxError {
	position := func(mark yaml.Mark) schema.Position {
		// An encoding error has only an offset.
		if mark.Line == 0 {
			return Locate(name, text, mark.Index)
		}
		return schema.Position{File: name, Line: mark.Line, Column: max(mark.Column, 1)}
	}
	problem, at, opened := failure.Message, position(failure.Mark), position(failure.ContextMark)
	// The parser may stop at the file's end, past the last line that can be shown.
	if end := Locate(name, text, len(bytes.TrimRight(text, "\r\n"))); at.Line > end.Line {
		at = end
	}
	f := SyntaxError{At: at, Message: "not valid YAML: " + problem}
	line := []rune(lineOf(text, at.Line))
	column := min(at.Column-1, len(line))
	before, after := string(line[:column]), string(line[column:])
	pasted, isPasted := findPasted(text, at)
	switch anchor := unknownAnchor.FindStringSubmatch(problem); {
	case anchor != nil:
		f.Fix = "define &" + anchor[1] + " above it, or quote a value that starts with *"
	case failure.Stage == yaml.ReaderStage:
		f.Fix = "save the file as UTF-8 text"
	case strings.Contains(problem, "exceeded max depth"):
		f.Message = ErrTooDeep.Error()
	case isPasted:
		f = pasted
	case strings.HasSuffix(before, "$") && strings.HasPrefix(after, "{"):
		reference, _, _ := strings.Cut(after, "}")
		f.At.Column--
		f.Message, f.Fix = "not valid YAML: a reference inside { } or [ ] needs quotes", `quote the value: "$`+reference+`}"`
	case strings.HasPrefix(after, "\t") || strings.Contains(problem, "tab character"):
		f.Message, f.Fix = "not valid YAML: a tab in the indentation", "indent with spaces"
	case strings.Contains(problem, "expected ':'"):
		f.At, f.Fix = opened, "write it as key: value, with a space after the colon"
	case strings.Contains(problem, "end of stream"), strings.Contains(problem, "document indicator"):
		f.At, f.Message = opened, "not valid YAML: this quote is never closed"
	case strings.Contains(problem, "expected ',' or"):
		f.At, f.Fix = opened, fmt.Sprintf("close this bracket, or fix line %d, column %d", linesAbove+at.Line, at.Column)
	case strings.Contains(problem, "mapping values are not allowed"):
		f.Fix = `line it up with its neighbours, or quote a value that holds ": "`
	case strings.Contains(problem, "expected key"), strings.Contains(problem, "expected '-'"):
		f.Fix = "line it up with its neighbours, and check the quotes"
	case strings.Contains(problem, "alphabetic or numeric"), strings.Contains(problem, "cannot start any token"):
		f.Fix = "quote the value"
	}
	f.At.Line += linesAbove
	return f
}

// pastedTypos come with text from a web page or a chat. The parser notices one up to reach lines later.
var pastedTypos = []struct {
	// line has the typo in its group.
	line      *regexp.Regexp
	reach     int
	what, fix string
}{
	{regexp.MustCompile(`^(?:\s*|[^:#]*[:-])(\x{A0})`), 3, "a no-break space", "type a plain space in its place"},
	{regexp.MustCompile("^(```)"), 1, "a Markdown fence", "remove the line"},
	{regexp.MustCompile(`^\s*(//)`), 1, "// starts no comment in YAML or JSON", "write # in its place"},
}

func findPasted(text []byte, noticed schema.Position) (SyntaxError, bool) {
	for _, typo := range pastedTypos {
		for number := noticed.Line; number >= noticed.Line-typo.reach; number-- {
			line := lineOf(text, number)
			if found := typo.line.FindStringSubmatchIndex(line); found != nil {
				at := schema.Position{File: noticed.File, Line: number, Column: utf8.RuneCountInString(line[:found[2]]) + 1}
				return SyntaxError{at, "not valid YAML: " + typo.what, typo.fix}, true
			}
		}
	}
	return SyntaxError{}, false
}
