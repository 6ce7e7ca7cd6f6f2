package compiler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// Error is one error in a user's file.
type Error struct {
	Position schema.Position `json:"position"`
	// Path leads to the field, such as resources.web.replicas.
	Path    string `json:"path,omitempty"`
	Message string `json:"message"`
	// Line is the text of the line at Position.
	Line string `json:"line,omitempty"`
	Fix  string `json:"fix,omitempty"`
}

// Errors is every error of a run, in the order of the files.
type Errors []Error

func (e Errors) Error() string {
	texts := make([]string, len(e))
	for i, one := range e {
		texts[i] = one.Error()
	}
	return strings.Join(texts, "\n")
}

// Error is the text for a terminal: the place and the message, the source line, and the fix.
func (e Error) Error() string {
	heading := slices.DeleteFunc([]string{e.Position.String(), e.Path, e.Message}, func(s string) bool { return s == "" })
	lines := strings.Split(strings.ReplaceAll(strings.Join(heading, ": "), "\n", "\n  "), "\n")
	if strings.TrimSpace(e.Line) != "" {
		text, column := excerpt(e.Line, e.Position.Column)
		number := strconv.Itoa(e.Position.Line)
		lines = append(lines, fmt.Sprintf("  %s | %s", number, text))
		if column > 0 {
			lines = append(lines, fmt.Sprintf("  %*s | %*s", len(number), "", column, "^"))
		}
	}
	if e.Fix != "" {
		lines = append(lines, "  "+e.Fix)
	}
	for i, line := range lines {
		lines[i] = strings.Map(printable, line)
	}
	return strings.Join(lines, "\n")
}

// excerpt cuts a long line down to the part around the column.
func excerpt(line string, column int) (string, int) {
	const width = 120
	runes := []rune(line)
	column = min(column, len(runes)+1)
	if start := column - width/2; len(runes) > width && start > 1 {
		runes, column = append([]rune("…"), runes[start:]...), column-start+1
	}
	if len(runes) > width {
		runes = append(runes[:width], '…')
	}
	return string(runes), column
}

// printable keeps a file's control characters from a terminal, and each character one column wide.
func printable(r rune) rune {
	switch {
	case r == '\t':
		return ' '
	case unicode.IsControl(r):
		return unicode.ReplacementChar
	}
	return r
}

// newErrors sorts the errors, gives each once, and looks up their lines.
func newErrors(diags []tree.Diagnostic) Errors {
	diags = tree.Distinct(diags)
	slices.SortStableFunc(diags, func(a, b tree.Diagnostic) int {
		return cmp.Or(cmp.Compare(a.At.File, b.At.File), cmp.Compare(a.At.Line, b.At.Line), cmp.Compare(a.At.Column, b.At.Column))
	})
	list := make(Errors, len(diags))
	var lines []string
	for i, f := range diags {
		if i == 0 || f.At.File != diags[i-1].At.File {
			// A file that cannot be read has no line to show.
			data, _ := userfile.ReadText(f.At.File)
			lines = strings.Split(string(data), "\n")
		}
		f.At = narrow(lines, f)
		list[i] = Error{Position: f.At, Path: f.Path.String(), Message: fetch.Redact(f.Message), Fix: f.Fix}
		if f.At.Line > 0 && f.At.Line <= len(lines) {
			list[i].Line = fetch.Redact(strings.TrimSuffix(lines[f.At.Line-1], "\r"))
		}
	}
	return list
}

// narrow moves a position from the start of a string, which may have many lines, to the offending reference.
func narrow(lines []string, f tree.Diagnostic) schema.Position {
	for number := f.At.Line; f.Near != "" && number > 0 && number <= len(lines); number++ {
		// An escaped reference is plain text.
		line := []rune(strings.ReplaceAll(lines[number-1], "$"+f.Near, "__"+f.Near[1:]))
		start := 0
		if number == f.At.Line {
			start = min(max(f.At.Column-1, 0), len(line))
		}
		if before, _, found := strings.Cut(string(line[start:]), f.Near); found {
			return schema.Position{File: f.At.File, Line: number, Column: start + utf8.RuneCountInString(before) + 1}
		}
	}
	return f.At
}

// exported turns the errors that an internal package returned into Errors.
func exported(err error) error {
	if diags, ok := errors.AsType[tree.Diagnostics](err); ok {
		return newErrors(diags)
	}
	return err
}

// failure is the error for a run with these errors. Those of a cancelled run mean nothing.
func failure(ctx context.Context, diags []tree.Diagnostic) error {
	if err := ctx.Err(); err != nil || len(diags) == 0 {
		return err
	}
	return newErrors(diags)
}
