package review

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// edit replaces the old lines from from to to.
type edit struct {
	from, to int
	added    []string
}

// editsBetween uses a diff that anchors on unique lines, whose time is near linear. A shortest diff takes minutes on a large file that repeats itself.
func editsBetween(before, after []string) (edits []edit) {
	text := func(lines []string) []byte {
		return []byte(strings.Join(each(lines, func(line string) string { return line + "\n" }), ""))
	}
	const headerLines = 3
	rows := strings.Split(string(diff.Diff("", text(before), "", text(after))), "\n")
	at, within := 0, false
	for _, row := range rows[min(headerLines, len(rows)):] {
		switch {
		case strings.HasPrefix(row, "@"):
			_, _ = fmt.Sscanf(row, "@@ -%d", &at) // the library wrote it
			at, within = max(at-1, 0), false
		case row == "" || row[0] == ' ':
			at, within = at+1, false
		default:
			if !within {
				edits, within = append(edits, edit{from: at, to: at}), true
			}
			if last := &edits[len(edits)-1]; row[0] == '+' {
				last.added = append(last.added, row[1:])
			} else {
				at, last.to = at+1, at+1
			}
		}
	}
	return edits
}
