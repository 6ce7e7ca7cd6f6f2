package review

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/applier"
)

// These are only shown in totals, where "delete" would mislead.
const (
	// remove is for a resource that leaves the stack, keeps objects and deletes none.
	remove applier.Action = "remove from the stack"
	// leave is for an object that the stack gives up and does not delete.
	leave applier.Action = "leave in the cluster"
)

// actionStyle is how an action is shown.
type actionStyle struct {
	action applier.Action
	mark   Span
	past   string
}

// actionStyles are in the order of the totals.
var actionStyles = []actionStyle{
	{applier.Create, addedMark, "created"},
	{applier.Adopt, Aside.of("<"), "adopted"},
	{applier.Update, changedMark, "updated"},
	{applier.Recreate, Removed.of("±"), "recreated"},
	{applier.Replace, Removed.of("±"), "replaced"},
	{applier.Delete, removedMark, "deleted"},
	{remove, removedMark, "removed from the stack"},
	{leave, Plain.of("="), "left in the cluster"},
}

func markOf(action applier.Action) Span {
	if i := slices.IndexFunc(actionStyles, func(l actionStyle) bool { return l.action == action }); i >= 0 {
		return actionStyles[i].mark
	}
	return Plain.of("=")
}

// actionOf goes by what happens to the resource's objects. A new one is adopted if it takes over more than it creates.
func actionOf(r applier.ResourceChange) applier.Action {
	objects := tally{}
	for _, o := range r.Objects {
		objects[o.Action]++
	}
	switch {
	case r.Action == applier.Create && objects[applier.Adopt] > objects[applier.Create]:
		return applier.Adopt
	case r.Action == applier.Delete && objects[applier.Delete]+cloudDeletes(r) == 0 && slices.ContainsFunc(r.Objects, func(o applier.ObjectChange) bool { return o.Kept }):
		return remove
	}
	return r.Action
}

func cloudDeletes(r applier.ResourceChange) (n int) {
	for _, c := range r.Cloud {
		if c.Action == applier.Delete {
			n++
		}
	}
	return n
}

// countObjects counts the objects that change, and those that the stack leaves in the cluster.
func countObjects(changes *applier.Changes) tally {
	type identity struct{ cluster, kind, namespace, name string }
	objects, left := tally{}, map[identity]bool{}
	for _, o := range objectsWhere(changes, func(applier.ObjectChange) bool { return true }) {
		if o.Action != applier.None {
			objects[o.Action]++
		}
		// An object that one resource gives up is not left behind if another still has it, or deletes it.
		id := identity{o.Cluster, kindOf(o.ObjectRef).String(), o.Namespace, o.Name}
		soFar, seen := left[id]
		left[id] = o.Kept && (soFar || !seen)
	}
	for _, isLeft := range left {
		if isLeft {
			objects[leave]++
		}
	}
	return objects
}

// tally counts actions.
type tally map[applier.Action]int

func (t tally) spans(word func(actionStyle) string) []Span {
	var spans []Span
	add := func(n int, tone Tone, word string) {
		if n > 0 {
			spans = append(spans, Plain.of(", "), tone.of(fmt.Sprintf("%d %s", n, word)))
		}
	}
	for _, l := range actionStyles {
		add(t[l.action], l.mark.Tone, word(l))
	}
	add(t[applier.None], Plain, "unchanged")
	if len(spans) == 0 {
		return []Span{Plain.of("none")}
	}
	return spans[1:]
}

func totals(changes *applier.Changes) (lines []Line) {
	resources, objects := tally{}, countObjects(changes)
	var failing []string
	for _, r := range changes.Resources {
		resources[actionOf(r)]++
		if r.Error != "" {
			failing = append(failing, r.ID)
		}
	}
	total := func(label string, spans ...Span) {
		lines = append(lines, Line{Label: Strong.of(fmt.Sprintf("%-10s", label)), Spans: spans})
	}
	planned := func(l actionStyle) string { return "to " + string(l.action) }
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

// Done counts what a successful run did, as in "2 created, 1 deleted. Objects: 3 left in the cluster".
func Done(result *applier.Result) []Span {
	shown := map[string]applier.Action{}
	for _, r := range result.Changes.Resources {
		if r.Action != applier.None { // a second pass may yet have changed it
			shown[r.ID] = actionOf(r)
		}
	}
	done := tally{}
	for _, outcome := range result.Resources {
		if outcome.Status == applier.Done {
			done[cmp.Or(shown[outcome.ID], outcome.Action)]++
		}
	}
	spans := done.spans(func(l actionStyle) string { return l.past })
	if left := countObjects(result.Changes)[leave]; left > 0 {
		spans = append(spans, Plain.of(fmt.Sprintf(". Objects: %d left in the cluster", left)))
	}
	return spans
}

// Destroyed counts what a successful destroy did, as in "0 objects deleted, 7 left in the cluster".
func Destroyed(result *applier.Result) string {
	objects, cloud := countObjects(result.Changes), 0
	for _, r := range result.Changes.Resources {
		cloud += cloudDeletes(r)
	}
	text := Count(objects[applier.Delete], "object") + " deleted"
	if objects[leave] > 0 {
		text += fmt.Sprintf(", %d left in the cluster", objects[leave])
	}
	if cloud > 0 {
		text += ", " + Count(cloud, "cloud resource") + " deleted"
	}
	return text
}
