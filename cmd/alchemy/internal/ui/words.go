package ui

import (
	"fmt"
	"strings"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/review"
)

var (
	title = review.Title
	count = review.Count
)

// when is the text if the condition holds, and else empty.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// brief joins the first few names, and counts the rest.
func brief(names []string) string {
	const most = 10
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
