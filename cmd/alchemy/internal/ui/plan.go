package ui

import (
	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/review"
)

const (
	// widest is the width of a plan in a file, in a comment, and on a screen that is wider.
	widest = 120
	// narrowest leaves room for text after the deepest indent.
	narrowest = 60
)

// width is where text on the stream is wrapped.
func (s stream) width() int {
	if s.size == nil {
		return widest
	}
	width, _ := s.size()
	return min(max(width, narrowest), widest)
}

// dangerHeading is the heading of the block of what can hurt.
const dangerHeading = "What can hurt"

// View is how a plan or a drift report is shown.
type View struct {
	// Detail shows every field and every created body, and folds nothing.
	Detail bool
	// Markdown is for a comment on a pull request.
	Markdown bool
	// Aside uses standard error, for when standard output is kept for a report.
	Aside bool
}

// Plan shows changes. A stage does not buffer them, since its progress may follow.
func (t *Terminal) Plan(changes *applier.Changes, v View) {
	t.review(v, func(o review.Options) review.Review { return review.Plan(changes, o) })
	if t.stage != nil {
		t.stage.Flush()
	}
}

// Drift shows what was deleted or changed out of band, and what was repaired.
func (t *Terminal) Drift(report *applier.DriftReport, v View) {
	if report.Result != nil && !v.Markdown {
		t.Print("") // the plan that was approved is above
	}
	t.review(v, func(o review.Options) review.Review { return review.Drift(report, o) })
}

func (t *Terminal) review(v View, fold func(review.Options) review.Review) {
	to, draw := t.out, t.result
	if v.Aside {
		to, draw = t.err, t.aside
	}
	o := review.Options{Width: to.width(), Detail: v.Detail}
	if v.Markdown {
		o.Width = widest
		draw(func(p *page) { p.WriteString(markdown(fold(o), maxMarkdown/max(t.stageCount, 1))) })
		return
	}
	draw(func(p *page) { p.review(fold(o), o.Width) })
}

// review puts what can hurt and the totals last, where the question is asked.
func (p *page) review(r review.Review, width int) {
	p.lines(width, r.Title)
	for _, section := range r.Sections {
		p.line(0)
		p.lines(width, section.Heading)
		p.lines(width, section.Lines...)
	}
	if len(r.Dangers) > 0 {
		p.line(0)
		p.line(0, bold(dangerHeading))
	}
	for _, danger := range r.Dangers {
		p.lines(width, danger.Lines()...)
	}
	if len(r.Totals) > 0 {
		p.line(0)
	}
	p.lines(width, r.Totals...)
}
