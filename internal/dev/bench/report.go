package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"
)

type table struct{ writer *tabwriter.Writer }

func newTable(title string, headings ...string) table {
	fmt.Printf("\n%s\n", title)
	t := table{tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)}
	t.row(headings...)
	return t
}

func (t table) row(cells ...string) { fmt.Fprintln(t.writer, "  "+strings.Join(cells, "\t")) }

func (t table) print() error { return t.writer.Flush() }

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f s", d.Seconds()) }

func megabytes(bytes int64) string {
	if bytes == 0 {
		return "-"
	}
	return fmt.Sprintf("%d MB", bytes/1e6)
}

func ratio[T ~int | ~int64](a, b T) float64 { return float64(a) / float64(b) }

func atLeast(what string, got, target float64) { verdict(what, got, "at least", target, got >= target) }

func atMost(what string, got, target float64) { verdict(what, got, "at most", target, got <= target) }

func verdict(what string, got float64, bound string, target float64, met bool) {
	word := "MISSED"
	if met {
		word = "met"
	}
	fmt.Printf("  %-6s  %s: %.4g (target: %s %g)\n", word, what, got, bound, target)
}
