package tree

import (
	"bytes"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/alchemy/alchemy/schema"
)

var (
	yamlPrefix    = regexp.MustCompile(`^yaml: (line \d+: )?`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)
)

// syntaxFault places and explains an error of the YAML parser.
func syntaxFault(name string, data []byte, decoder *yaml.Decoder, err error) Fault {
	problem := yamlPrefix.ReplaceAllString(err.Error(), "")
	at, opened, offset := marks(name, decoder)
	f := Fault{At: at, Message: "not valid YAML: " + problem}
	line := []rune(Line(data, at.Line))
	column := min(at.Column-1, len(line))
	before, after := string(line[:column]), string(line[column:])
	switch anchor := unknownAnchor.FindStringSubmatch(problem); {
	case anchor != nil:
		f.At = locate(name, data, max(bytes.Index(data, []byte("*"+anchor[1])), 0))
		f.Fix = "define &" + anchor[1] + " above it, or quote a value that starts with *"
	case strings.Contains(problem, "UTF-8"), strings.Contains(problem, "control characters"), strings.Contains(problem, "invalid Unicode character") && offset > 0:
		f.At, f.Fix = locate(name, data, offset), "save the file as UTF-8 text"
	case strings.Contains(problem, "exceeded max depth"):
		f.Message = tooDeep
	case spaceAt(data, at).Line > 0:
		f.At, f.Message, f.Fix = spaceAt(data, at), "not valid YAML: a no-break space", "type a plain space in its place"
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
		f.At, f.Fix = opened, fmt.Sprintf("close this bracket, or mend line %d, column %d", at.Line, at.Column)
	case strings.Contains(problem, "mapping values are not allowed"):
		f.Fix = `line it up with its neighbours, or quote a value that holds ": "`
	case strings.Contains(problem, "expected key"), strings.Contains(problem, "expected '-'"):
		f.Fix = "line it up with its neighbours, and check the quotes"
	case strings.Contains(problem, "alphabetic or numeric"), strings.Contains(problem, "cannot start any token"):
		f.Fix = "quote the value"
	}
	return f
}

// pastedSpace is a no-break space where YAML needs a plain one, as text pasted from a web page has.
var pastedSpace = regexp.MustCompile(`^(\s*|[^:#]*[:-])\x{A0}`)

// spaceAt finds such a space on the lines just above a fault, which is where the parser notices it.
func spaceAt(data []byte, fault schema.Position) schema.Position {
	const reach = 3
	for number := fault.Line; number >= fault.Line-reach; number-- {
		if start := pastedSpace.FindString(Line(data, number)); start != "" {
			return schema.Position{File: fault.File, Line: number, Column: utf8.RuneCountInString(start)}
		}
	}
	return schema.Position{}
}

// marks reads where the parser stopped, and where the thing it was reading
// began. The library keeps both to itself, and its message often names another line.
func marks(name string, decoder *yaml.Decoder) (problem, context schema.Position, offset int) {
	parser := reflect.ValueOf(decoder).Elem().FieldByName("parser").Elem().FieldByName("parser")
	mark := func(field string) schema.Position {
		m := parser.FieldByName(field)
		return schema.Position{File: name, Line: int(m.FieldByName("line").Int()) + 1, Column: int(m.FieldByName("column").Int()) + 1}
	}
	return mark("problem_mark"), mark("context_mark"), int(parser.FieldByName("problem_offset").Int())
}

// Line is a file's line of that number, without its ending.
func Line(data []byte, number int) string {
	for line := range bytes.Lines(data) {
		if number--; number == 0 {
			return string(bytes.TrimRight(line, "\r\n"))
		}
	}
	return ""
}

func locate(name string, data []byte, offset int) schema.Position {
	return advance(schema.Position{File: name, Line: 1, Column: 1}, data[:min(offset, len(data))])
}

// advance moves a position over text.
func advance(at schema.Position, text []byte) schema.Position {
	if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
		at.Line, at.Column, text = at.Line+bytes.Count(text, []byte("\n")), 1, text[last+1:]
	}
	at.Column += utf8.RuneCount(text)
	return at
}
