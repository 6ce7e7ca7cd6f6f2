package review

import (
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/applier"
)

// look is how an action is shown.
type look struct {
	action applier.Action
	mark   Span
	past   string
}

// looks are in the order of the totals.
var looks = []look{
	{applier.Create, addedMark, "created"},
	{applier.Adopt, Aside.of("<"), "adopted"},
	{applier.Update, changedMark, "updated"},
	{applier.Recreate, Removed.of("±"), "recreated"},
	{applier.Replace, Removed.of("±"), "replaced"},
	{applier.Delete, removedMark, "deleted"},
}

func markOf(action applier.Action) Span {
	if i := slices.IndexFunc(looks, func(l look) bool { return l.action == action }); i >= 0 {
		return looks[i].mark
	}
	return Plain.of("=")
}

// actionOf calls a new resource adopted if it takes over more objects than it creates.
func actionOf(r applier.ResourceChange) applier.Action {
	objects := tally{}
	for _, o := range r.Objects {
		objects[o.Action]++
	}
	if r.Action == applier.Create && objects[applier.Adopt] > objects[applier.Create] {
		return applier.Adopt
	}
	return r.Action
}

// tally counts actions.
type tally map[applier.Action]int

func (t tally) spans(word func(look) string) []Span {
	var spans []Span
	add := func(n int, tone Tone, word string) {
		if n > 0 {
			spans = append(spans, Plain.of(", "), tone.of(fmt.Sprintf("%d %s", n, word)))
		}
	}
	for _, l := range looks {
		add(t[l.action], l.mark.Tone, word(l))
	}
	add(t[applier.None], Plain, "unchanged")
	if len(spans) == 0 {
		return []Span{Plain.of("none")}
	}
	return spans[1:]
}

func totals(changes *applier.Changes) (lines []Line) {
	resources, objects := tally{}, tally{}
	var failing []string
	for _, r := range changes.Resources {
		resources[actionOf(r)]++
		for _, o := range r.Objects {
			if o.Action != applier.None {
				objects[o.Action]++
			}
		}
		if r.Error != "" {
			failing = append(failing, r.ID)
		}
	}
	total := func(label string, spans ...Span) {
		lines = append(lines, Line{Label: Strong.of(fmt.Sprintf("%-10s", label)), Spans: spans})
	}
	planned := func(l look) string { return "to " + string(l.action) }
	if changes.Empty() && len(failing)+len(changes.Refusals) == 0 {
		lines = append(lines, line(0, Added.of("No changes.")))
	}
	for _, note := range changes.Notes {
		lines = append(lines, prose(0, noteLabel, note)...)
	}
	total("Resources:", resources.spans(planned)...)
	if len(objects) > 0 {
		total("Objects:", objects.spans(planned)...)
	}
	if len(failing) > 0 {
		total("Will fail:", Removed.of(joinWithin(failing, 100)))
	}
	if changes.Digest != "" {
		total("Digest:", Plain.of(changes.Digest))
	}
	return lines
}

// Done counts the resources that a run finished, as in "2 created, 1 deleted".
func Done(result *applier.Result) []Span {
	adopted := map[string]bool{}
	for _, r := range result.Changes.Resources {
		adopted[r.ID] = actionOf(r) == applier.Adopt
	}
	done := tally{}
	for _, outcome := range result.Resources {
		switch {
		case outcome.Status != applier.Done:
		case adopted[outcome.ID]:
			done[applier.Adopt]++
		default:
			done[outcome.Action]++
		}
	}
	return done.spans(func(l look) string { return l.past })
}
