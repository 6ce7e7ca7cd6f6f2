package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// The columns at which objects, and what is said of them, start.
const (
	objectIndent = 4
	fieldIndent  = 8
)

var (
	noteLabel = Aside.of("note:")
	podsLabel = Aside.of("pods:")
)

// layout turns a folded plan into lines.
type layout struct {
	Options
	// objectHeight is the most lines for one object's fields. Zero means no limit.
	objectHeight int
}

func (l layout) sections(f folded) (sections []Section) {
	if lines := l.repeats(f.across); len(lines) > 0 {
		sections = append(sections, Section{l.acrossHeading(f.across), lines})
	}
	for _, r := range f.resources {
		lines := l.resource(r)
		toldAbove := len(lines) == 0 && slices.ContainsFunc(r.objects, func(e *entry) bool { return e.counted })
		if toldAbove || (r.Action == applier.None && len(r.Notes) == 0) {
			continue
		}
		if r.unchanged > 0 {
			text := Count(r.unchanged, "object") + " unchanged"
			if r.Action == applier.Update && len(lines) == 0 && len(r.Warnings) == 0 && r.Error == "" {
				text += ": only its record in the state is updated"
			}
			lines = append(lines, marked(objectIndent, Faint.of("="), Faint.of(text)))
		}
		heading := withCluster(marked(0, markOf(actionOf(r.ResourceChange)), Strong.of(r.ID), Faint.of(" ("+r.Kind+")")), r.Cluster)
		if r.Action == applier.Replace {
			heading.Spans = append(heading.Spans, Removed.of(" is replaced"))
		}
		sections = append(sections, Section{heading, lines})
	}
	return sections
}

func (l layout) acrossHeading(across repeats) Line {
	entries := slices.Concat(slices.Concat(across.alike...), slices.Concat(each(across.shared, func(s sharedChange) []*entry { return s.objects })...))
	ids := slices.Compact(slices.Sorted(slices.Values(each(entries, func(e *entry) string { return e.resource }))))
	return marked(0, changedMark, Strong.of(Count(len(ids), "resource")), Faint.of(" ("+joinWithin(ids, l.Width-24)+")"))
}

func (l layout) resource(r *resource) (lines []Line) {
	if r.Build != "" {
		lines = append(lines, verbLine(Aside.of("*"), "build", "an image from "+r.Build))
	}
	for _, c := range r.Cloud {
		if c.Action != applier.None {
			lines = append(lines, verbLine(markOf(c.Action), string(c.Action), c.Type+" "+c.Name))
		}
	}
	lines = append(lines, l.repeats(r.repeats)...)
	for _, e := range r.objects {
		if !e.counted {
			lines = append(lines, l.object(e)...)
		}
	}
	if r.Pending {
		lines = append(lines, marked(objectIndent, Aside.of("?"), Plain.of("its objects are known after apply")))
	}
	if l.Detail && len(r.Causes) > 0 {
		lines = append(lines, prose(objectIndent, noteLabel, "changed inputs: "+strings.Join(r.Causes, ", "))...)
	}
	for _, note := range r.Notes {
		lines = append(lines, prose(objectIndent, noteLabel, note)...)
	}
	return lines
}

func verbLine(mark Span, verb, subject string) Line {
	return Line{Indent: objectIndent, Mark: mark, Label: mark.Tone.of(fmt.Sprintf("%-6s", verb)), Spans: []Span{Plain.of(subject)}}
}

func (l layout) repeats(r repeats) (lines []Line) {
	for _, s := range r.shared {
		where := " on " + Count(len(s.objects), "object")
		if s.templates > 0 {
			where += ", " + Count(s.templates, "template")
		}
		s.Path = shortMetadata(s.Path)
		lines = append(lines, l.limited(objectIndent, []field{{s.FieldChange, where}})...)
	}
	for _, same := range r.alike {
		e, how := same[0], " with no change"
		if e.shares {
			how = " with only the changes above"
		}
		heading := verbLine(markOf(e.Action), string(e.Action), Count(len(same), "object")+how)
		if e.Rollout != nil {
			heading.Spans[0].Text += ": " + joinWithin(distinctNames(same), l.Width-heading.width()-2)
		}
		lines = append(append(lines, withUnverified(heading, e)), l.remarks(e)...)
	}
	return lines
}

// distinctNames names the entries in the shortest way that tells them all apart.
func distinctNames(entries []*entry) (names []string) {
	for _, name := range []func(*entry) string{
		func(e *entry) string { return e.Name },
		func(e *entry) string { return strings.TrimPrefix(e.Namespace+"/"+e.Name, "/") },
		func(e *entry) string { return e.String() + onCluster(e.cluster) },
	} {
		if names = each(entries, name); len(groups(entries, name)) == len(entries) {
			break
		}
	}
	return names
}

