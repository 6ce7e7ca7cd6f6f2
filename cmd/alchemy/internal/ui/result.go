package ui

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/review"
)

// maxReasons keeps an error that affects every resource from filling the screen.
const maxReasons = 20

// Applied ends an apply that succeeded, with the charts' notes and the addresses of what changed.
func (t *Terminal) Applied(result *applier.Result) {
	t.result(func(p *page) {
		name := title(result.Changes.Stack, result.Changes.Stage)
		if len(result.Resources) == 0 {
			p.line(0, green("No changes."), plain(" "+name+" is up to date."))
			return
		}
		var urls [][]span
		for _, outcome := range result.Resources {
			if notes := strings.Trim(outcome.Notes, "\r\n"); notes != "" {
				p.line(0)
				p.line(0, bold("Notes from "+outcome.ID))
				p.text(2, plain(""), plain(notes))
			}
			if url, ok := result.Outputs[outcome.ID]["url"]; ok {
				urls = append(urls, []span{plain(outcome.ID + ".url"), cyan(unquoted(url))})
			}
		}
		if len(urls) > 0 {
			p.line(0)
			p.line(0, bold("Outputs"), dim(" (`alchemy output` lists them all)"))
			p.table(2, urls[:min(len(urls), maxRows)])
		}
		p.succeeded("Applied "+name, result)
	})
}

// Destroyed ends a destroy that succeeded.
func (t *Terminal) Destroyed(result *applier.Result) {
	t.result(func(p *page) {
		name := title(result.Changes.Stack, result.Changes.Stage)
		// A resource with no action is on a cluster that cannot be reached.
		var left []string
		for _, r := range result.Changes.Resources {
			if r.Action == applier.None {
				left = append(left, r.ID)
			}
		}
		destroyed := func(heading string) {
			p.line(0)
			p.line(0, green(heading+":"), plain(" "+review.Destroyed(result)+"."))
		}
		switch {
		case len(left) > 0:
			destroyed("Destroyed what could be reached of " + name)
			p.line(0, yellow("Still recorded: "), plain(brief(left)+". A later `alchemy destroy` removes them."))
		case len(result.Resources) > 0:
			destroyed("Destroyed " + name)
		default:
			p.line(0, green("No changes."), plain(" Nothing of "+name+" is deployed."))
		}
	})
}

func (p *page) succeeded(heading string, result *applier.Result) {
	p.helmRecords(result)
	p.line(0)
	if result.Revision != 0 {
		p.line(0, dim(fmt.Sprintf("Recorded as revision %d.", result.Revision)))
	}
	p.line(0, slices.Concat([]span{green(heading + "."), plain(" Resources: ")}, spansOf(review.Done(result)...), []span{plain(".")})...)
}

// Stopped ends a run that did not finish: what was done, what failed and why, and what was skipped.
func (t *Terminal) Stopped(command string, result *applier.Result, err error) {
	t.aside(func(p *page) {
		ids := map[applier.Status][]string{}
		for _, outcome := range result.Resources {
			ids[outcome.Status] = append(ids[outcome.Status], outcome.ID)
		}
		p.line(0)
		p.line(0, red("The "+command+" of "+title(result.Changes.Stack, result.Changes.Stage)+" did not finish."),
			plain(fmt.Sprintf(" Resources: %d done, %d failed, %d skipped.",
				len(ids[applier.Done]), len(ids[applier.Failed]), len(ids[applier.Skipped]))))
		p.line(0)
		if done := ids[applier.Done]; len(done) > 0 {
			p.line(0, green("done:    "), plain(brief(done)))
		}
		p.reasons(red("failed:  "), result, applier.Failed)
		p.reasons(yellow("skipped: "), result, applier.Skipped)
		if rest := unexplained(err, result); rest != "" {
			p.text(0, red("error:   "), plain(rest))
		}
		p.helmRecords(result)
	})
}

// NextSteps says what to run after a run that did not finish.
func (t *Terminal) NextSteps(command string, result *applier.Result) {
	t.aside(func(p *page) {
		next := "Run"
		if slices.ContainsFunc(result.Resources, func(o applier.Outcome) bool { return o.Status == applier.Failed }) {
			next = "Fix what failed, then run"
		}
		p.line(0)
		if slices.ContainsFunc(result.Resources, func(o applier.Outcome) bool { return o.OutOfBand }) {
			p.line(0, plain("The cluster was changed out of band, which a plain apply leaves as it is."))
			p.line(0, plain("To overwrite that, run "), bold("`alchemy "+command+" --refresh`"), plain(", with the same flags."))
			return
		}
		p.line(0, plain(next+" "), bold("`alchemy "+command+"`"), plain(" again, with the same flags. It continues from where this run stopped."))
	})
}

// unexplained is the part of a run's error that no resource accounts for, such as a failure to save the state.
func unexplained(err error, result *applier.Result) string {
	explained := map[string]bool{}
	for _, outcome := range result.Resources {
		for line := range strings.SplitSeq(outcome.Reason, "\n") {
			explained[line] = true
		}
	}
	lines := strings.Split(err.Error(), "\n")
	rest := strings.Join(slices.DeleteFunc(lines, func(line string) bool { return explained[line] }), "\n")
	return strings.ReplaceAll(rest, ": "+context.Canceled.Error(), "")
}

// reasons lists the resources that ended with a status. Those that share a reason share an entry.
func (p *page) reasons(label span, result *applier.Result, status applier.Status) {
	ids := map[string][]string{}
	for _, outcome := range result.Resources {
		if outcome.Status == status {
			ids[outcome.Reason] = append(ids[outcome.Reason], outcome.ID)
		}
	}
	byFirstID := func(a, b string) int { return strings.Compare(ids[a][0], ids[b][0]) }
	var others []string
	for i, reason := range slices.SortedFunc(maps.Keys(ids), byFirstID) {
		if i >= maxReasons {
			others = append(others, ids[reason]...)
			continue
		}
		p.line(0, label, bold(brief(ids[reason])))
		if reason != "" {
			p.text(label.width()+2, plain(""), plain(reason))
		}
	}
	if len(others) > 0 {
		p.line(0, label, bold(brief(others)), dim(" (-o json gives every reason)"))
	}
}
