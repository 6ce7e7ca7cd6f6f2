package review

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/applier"
)

// textContext is how many unchanged lines of a text are shown around a changed one.
const textContext = 2

// field is a change to show, and what to say after it, such as " on 120 objects".
type field struct {
	applier.FieldChange
	aside string
}

// fieldLines shows changes to one object's fields, with none folded or left out.
func fieldLines(indent int, changed []applier.FieldChange, o Options) []Line {
	var all []field
	for _, c := range changed {
		for _, f := range byKey(c) {
			all = append(all, field{FieldChange: f})
			if f.Manager != "" {
				all[len(all)-1].aside = " (changed by " + f.Manager + ")"
			}
		}
	}
	return layout{Options: o}.limited(indent, all)
}

// field is one line if the values fit on it, and else a heading and a diff of their lines.
func (l layout) field(indent int, f field) []Line {
	mark := changedMark
	switch {
	case f.Before == nil:
		mark = addedMark
	case f.After == nil:
		mark = removedMark
	}
	forms := l.inlineForms(f.FieldChange)
	shortPath := f.Path
	if rest, found := strings.CutPrefix(f.Path, "spec.template.spec."); found && !l.Detail {
		shortPath = "…" + rest
	}
	for _, form := range forms {
		for _, path := range []string{f.Path, shortPath} {
			if whole := marked(indent, mark, slices.Concat([]Span{Plain.of(path + ": ")}, form, []Span{Faint.of(f.aside)})...); whole.width() <= l.Width {
				return []Line{whole}
			}
		}
	}
	return append([]Line{marked(indent, mark, Plain.of(shortPath+":"), Faint.of(f.aside))}, l.diff(indent+4, f.Before, f.After)...)
}

// inlineForms are the ways to give the values on one line, the fullest first. Text of several lines has none.
func (l layout) inlineForms(f applier.FieldChange) [][]Span {
	before, wasText := asText(f.Before)
	after, isText := asText(f.After)
	switch {
	case !strings.Contains(before+after, "\n"):
	case before == after:
		return [][]Span{{Plain.of("a secret in it changes")}} // nothing else shows as equal
	default:
		return nil
	}
	pairs := [][2]string{{OneLine(f.Before), OneLine(f.After)}}
	switch {
	case l.Detail:
	case wasText && isText:
		pairs = append(pairs, shorterForms(before, after)...)
	case f.Before == nil || f.After == nil:
		pairs = append(pairs, [2]string{withoutName(f.Path, pairs[0][0]), withoutName(f.Path, pairs[0][1])})
	}
	return each(pairs, func(pair [2]string) []Span {
		if f.Before == nil || f.After == nil {
			return []Span{Removed.of(pair[0]), Added.of(pair[1])}
		}
		return []Span{Removed.of(pair[0]), Plain.of(" → "), Added.of(pair[1])}
	})
}

// withoutName leaves out of a list's entry the name that ends its path.
func withoutName(path, entry string) string {
	name := strings.TrimSuffix(path[strings.LastIndex(path, "[")+1:], "]")
	if rest, found := strings.CutPrefix(entry, `{"name":`+strconv.Quote(name)); found {
		return "{" + strings.TrimPrefix(rest, ",")
	}
	return entry
}

// OneLine is a value as compact JSON, with its text as it is.
func OneLine(raw json.RawMessage) string {
	if text, ok := asText(raw); ok {
		return strconv.Quote(text)
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil || value == nil {
		return string(raw)
	}
	return string(encode(value))
}

// valueLines are a text's lines, a list's entries if each fits on a line, or else the value as YAML.
func valueLines(raw json.RawMessage, entries bool) []string {
	var list []json.RawMessage
	switch text, isText := asText(raw); {
	case raw == nil:
		return nil
	case isText && strings.Contains(text, "\n"):
		return strings.Split(text, "\n")
	case entries && json.Unmarshal(raw, &list) == nil:
		return each(list, OneLine)
	case raw[0] == '{' || raw[0] == '[':
		if tree, err := yaml.JSONToYAML(raw); err == nil {
			return strings.Split(strings.TrimSuffix(string(tree), "\n"), "\n")
		}
	}
	return []string{OneLine(raw)}
}

// isShortList is true of a list each of whose entries fits in room, and of an absent value.
func isShortList(raw json.RawMessage, room int) bool {
	return raw == nil || raw[0] == '[' && !slices.ContainsFunc(valueLines(raw, true), func(entry string) bool { return length(entry) > room })
}

func (l layout) diff(indent int, oldValue, newValue json.RawMessage) (lines []Line) {
	room := l.Width - indent - 2
	entries := !l.Detail && isShortList(oldValue, room) && isShortList(newValue, room)
	before, after := valueLines(oldValue, entries), valueLines(newValue, entries)
	// A last newline is shown only where it is one of the differences.
	ends := func(lines []string) bool { return len(lines) == 0 || lines[len(lines)-1] == "" }
	if ends(before) && ends(after) {
		before, after = before[:max(len(before)-1, 0)], after[:max(len(after)-1, 0)]
	}
	show := func(mark Span, texts, others []string) {
		for i, text := range texts {
			if other := ""; !l.Detail {
				if len(others) == len(texts) {
					other = others[i]
				}
				text = aroundDifference(text, other, room)
			}
			lines = append(lines, marked(indent, mark, mark.Tone.of(text)))
		}
	}
	// unchanged shows the lines between two edits: a few next to each, and a count of the rest.
	unchanged := func(same []string, afterEdit, beforeEdit int) {
		switch skipped := len(same) - afterEdit - beforeEdit; {
		case entries:
		case skipped <= 0:
			show(Faint.of(" "), same, nil)
		default:
			show(Faint.of(" "), same[:afterEdit], nil)
			lines = append(lines, line(indent+2, Faint.of("… "+Count(skipped, "line")+" unchanged")))
			show(Faint.of(" "), same[len(same)-beforeEdit:], nil)
		}
	}
	shown, context := 0, 0
	for _, e := range editsBetween(before, after) {
		unchanged(before[shown:e.from], context, textContext)
		show(removedMark, before[e.from:e.to], e.added)
		show(addedMark, e.added, before[e.from:e.to])
		shown, context = e.to, textContext
	}
	unchanged(before[shown:], context, 0)
	return lines
}

// summarised is a field's heading, with the start of its one line, or a count of its lines.
func (l layout) summarised(shown []Line) Line {
	heading, marks := shown[0], map[Span]int{}
	for _, diffLine := range shown[1:] {
		marks[diffLine.Mark]++
	}
	summary := Faint.of(fmt.Sprintf("(lines: +%d -%d)", marks[addedMark], marks[removedMark]))
	if room := l.Width - heading.width() - 1; len(shown) == 2 && heading.Mark == shown[1].Mark && room > leadIn {
		summary = shown[1].Spans[0]
		summary.Text = aroundDifference(summary.Text, "", room)
	}
	heading.Spans = append(heading.Spans, Plain.of(" "), summary)
	return heading
}

// body shows all of a created object.
func (l layout) body(raw json.RawMessage) []Line {
	return each(valueLines(raw, false), func(text string) Line { return marked(fieldIndent, addedMark, Added.of(text)) })
}
