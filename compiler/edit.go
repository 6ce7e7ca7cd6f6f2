package compiler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// Edit raises a version or a git tag in one of the user's files.
type Edit struct {
	Position schema.Position `json:"position"`
	Resource string          `json:"resource"`
	Source   string          `json:"source"`
	From     string          `json:"from"`
	To       string          `json:"to"`
	// Manual is why the user must make the edit. It is empty if Update has made it.
	Manual string `json:"manual,omitempty"`

	// written is the whole scalar at Position. It ends with From.
	written string
}

func (e Edit) raised() string { return strings.TrimSuffix(e.written, e.From) + e.To }

// planEdits lists the edits that the latest versions need, in the order of the files.
func planEdits(ctx context.Context, stages survey) (edits []Edit, err error) {
	newest, err := askSources(ctx, stages.uses())
	if err != nil {
		return nil, err
	}
	for _, stage := range stages {
		for _, use := range stage.uses {
			to := newest[use.Source].Raised
			// What a remote source names is not the user's to edit.
			if _, err := os.Stat(use.File); to == "" || use.File != "" && err != nil {
				continue
			}
			edit := editOf(use, stage.Written[use.Resource].Spec, to)
			if !slices.Contains(edits, edit) {
				edits = append(edits, edit)
			}
		}
	}
	for i, edit := range edits {
		if edit.Manual == "" && slices.ContainsFunc(edits, func(other Edit) bool { return other.Position == edit.Position && other.To != edit.To }) {
			edits[i].Manual = "another source shares this version, and has a different latest one"
		}
	}
	slices.SortStableFunc(edits, func(a, b Edit) int {
		return cmp.Or(cmp.Compare(a.Position.File, b.Position.File), cmp.Compare(a.Position.Line, b.Position.Line), cmp.Compare(a.Position.Column, b.Position.Column))
	})
	return edits, nil
}

// editOf takes the resource's fields, which are nil if it did not compile.
func editOf(use fetch.Use, spec *tree.Node, to string) Edit {
	e := Edit{Position: schema.Position{File: use.File}, Resource: use.Resource, Source: use.Source.String(), From: use.Source.Range + use.Source.Ref, To: to}
	field := cmp.Or(spec.Get("version"), spec.Get("chart"))
	if use.Source.Git != "" {
		field = spec.Get("ref")
	}
	switch {
	case use.File != "":
		e.Manual = "it is not in a stack file"
		return e
	case field == nil:
		e.Manual = "its pinned content can no longer be fetched"
		return e
	}
	e.Position, e.written = field.At, field.Text
	text, _ := os.ReadFile(e.Position.File) // an unreadable file has no such text
	switch _, isFound := e.applyTo(string(text)); {
	case use.Fixed:
		e.Manual = "its digest must change too"
	case field.Via == "" && !utf8.Valid(text):
		e.Manual = "the file is not UTF-8"
	case field.Via != "" || !isFound && userfile.IsYAMLOrJSON(e.Position.File):
		e.Manual = "it comes from a param or an expression"
	case !userfile.IsYAMLOrJSON(e.Position.File):
		e.Manual = "it is not written in YAML"
	case field != spec.Get("chart") && use.Source.Chart != "" && strings.HasSuffix(spec.Get("chart").Text, ":"+e.From):
		e.Manual = "the chart's address has the version too"
	}
	return e
}

// scalarStart matches what may come between a YAML node's position and its text.
var scalarStart = regexp.MustCompile(`^(?:[&!]\S+\s+)*["']?`)

// lineWithEnd ends a line where YAML does.
var lineWithEnd = regexp.MustCompile(`[^\r\n]*(?:\r\n?|\n|$)`)

// applyTo changes only the version's own bytes. It fails unless the scalar is at the position, as it was read.
func (e Edit) applyTo(text string) (edited string, ok bool) {
	lines := lineWithEnd.FindAllString(text, -1)
	if e.Position.Line < 1 || e.Position.Line > len(lines) || e.Position.Column < 1 || !strings.HasSuffix(e.written, e.From) {
		return "", false
	}
	line := []rune(lines[e.Position.Line-1])
	column := min(e.Position.Column-1, len(line))
	start := scalarStart.FindString(string(line[column:]))
	rest, ok := strings.CutPrefix(string(line[column:]), start+e.written)
	raised := e.raised()
	if start == "" && strings.HasSuffix(e.Position.File, ".json") {
		raised = strconv.Quote(raised) // it was a number
	}
	lines[e.Position.Line-1] = string(line[:column]) + start + raised + rest
	return strings.Join(lines, ""), ok
}

func raisedTexts(edits []Edit) map[schema.Position]string {
	texts := map[schema.Position]string{}
	for _, edit := range edits {
		if edit.Manual == "" {
			texts[edit.Position] = edit.raised()
		}
	}
	return texts
}

// applyEdits takes sorted edits. It works from the end, so that positions stay right, and writes only if all of them apply.
func applyEdits(edits []Edit) (err error) {
	files, done := map[string]string{}, map[schema.Position]bool{}
	for _, edit := range slices.Backward(edits) {
		name := edit.Position.File
		if edit.Manual != "" || done[edit.Position] {
			continue
		}
		if _, isRead := files[name]; !isRead {
			text, _ := os.ReadFile(name) // applyTo fails if this did
			files[name] = string(text)
		}
		if files[name], done[edit.Position] = edit.applyTo(files[name]); !done[edit.Position] {
			return fmt.Errorf("%s changed during the update: run it again", name)
		}
	}
	for name, text := range files {
		err = errors.Join(err, userfile.Write(name, []byte(text), 0o644))
	}
	return err
}
