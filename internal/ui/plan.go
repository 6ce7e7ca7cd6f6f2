package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier"
)

// Plan shows changes on standard output.
func (t *Terminal) Plan(changes *applier.Changes) {
	t.result(func(p *page) { p.plan(changes) })
}

// PlanAside shows changes on standard error, for when standard output is kept for JSON.
func (t *Terminal) PlanAside(changes *applier.Changes) {
	t.aside(func(p *page) { p.plan(changes) })
}

func (p *page) plan(changes *applier.Changes) {
	p.line(0, bold("Plan for "+title(changes.Stack, changes.Stage)))
	resources, objects := tally{}, tally{}
	var failing []string
	for _, r := range changes.Resources {
		resources[r.Action]++
		for _, o := range r.Objects {
			if o.Action != applier.None {
				objects[o.Action]++
			}
		}
		if r.Error != "" {
			failing = append(failing, r.ID)
		}
		if r.Action != applier.None || r.Error != "" || len(r.Notes)+len(r.Warnings) > 0 {
			p.line(0)
			p.resourceChange(r)
		}
	}
	p.line(0)
	for _, refusal := range changes.Refusals {
		p.text(0, red("refused: "), plain(refusal))
		p.line(0)
	}
	if changes.Empty() && len(failing)+len(changes.Refusals) == 0 {
		p.line(0, green("No changes."))
	}
	p.line(0, append([]span{bold("Resources: ")}, resources.planned()...)...)
	if len(objects) > 0 {
		p.line(0, append([]span{bold("Objects:   ")}, objects.planned()...)...)
	}
	if len(failing) > 0 {
		p.line(0, bold("Will fail: "), red(brief(failing)))
	}
	p.line(0, bold("Digest:    "), plain(changes.Digest))
}

func (p *page) resourceChange(r applier.ResourceChange) {
	l := lookOf(r.Action)
	heading := []span{l.style(l.mark + " "), bold(r.ID), dim(" (" + r.Kind + ")")}
	if r.Action == applier.Replace {
		heading = append(heading, l.style(" is replaced"))
	}
	p.line(0, heading...)
	if r.Build != "" {
		p.line(4, cyan(verb("*", "build")), plain("an image from "+r.Build))
	}
	for _, c := range r.Cloud {
		if l := lookOf(c.Action); c.Action != applier.None {
			p.line(4, l.style(verb(l.mark, string(c.Action))), plain(c.Type+" "+c.Name))
		}
	}
	folded := 0
	for _, o := range r.Objects {
		if o.Action == applier.None && o.Note == "" {
			folded++
		} else {
			p.objectChange(o)
		}
	}
	if folded > 0 {
		p.line(4, dim("= "+count(folded, "object")+" unchanged"))
	}
	if r.Pending {
		p.line(4, cyan("? "), plain("its objects are known after apply"))
	}
	for _, note := range r.Notes {
		p.text(4, cyan("note: "), plain(note))
	}
	for _, warning := range r.Warnings {
		p.text(4, yellow("warning: "), plain(warning))
	}
	if r.Error != "" {
		p.text(4, red("error: "), plain(r.Error))
	}
}

// verb is the first column of an object's line.
func verb(mark, word string) string { return fmt.Sprintf("%s %-6s ", mark, word) }

func (p *page) objectChange(o applier.ObjectChange) {
	l, word := lookOf(o.Action), string(o.Action)
	if o.Action == applier.None {
		word = "keep"
	}
	heading := []span{l.style(verb(l.mark, word)), plain(o.String())}
	if o.Unverified {
		heading = append(heading, dim(" (unverified)"))
	}
	p.line(4, heading...)
	for _, field := range o.Fields {
		p.fieldChange(8, field)
	}
	if o.Rollout != nil {
		p.rollout(o.Rollout, o.Fields)
	}
	if len(o.Cascade) > 0 {
		p.line(8, red("takes "+count(len(o.Cascade), "object")+" with it:"))
		for _, taken := range o.Cascade {
			p.line(10, red("- "), plain(taken.String()))
		}
	}
	if o.Note != "" {
		p.text(8, cyan("note: "), plain(o.Note))
	}
}

func (p *page) rollout(r *applier.Rollout, fields []applier.FieldChange) {
	p.text(8, cyan("pods: "), plain(r.Summary))
	// Where every field above is a cause, naming them again says nothing.
	bystander := func(f applier.FieldChange) bool { return !slices.Contains(r.Causes, f.Path) }
	if len(r.Causes) > 0 && slices.ContainsFunc(fields, bystander) {
		p.line(14, plain("caused by "+strings.Join(r.Causes, ", ")))
	}
}
