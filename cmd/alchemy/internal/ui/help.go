package ui

import "strings"

// Help is what --help says of a command.
type Help struct {
	Summary, Usage, Description string
	Examples                    []string
	Sections                    []HelpSection
}

// HelpSection is a group of flags or of commands.
type HelpSection struct {
	Title   string
	Entries []HelpEntry
}

// HelpEntry is one flag or one command.
type HelpEntry struct{ Name, Text string }

// Help prints a help page, wrapped to the terminal.
func (t *Terminal) Help(h Help) {
	const indent, gap = 2, 3
	width, column := t.out.width(), 0
	for _, section := range h.Sections {
		for _, entry := range section.Entries {
			column = max(column, len(entry.Name)+gap)
		}
	}
	t.result(func(p *page) {
		heading := func(title string) {
			p.line(0)
			p.line(0, bold(title+":"))
		}
		for _, row := range wrap([]span{plain(strings.TrimSpace(h.Summary + ". " + h.Description))}, width) {
			p.line(0, row...)
		}
		heading("Usage")
		p.line(indent, plain(h.Usage))
		heading("Examples")
		for _, example := range h.Examples {
			p.line(indent, plain(example))
		}
		for _, section := range h.Sections {
			heading(section.Title)
			for _, entry := range section.Entries {
				name := entry.Name
				for _, row := range wrap([]span{plain(entry.Text)}, width-indent-column) {
					p.line(indent, append([]span{cyan(name), plain(strings.Repeat(" ", column-len(name)))}, row...)...)
					name = ""
				}
			}
		}
	})
}
