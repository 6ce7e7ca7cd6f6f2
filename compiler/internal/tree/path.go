package tree

import (
	"regexp"
	"strconv"
	"strings"
)

// Path leads to a value, by names and by list indexes such as "[0]".
type Path []string

// Index is the step to a list's item.
func Index(i int) string { return "[" + strconv.Itoa(i) + "]" }

var (
	plainStep = regexp.MustCompile(`^[\w-]+$`)
	indexStep = regexp.MustCompile(`^\[\d+\]$`)
)

func (p Path) String() string {
	var text strings.Builder
	for _, step := range p {
		switch {
		case indexStep.MatchString(step):
			text.WriteString(step)
		case plainStep.MatchString(step):
			text.WriteString("." + step)
		default:
			text.WriteString("." + strconv.Quote(step))
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}
