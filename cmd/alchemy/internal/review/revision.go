package review

import (
	"fmt"

	"github.com/alchemy/alchemy/applier"
)

// Revision is how a revision's objects differ from those of the one before. It has already been applied, so it lists no dangers or totals, only notes.
func Revision(detail *applier.RevisionDetail, o Options) Review {
	r := Review{Sections: Plan(detail.Changes, o).Sections}
	for _, note := range detail.Changes.Notes {
		r.Totals = append(r.Totals, prose(0, noteLabel, note)...)
	}
	switch {
	case detail.Previous == 0:
		r.Title = line(0, Strong.of("Its objects"), Faint.of(" (there is no earlier revision to compare with)"))
	case len(r.Sections) == 0:
		r.Title = line(0, Plain.of(fmt.Sprintf("Its objects are those of revision %d", detail.Previous)), Faint.of(" (secrets' values are not compared)"))
	default:
		r.Title = line(0, Strong.of(fmt.Sprintf("Changes from revision %d", detail.Previous)))
	}
	return r
}
