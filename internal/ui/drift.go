package ui

import (
	"fmt"

	"github.com/alchemy/alchemy/applier"
)

// Drift shows what was deleted or changed out of band, and what was mended.
func (t *Terminal) Drift(report *applier.DriftReport) {
	t.result(func(p *page) {
		name := title(report.Stack, report.Stage)
		if report.Result != nil {
			p.line(0)
		}
		if len(report.Objects) == 0 {
			p.line(0, green("No drift"), plain(" in "+name+"."))
		} else {
			p.line(0, bold("Drift in "+name), dim(" (live → stack)"))
			p.drifts(report.Objects)
		}
		if len(report.Unapplied) > 0 {
			p.line(0, cyan("note: "), plain("checked for existence only, as changes await `alchemy apply`: "+brief(report.Unapplied)))
		}
	})
}

func (p *page) drifts(drifts []applier.Drift) {
	var missing, changed, mended int
	for i, d := range drifts {
		if i == 0 || d.Resource != drifts[i-1].Resource {
			p.line(0)
			p.line(0, bold(d.Resource))
		}
		heading, cure := []span{yellow("~ changed "), plain(d.String())}, " (reverted)"
		if d.Missing {
			heading[0], cure = red("- missing "), " (recreated)"
		}
		switch {
		case d.Mended:
			mended++
			heading = append(heading, green(cure))
		case d.Missing:
			missing++
		default:
			changed++
		}
		p.line(4, heading...)
		for _, field := range d.Fields {
			p.fieldChange(8, field)
		}
		if d.Note != "" {
			p.text(8, cyan("note: "), plain(d.Note))
		}
	}
	p.line(0)
	summary := fmt.Sprintf("%d missing, %d changed", missing, changed)
	if mended > 0 {
		summary = fmt.Sprintf("%d mended; still %s", mended, summary)
	}
	p.line(0, bold("Objects: "), plain(summary))
	if missing > 0 {
		p.line(0, plain("`alchemy drift --repair` recreates the missing objects, and touches nothing else."))
	}
	if changed > 0 {
		p.line(0, plain("`alchemy drift --revert` puts the changed fields back."))
	}
}
