package ui

import (
	"strconv"
	"strings"
	"time"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/review"
	"github.com/alchemy/alchemy/internal/rollout/undo"
)

// maxHistoryChanges keeps a revision that adds a whole container from filling the screen.
const maxHistoryChanges = 8

// RolloutHistory shows a workload's revisions, each with what changed since the one before.
func (t *Terminal) RolloutHistory(revisions []undo.Revision, now time.Time) {
	table := [][]span{header("REVISION", "AGE", "PODS", "CHANGES")}
	for _, revision := range revisions {
		number, pods := plain(strconv.FormatInt(revision.Number, 10)), "-"
		if revision.Current {
			number = green(number.text + " (current)")
		}
		if revision.ReplicaSet != "" {
			pods = strconv.Itoa(int(revision.Pods))
		}
		lead := []span{number, plain(age(revision.Created, now)), plain(pods)}
		for _, change := range revisionChanges(revision) {
			table = append(table, append(lead, change))
			lead = make([]span, len(lead))
		}
	}
	t.result(func(p *page) { p.table(0, table) })
}

func revisionChanges(revision undo.Revision) []span {
	var lines []span
	if revision.ChangeCause != "" {
		lines = append(lines, dim(revision.ChangeCause))
	}
	if len(revision.Changes) == 0 {
		return append(lines, plain("the oldest kept: "+strings.Join(revision.Images, ", ")))
	}
	for i, change := range revision.Changes {
		path := strings.TrimPrefix(strings.TrimPrefix(change.Path, "spec.template."), "spec.")
		switch {
		case i == maxHistoryChanges:
			return append(lines, dim("and "+count(len(revision.Changes)-i, "more field")+"; -o json lists them all"))
		case change.Before == nil:
			lines = append(lines, green("+ "+path+": "+review.OneLine(change.After)))
		case change.After == nil:
			lines = append(lines, red("- "+path+": "+review.OneLine(change.Before)))
		default:
			lines = append(lines, yellow("~ "+path+": "+review.OneLine(change.Before)+" → "+review.OneLine(change.After)))
		}
	}
	return lines
}
