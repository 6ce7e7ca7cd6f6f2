package review

import (
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/applier"
)

// Drift lists what was deleted or changed out of band, and what was repaired.
func Drift(report *applier.DriftReport, o Options) Review {
	name := Title(report.Stack, report.Stage)
	r := Review{Title: line(0, Added.of("No drift"), Plain.of(" in "+name+"."))}
	if len(report.Failures) > 0 {
		r.Title = line(0, Plain.of("No drift in the objects of "+name+" that could be checked."))
	}
	if len(report.Objects) > 0 {
		r.Title, r.Totals = line(0, Strong.of("Drift in "+name), Faint.of(" (live → stack)")), driftTotals(report.Objects)
	}
	for _, drifts := range groups(report.Objects, func(d applier.Drift) [2]string { return [2]string{d.Resource, d.Cluster} }) {
		section := Section{Heading: withCluster(line(0, Strong.of(drifts[0].Resource)), drifts[0].Cluster)}
		for _, d := range drifts {
			section.Lines = append(section.Lines, driftLines(d, o)...)
		}
		r.Sections = append(r.Sections, section)
	}
	if len(report.Unapplied) > 0 && !slices.Equal(slices.Sorted(slices.Values(report.Unapplied)), report.Unchecked) {
		r.Totals = append(r.Totals, prose(0, noteLabel, "changes await `alchemy apply`: "+joinWithin(report.Unapplied, 200))...)
	}
	if len(report.Unchecked) > 0 {
		r.Totals = append(r.Totals, prose(0, noteLabel, "checked for existence only, because what was last applied cannot be rendered again: "+joinWithin(report.Unchecked, 200))...)
	}
	return r
}

func driftLines(d applier.Drift, o Options) []Line {
	heading, repaired := verbLine(changedMark, "changed", d.String()), " (reverted)"
	if d.Missing {
		heading, repaired = verbLine(removedMark, "missing", d.String()), " (recreated)"
	}
	if d.Repaired {
		heading.Spans = append(heading.Spans, Added.of(repaired))
	}
	lines := append([]Line{heading}, fieldLines(fieldIndent, d.Fields, o)...)
	if d.Note != "" {
		lines = append(lines, prose(fieldIndent, noteLabel, d.Note)...)
	}
	return lines
}

func driftTotals(drifts []applier.Drift) []Line {
	var missing, changed, repaired int
	for _, d := range drifts {
		switch {
		case d.Repaired:
			repaired++
		case d.Missing:
			missing++
		default:
			changed++
		}
	}
	summary := fmt.Sprintf("%d missing, %d changed", missing, changed)
	if repaired > 0 {
		summary = fmt.Sprintf("%d repaired; still %s", repaired, summary)
	}
	lines := prose(0, Strong.of("Objects:"), summary)
	// A missing object's note says why that would not recreate it.
	if slices.ContainsFunc(drifts, func(d applier.Drift) bool { return d.Missing && !d.Repaired && d.Note == "" }) {
		lines = append(lines, line(0, Plain.of("`alchemy drift --repair`, with the same flags, recreates the missing objects, and touches nothing else.")))
	}
	if changed > 0 {
		lines = append(lines, line(0, Plain.of("`alchemy drift --revert`, with the same flags, restores the changed fields.")))
	}
	return lines
}
