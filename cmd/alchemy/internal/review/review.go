// Package review works out what a reviewer is shown of a plan: what repeats is folded, and what can hurt
// is gathered in one place. It is pure. The terminal and markdown views both render its result.
package review

import (
	"fmt"
	"strings"

	"github.com/alchemy/alchemy/applier"
)

// Review is a plan or a drift report as lines of text. The text is not escaped.
type Review struct {
	Title    Line
	Sections []Section
	// Dangers are all that can hurt, the worst last. They are never folded or cut.
	Dangers []Danger
	Totals  []Line
}

// Section is one resource, or the changes that several share.
type Section struct {
	Heading Line
	Lines   []Line
}

// Options say how much is shown.
type Options struct {
	// Width is the screen's, in characters.
	Width int
	// Detail shows every field and every created body, and folds nothing.
	Detail bool
}

// longPlan is the height above which a plan is folded more tightly. With its headings, and lines that wrap early, it stays within 150.
const longPlan = 140

// foldLevel is how often something must repeat to be folded, and the most lines that one object's fields may take.
type foldLevel struct{ many, objectHeight int }

// foldLevels are tried in turn, until the plan is not long.
var foldLevels = []foldLevel{{4, 40}, {3, 40}, {3, 12}, {3, 8}, {3, 6}, {3, 4}}

// Plan is the review of the changes, which it does not alter.
func Plan(changes *applier.Changes, o Options) Review {
	r := Review{Title: line(0, Strong.of("Plan for "+Title(changes.Stack, changes.Stage))), Dangers: dangers(changes, o.Detail), Totals: totals(changes)}
	if changes.RollbackTo != 0 {
		r.Title = line(0, Strong.of(fmt.Sprintf("Rollback of %s to revision %d", Title(changes.Stack, changes.Stage), changes.RollbackTo)))
	}
	resources := readResources(changes.Resources, o.Detail)
	if o.Detail {
		r.Sections = layout{Options: o}.sections(folded{resources: resources})
		return r
	}
	fits := func(t foldLevel) bool {
		r.Sections = layout{Options: o, objectHeight: t.objectHeight}.sections(fold(resources, t.many))
		return r.height(o.Width) <= longPlan
	}
	// If the plan is too long even at the tightest, skip the steps between.
	if !fits(foldLevels[0]) && fits(foldLevels[len(foldLevels)-1]) {
		for _, t := range foldLevels[1:] {
			if fits(t) {
				break
			}
		}
	}
	return r
}

// height is about how many lines of a screen the review takes.
func (r Review) height(width int) int {
	rows := height(r.Totals, width)
	for _, s := range r.Sections {
		rows += height([]Line{{}, s.Heading}, width) + height(s.Lines, width)
	}
	for _, d := range r.Dangers {
		rows += height(d.Lines(), width)
	}
	return rows
}

// Title names a deployment. It omits the default stage.
func Title(stack, stage string) string {
	if stage == "default" {
		return stack
	}
	if strings.Contains(stage, ",") {
		return stack + " (stages " + stage + ")"
	}
	return stack + " (stage " + stage + ")"
}
