package ui

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/review"
)

const (
	// maxMarkdown keeps a comment under 60,000 characters, with room for the line on what was left out.
	maxMarkdown = 59_000
	// minShown is the room below which another block is not worth starting.
	minShown = 500
)

// markdown draws a review for a pull request: the totals and the danger first, then each resource, closed.
// Text from a stack or a cluster goes only into code, where no tag or @mention takes effect.
func markdown(r review.Review, most int) string {
	c := comment{most: most, text: "<h3>" + htmlCode(r.Title) + "</h3>\n"}
	c.add("the totals", "", "text", plainRows(r.Totals...), "")
	var dangers []string
	for _, danger := range slices.Backward(r.Dangers) {
		dangers = append(dangers, plainRows(danger.Lines()...)...)
	}
	c.add("what can hurt", "**"+dangerHeading+"**\n\n", "text", dangers, "")
	// Each resource gets an equal share of the room, and what the short ones do not use goes to the long ones.
	diffs := make([][]string, len(r.Sections))
	for i, section := range r.Sections {
		diffs[i] = diffRows(section.Lines)
	}
	c.share = fairShare(diffs, most-len(c.text))
	for i, section := range r.Sections {
		if len(diffs[i]) == 0 {
			diffs[i] = []string{"  no object changes"}
		}
		c.add(section.Heading.Spans[0].Text, "<details><summary>"+htmlCode(section.Heading)+"</summary>\n\n", "diff", diffs[i], "\n</details>\n")
	}
	if len(c.cut) > 0 {
		c.text += fmt.Sprintf("\n**Left out, to fit in a comment:** %s. The text output has them all. They are from:\n\n", count(c.leftOut, "line")) +
			fenced("text", []string{escapeLine(brief(c.cut))})
	}
	return c.text
}

// comment is markdown that stays within its limit.
type comment struct {
	text string
	most int
	// share, if set, is the most room for one block.
	share int
	// leftOut counts the rows that did not fit, and cut names their blocks.
	leftOut int
	cut     []string
}

// add appends a code block with as many of its rows as fit.
func (c *comment) add(name, before, language string, rows []string, after string) {
	room := c.most - len(c.text) - len(before+after) - 2*len(fence(rows)+language+"\n")
	if c.share > 0 {
		room = min(room, c.share)
	}
	shown := 0
	for ; shown < len(rows) && len(rows[shown]) < room; shown++ {
		room -= len(rows[shown]) + 1
	}
	if shown < len(rows) {
		c.leftOut, c.cut = c.leftOut+len(rows)-shown, append(c.cut, name)
	}
	if shown > 0 {
		c.text += "\n" + before + fenced(language, rows[:shown]) + after
	}
}

// fairShare is the most room for each block with which all of them fit.
func fairShare(blocks [][]string, room int) int {
	const frame = 120 // about what a block's heading and fences take
	sizes := make([]int, len(blocks))
	for i, rows := range blocks {
		sizes[i] = len(strings.Join(rows, "\n")) + 1
	}
	slices.Sort(sizes)
	room -= frame * len(blocks)
	for i, size := range sizes {
		if share := room / (len(sizes) - i); size > share {
			return max(share, minShown)
		}
		room -= size
	}
	return 0
}

// plainRows are the lines as the terminal has them, with no colour.
func plainRows(lines ...review.Line) []string {
	var p page
	p.lines(widest, lines...)
	return strings.FieldsFunc(p.String(), func(r rune) bool { return r == '\n' })
}

// diffRows moves each line's mark to the first column, where a diff is coloured by it.
func diffRows(lines []review.Line) (rows []string) {
	const margin = 4 // the resource's heading is not in the block
	for _, l := range lines {
		gutter, moved := map[string]string{"+": "+", "-": "-", "~": "!", "±": "!", " ": " "}[l.Mark.Text]
		if l.Indent = max(l.Indent-margin, 0); moved {
			l.Mark.Text = ""
		} else {
			gutter = " "
		}
		for _, row := range plainRows(l) {
			rows = append(rows, gutter+" "+row)
		}
	}
	return rows
}

var backticks = regexp.MustCompile("`+")

// fence is longer than any run of backticks in the rows, so that none of them can end the block.
func fence(rows []string) string {
	longest := 2
	for _, row := range rows {
		for _, run := range backticks.FindAllString(row, -1) {
			longest = max(longest, len(run))
		}
	}
	return strings.Repeat("`", longest+1)
}

func fenced(language string, rows []string) string {
	return fence(rows) + language + "\n" + strings.Join(rows, "\n") + "\n" + fence(rows) + "\n"
}

// htmlCode is a line for a block of HTML, within which markdown means nothing.
func htmlCode(l review.Line) string {
	return "<code>" + html.EscapeString(strings.Join(strings.Fields(strings.Join(plainRows(l), " ")), " ")) + "</code>"
}