// shortMetadata reads like "label helm.sh/chart".
func shortMetadata(path string) string {
	for _, noun := range []string{"label", "annotation"} {
		if parent := "metadata." + noun + "s"; fields.Under(path, parent) && path != parent && !strings.Contains(path, textSeparator) {
			return noun + " " + strings.Trim(path[len(parent):], `.["]`)
		}
	}
	return path
}

func withCluster(heading Line, cluster string) Line {
	if cluster != "" {
		heading.Spans = append(heading.Spans, Faint.of(onCluster(cluster)))
	}
	return heading
}

func withUnverified(heading Line, e *entry) Line {
	if e.Unverified {
		heading.Spans = append(heading.Spans, Faint.of(" (unverified)"))
	}
	return heading
}

func (l layout) object(e *entry) []Line {
	verb, subject := string(e.Action), e.String()
	if e.Action == applier.None {
		verb = "keep"
	}
	if isKind(e.ObjectRef, object.CRD) && e.schema.summary(0) != "" {
		subject = "CRD " + e.Name
	}
	heading := withUnverified(withCluster(verbLine(markOf(e.Action), verb, subject), e.Cluster), e)
	if summary := e.schema.summary(l.Width - heading.width() - 2); summary != "" {
		heading.Spans = append(heading.Spans, Plain.of(": "+summary))
	}
	lines := []Line{heading}
	if l.Detail {
		lines = append(lines, l.body(e.Body)...)
	} else if summary := essentials(e.ObjectRef, e.Body); summary != "" {
		lines = append(lines, line(fieldIndent, Faint.of(summary)))
	}
	lines = append(lines, l.limited(fieldIndent, each(e.changes, func(c change) field {
		if c.times > 1 {
			return field{c.FieldChange, fmt.Sprintf(" in %d places", c.times)}
		}
		return field{FieldChange: c.FieldChange}
	}))...)
	return append(lines, l.remarks(e)...)
}

// remarks follow an object's fields.
func (l layout) remarks(e *entry) (lines []Line) {
	if r := e.Rollout; r != nil {
		lines = prose(fieldIndent, podsLabel, r.Summary)
		// Where every field above is a cause, naming them again says nothing.
		outsideTemplate := func(c change) bool { return !fields.Under(c.Path, "spec.template") }
		if len(r.Causes) > 0 && slices.ContainsFunc(e.changes, outsideTemplate) {
			lines = append(lines, line(lines[0].Hang(), Plain.of("caused by "+joinWithin(r.Causes, l.Width-lines[0].Hang()-10))))
		}
	}
	if len(e.Cascade) > 0 {
		lines = append(lines, line(fieldIndent, Removed.of("also deletes "+Count(len(e.Cascade), "object"))))
	}
	if e.Note != "" {
		lines = append(lines, prose(fieldIndent, noteLabel, e.Note)...)
	}
	return lines
}

// worthStarting is the fewest lines in which the start of a long diff says more than its summary.
const worthStarting = 20

// limited keeps an object's fields within its height. Long ones are cut or shrink to a line, and then the last are only counted.
func (l layout) limited(indent int, changed []field) (lines []Line) {
	if l.objectHeight == 0 {
		return slices.Concat(each(changed, func(f field) []Line { return l.field(indent, f) })...)
	}
	var rest []Line
	spare := l.objectHeight - len(changed)
	if spare < 0 {
		rest = []Line{line(indent, Faint.of("… "+Count(1-spare, "more field")+"; --detail shows them"))}
		slices.SortStableFunc(changed, func(a, b field) int { return a.displayOrder() - b.displayOrder() })
		changed, spare = changed[:l.objectHeight-1], 0
	}
	for _, f := range changed {
		shown := l.field(indent, f)
		switch {
		case len(shown)-1 <= spare:
		case spare >= worthStarting:
			shown = append(shown[:spare], line(indent+4, Faint.of("… "+Count(len(shown)-spare, "more line")+"; --detail shows them")))
		default:
			shown = []Line{l.summarised(shown)}
		}
		lines, spare = append(lines, shown...), spare-(len(shown)-1)
	}
	return append(lines, rest...)
}

// displayOrder orders the fields of which only some can be shown: an image before a checksum, and a lost value before a new one.
func (f field) displayOrder() int {
	switch {
	case fields.Under(strings.TrimPrefix(f.Path, "spec.template."), "metadata"):
		return 2
	case f.Before == nil:
		return 1
	}
	return 0
}
