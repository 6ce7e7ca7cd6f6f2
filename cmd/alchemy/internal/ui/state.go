package ui

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/inventory"
)

// Stacks lists the deployed stacks, each with its latest revision.
func (t *Terminal) Stacks(stacks []inventory.Summary, now time.Time) {
	if len(stacks) == 0 {
		t.Progress("No stacks were found.")
		return
	}
	rows := [][]span{header("STACK", "STAGE", "NAMESPACE", "RESOURCES", "OBJECTS", "REVISION", "STATUS", "USER", "AGE")}
	for _, s := range stacks {
		resources, objects := strconv.Itoa(s.Resources), strconv.Itoa(s.Objects)
		if s.Error != "" {
			resources, objects = "?", "?"
			t.Warn(s.Error)
		}
		row := []string{s.Stack, s.Stage, s.Namespace, resources, objects}
		if s.Revision != 0 {
			row = append(row, strconv.Itoa(s.Revision), s.Status, s.User, age(s.Started, now))
		}
		rows = append(rows, styled(plain, row))
	}
	t.result(func(p *page) { p.table(0, rows) })
}

// State shows a stack's record.
func (t *Terminal) State(s *state.State) {
	t.result(func(p *page) {
		p.line(0, bold("State of "+title(s.Stack, s.Stage)))
		p.line(0)
		clusters := [][]span{header("CLUSTER", "SERVER", "ID")}
		for _, label := range slices.Sorted(maps.Keys(s.Clusters)) {
			c := s.Clusters[label]
			clusters = append(clusters, styled(plain, []string{c.Name, c.Server, cmp.Or(c.UID, "(not readable)")}))
		}
		p.table(0, clusters)
		for _, id := range slices.Sorted(maps.Keys(s.Resources)) {
			p.line(0)
			p.record(s, id)
		}
	})
}

func (p *page) record(s *state.State, id string) {
	r := s.Resources[id]
	// Where there are several clusters, each entry says which it is on.
	on := func(label string) string { return when(len(s.Clusters) > 1, "on "+state.NameAmong(s.Clusters, label)) }
	p.line(0, bold(id), dim(" ("+r.Kind+")"),
		plain(when(len(r.DependsOn) > 0, " after "+strings.Join(r.DependsOn, ", "))),
		yellow(when(!r.IsApplied(), " (needs to be applied again)")),
		yellow(when(r.Unready, " (not yet seen ready)")))
	var rows [][]span
	for _, c := range r.Objects {
		rows = append(rows, []span{
			plain(c.String()), dim(cmp.Or(c.UID, "(not known to exist)")),
			marks(on(c.Cluster), when(c.Old, "old"), when(c.Keep, "keep"), when(c.Hook, "hook"), when(c.Skipped != "", "skipped"), string(c.Phase)),
		})
	}
	for _, c := range r.Cloud {
		rows = append(rows, []span{plain(c.Type + " " + c.Name), {}, marks(on(c.Cluster), when(c.Old, "old"), when(c.Keep, "keep"))})
	}
	p.table(4, rows)
	if r.Image != nil {
		p.line(4, plain("image "+r.Image.Reference))
	}
}

// marks joins the words that are not empty.
func marks(words ...string) span {
	return yellow(strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), ", "))
}

// Table prints rows under a header.
func (t *Terminal) Table(columns []string, rows [][]string) {
	all := [][]span{header(columns...)}
	for _, row := range rows {
		all = append(all, styled(plain, row))
	}
	t.result(func(p *page) { p.table(0, all) })
}
