package ui

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/alchemy/alchemy/internal/rollout/logs"
	"github.com/alchemy/alchemy/internal/rollout/watch"
)

// Status shows a row for each workload, and then the evidence for each cause.
func (t *Terminal) Status(rows []watch.Status, now time.Time) {
	table := [][]span{header("NAME", "READY", "UP-TO-DATE", "AVAILABLE", "AGE", "STATE")}
	for _, row := range rows {
		cells := slices.Concat([]string{workloadName(row, rows)}, podCounts(row), []string{age(row.Created, now)})
		table = append(table, append(styled(plain, cells), stateStyle(row)(row.Summary())))
	}
	if len(rows) > 0 && rows[0].Cluster != "" {
		table[0] = slices.Insert(table[0], 0, bold("CLUSTER"))
		for i, row := range rows {
			table[i+1] = slices.Insert(table[i+1], 0, plain(row.Cluster))
		}
	}
	t.result(func(p *page) {
		p.table(0, table)
		for _, row := range rows {
			if len(row.Explanation()) > 0 {
				p.line(0)
				p.verdict(workloadName(row, rows), row)
			}
		}
	})
}

// Verdict says on standard error where a rollout stands.
func (t *Terminal) Verdict(row watch.Status) {
	t.aside(func(p *page) { p.verdict(workloadName(row, nil), row) })
}

func (p *page) verdict(name string, row watch.Status) {
	p.line(0, bold(name+": "), stateStyle(row)(row.Summary()))
	for _, line := range row.Explanation() {
		p.line(2, plain(line))
	}
}

// workloadName adds the kind or the namespace where the name alone would be ambiguous, and the kind of what is not a workload.
func workloadName(row watch.Status, rows []watch.Status) string {
	name := row.Name
	if slices.ContainsFunc(rows, func(other watch.Status) bool { return other.Name == row.Name && other.Namespace != row.Namespace }) {
		name = row.Namespace + "/" + name
	}
	if slices.ContainsFunc(rows, func(other watch.Status) bool { return other.Name == row.Name && other.Kind != row.Kind }) || row.NoPods {
		name = row.Kind + "/" + name
	}
	return name
}

func podCounts(row watch.Status) []string {
	ready := fmt.Sprintf("%d/%d", row.Ready, row.Desired)
	switch {
	case row.State == watch.Missing || row.NoPods || row.Kind == "CronJob":
		return []string{"-", "-", "-"}
	case row.Kind == "Job" || row.Kind == "Pod":
		return []string{ready, "-", "-"}
	}
	return []string{ready, strconv.Itoa(int(row.UpToDate)), strconv.Itoa(int(row.Available))}
}

func age(created, now time.Time) string {
	if created.IsZero() {
		return "-"
	}
	return duration.ShortHumanDuration(max(0, now.Sub(created)))
}

func stateStyle(row watch.Status) style {
	switch row.State {
	case watch.Ready, watch.Complete:
		return green
	case watch.Stuck, watch.Failed, watch.Missing:
		return red
	}
	return yellow
}

// LogLine shows one line of a merged log, after the container that wrote it.
func (t *Terminal) LogLine(line logs.Line) {
	t.result(func(p *page) { p.line(0, cyan("["+line.Pod+"/"+line.Container+"] "), plain(line.Text)) })
}
