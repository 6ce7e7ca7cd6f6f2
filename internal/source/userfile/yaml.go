package userfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/alchemy/alchemy/schema"
)

// SyntaxError is the first slip in a file's YAML. Fix may be empty.
type SyntaxError struct {
	At           schema.Position
	Message, Fix string
}

// FindSyntaxError parses text that a YAML parser has refused, to say where and why. It reports false if the syntax is sound.
// linesAbove is how many lines of the file come before text.
func FindSyntaxError(name string, text []byte, linesAbove int) (SyntaxError, bool) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		switch err := decoder.Decode(new(yaml.Node)); {
		case errors.Is(err, io.EOF):
			return SyntaxError{}, false
		case err != nil:
			return explain(name, text, linesAbove, decoder, err), true
		}
	}
}

var (
	yamlPrefix    = regexp.MustCompile(`^yaml: (line \d+: )?`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)
)

// explain goes by the parser's words, since its errors have no codes.
func explain(name string, text []byte, linesAbove int, decoder *yaml.Decoder, err error) SyntaxError {
	problem := yamlPrefix.ReplaceAllString(err.Error(), "")
	at, opened, offset := marks(name, decoder)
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
		f.At = Locate(name, text, max(bytes.Index(text, []byte("*"+anchor[1])), 0))
		f.Fix = "define &" + anchor[1] + " above it, or quote a value that starts with *"
	case strings.Contains(problem, "UTF-8"), strings.Contains(problem, "control characters"), strings.Contains(problem, "invalid Unicode character") && offset > 0:
		f.At, f.Fix = Locate(name, text, offset), "save the file as UTF-8 text"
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
		f.At, f.Fix = opened, fmt.Sprintf("close this bracket, or mend line %d, column %d", linesAbove+at.Line, at.Column)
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
	// line has the slip in its group.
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

// marks reads where the parser stopped, and where the thing it was reading
// began. The library keeps both to itself, and its message often names another line.
// TestTheParserStillHasItsMarks fails if a new release of it moves them.
func marks(name string, decoder *yaml.Decoder) (problem, context schema.Position, offset int) {
	parser := reflect.ValueOf(decoder).Elem().FieldByName("parser").Elem().FieldByName("parser")
	mark := func(field string) schema.Position {
		m := parser.FieldByName(field)
		return schema.Position{File: name, Line: int(m.FieldByName("line").Int()) + 1, Column: int(m.FieldByName("column").Int()) + 1}
	}
	return mark("problem_mark"), mark("context_mark"), int(parser.FieldByName("problem_offset").Int())
}
