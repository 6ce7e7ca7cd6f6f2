package ui

import "github.com/alchemy/alchemy/applier"

// Tests shows how each test hook ended, with its log.
func (t *Terminal) Tests(results []applier.TestResult) {
	if len(results) == 0 {
		t.Progress("No chart has a test hook.")
		return
	}
	t.result(func(p *page) {
		for _, r := range results {
			verdict := green("passed")
			if !r.Passed {
				verdict = red("failed")
			}
			p.line(0, verdict, plain(" "+r.Resource+": "+r.Kind+" "+r.Name))
			for _, line := range r.Log {
				p.line(4, plain(line))
			}
			if !r.Passed {
				p.text(2, red("why: "), plain(r.Reason))
			}
		}
	})
}
