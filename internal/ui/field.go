package ui

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/applier"
)

const (
	// widestInline is the most room that two values may take to share their field's line.
	widestInline = 56
	// diffContext is how many unchanged lines are shown around a changed one.
	diffContext = 2
)

// value is a field's value as lines of text. An absent field has none.
type value struct {
	lines []string
	// block values are shown under their field: maps, lists and text of several lines.
	block bool
}

func readValue(raw json.RawMessage) value {
	if len(raw) == 0 {
		return value{}
	}
	var text string
	if raw[0] == '"' && json.Unmarshal(raw, &text) == nil {
		if strings.Contains(text, "\n") {
			return value{strings.Split(text, "\n"), true}
		}
		return value{lines: []string{strconv.Quote(text)}}
	}
	if filled := len(raw) > 2 && (raw[0] == '{' || raw[0] == '['); filled {
		if tree, err := yaml.JSONToYAML(raw); err == nil {
			return value{strings.Split(string(tree), "\n"), true}
		}
	}
	return value{lines: []string{string(raw)}}
}

func (p *page) fieldChange(indent int, f applier.FieldChange) {
	before, after := readValue(f.Before), readValue(f.After)
	mark := yellow("~ ")
	switch {
	case f.Before == nil:
		mark = green("+ ")
	case f.After == nil:
		mark = red("- ")
	}
	line := []span{mark, plain(f.Path + ":")}
	var by span
	if f.Manager != "" {
		by = dim(" (changed by " + f.Manager + ")")
	}
	both := f.Before != nil && f.After != nil
	if before.block || after.block || both && len(before.lines[0])+len(after.lines[0]) > widestInline {
		p.line(indent, append(line, by)...)
		p.lineDiff(indent+4, before.lines, after.lines)
		return
	}
	line = append(append(line, plain(" ")), styled(red, before.lines)...)
	if both {
		line = append(line, plain(" → "))
	}
	p.line(indent, append(append(line, styled(green, after.lines)...), by)...)
}

func (p *page) lineDiff(indent int, before, after []string) {
	// A last newline is shown only where it is one of the differences.
	ends := func(lines []string) bool { return len(lines) == 0 || lines[len(lines)-1] == "" }
	if ends(before) && ends(after) {
		before, after = before[:max(len(before)-1, 0)], after[:max(len(after)-1, 0)]
	}
	show := func(s style, mark string, lines []string) {
		for _, line := range lines {
			p.line(indent, s(mark+line))
		}
	}
	shown := 0
	fold := func(upTo int) {
		if upTo > shown {
			p.line(indent, dim("  … "+count(upTo-shown, "line")+" unchanged"))
		}
	}
	for _, hunk := range difflib.NewMatcher(before, after).GetGroupedOpCodes(diffContext) {
		fold(hunk[0].I1)
		for _, op := range hunk {
			if op.Tag == 'e' {
				show(dim, "  ", before[op.I1:op.I2])
			} else {
				show(red, "- ", before[op.I1:op.I2])
				show(green, "+ ", after[op.J1:op.J2])
			}
			shown = op.I2
		}
	}
	fold(len(before))
}
