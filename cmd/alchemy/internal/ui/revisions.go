package ui

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/review"
	"github.com/alchemy/alchemy/internal/state"
)

// Revisions lists a stack's revisions, the newest last.
func (t *Terminal) Revisions(revisions []applier.Revision) {
	if len(revisions) == 0 {
		t.Progress("The stack has no revision. The next apply that writes records one, unless `history` is 0.")
		return
	}
	rows := [][]span{header("REVISION", "STATUS", "STARTED", "USER", "COMMIT", "CHANGES", "PARAMS", "MESSAGE")}
	for _, r := range revisions {
		rows = append(rows, []span{
			plain(strconv.Itoa(r.Number)), statusOf(r), plain(timestamp(r.Started)), plain(r.User), plain(commitOf(r, 10)),
			plain(countsOf(r)), plain(startOf(strings.Join(paramsOf(r, changedParams(revisions)), " "), 60)), plain(startOf(messageOf(r), 80)),
		})
		if r.Error != "" {
			t.Warn(fmt.Sprintf("revision %d cannot be read: %s", r.Number, r.Error))
		}
	}
	t.result(func(p *page) { p.table(0, rows) })
}

// changedParams tells the revisions apart: a row has no room for the params that all of them share.
func changedParams(revisions []applier.Revision) func(name string) bool {
	return func(name string) bool {
		return len(revisions) == 1 || slices.ContainsFunc(revisions, func(r applier.Revision) bool {
			return r.Error == "" && !bytes.Equal(r.Params[name], revisions[len(revisions)-1].Params[name])
		})
	}
}

// Revision shows one revision in full, and how its objects differ from those of the one before.
func (t *Terminal) Revision(detail *applier.RevisionDetail, v View) {
	r := detail.Revision
	t.result(func(p *page) {
		p.line(0, bold(fmt.Sprintf("Revision %d of %s", r.Number, title(detail.Changes.Stack, detail.Changes.Stage))))
		rows := [][]span{{dim("status"), statusOf(r)}}
		add := func(label string, values ...string) {
			for _, value := range slices.DeleteFunc(values, func(value string) bool { return value == "" }) {
				rows, label = append(rows, []span{dim(label), plain(value)}), " "
			}
		}
		add("started", timestamp(r.Started))
		add("ended", timestamp(r.Ended))
		add("user", r.User)
		add("job", r.Job)
		add("commit", commitOf(r, len(r.Commit)))
		add("params", paramsOf(r, func(string) bool { return true })...)
		add("message", strings.Split(messageOf(r), "\n")...)
		add("alchemy", r.Version)
		add("changes", countsOf(r))
		p.table(2, rows)
		p.line(0)
	})
	t.review(v, func(o review.Options) review.Review { return review.Revision(detail, o) })
}

// RolledBack ends a rollback that succeeded.
func (t *Terminal) RolledBack(result *applier.Result) {
	t.result(func(p *page) {
		name, to := title(result.Changes.Stack, result.Changes.Stage), result.Changes.RollbackTo
		if len(result.Resources) == 0 {
			p.line(0, green("No changes."), plain(fmt.Sprintf(" %s already matches revision %d.", name, to)))
			return
		}
		p.succeeded(fmt.Sprintf("Rolled %s back to revision %d", name, to), result)
	})
}

func statusOf(r applier.Revision) span {
	text := r.Status + when(r.RolledBack, ", rolled back")
	if r.Status == string(state.Deployed) && !r.RolledBack {
		return green(text)
	}
	return red(text)
}

func timestamp(at time.Time) string { return when(!at.IsZero(), at.UTC().Format(time.DateTime)+" UTC") }

func commitOf(r applier.Revision, digits int) string {
	return r.Commit[:min(digits, len(r.Commit))] + when(r.Dirty, " (dirty)")
}

func countsOf(r applier.Revision) string {
	var counts []string
	for _, action := range []applier.Action{applier.Create, applier.Update, applier.Replace, applier.Delete} {
		if n := r.Counts[string(action)]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %sd", n, action))
		}
	}
	return strings.Join(counts, ", ")
}

func paramsOf(r applier.Revision, shown func(name string) bool) (params []string) {
	for _, name := range slices.Sorted(maps.Keys(r.Params)) {
		if shown(name) {
			params = append(params, name+"="+unquoted(r.Params[name]))
		}
	}
	return params
}

func messageOf(r applier.Revision) string {
	if r.RollbackTo == 0 {
		return r.Message
	}
	return fmt.Sprint("rollback to ", r.RollbackTo) + when(r.Message != "", ": "+r.Message)
}

// startOf keeps the start of a text's first line.
func startOf(text string, most int) string {
	first, _, more := strings.Cut(text, "\n")
	if characters := []rune(first); len(characters) > most {
		first, more = string(characters[:most-1]), true
	}
	return first + when(more, "…")
}
