package docs

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"unicode/utf8"
)

// styledText matches text in one terminal style, or else plain text.
var styledText = regexp.MustCompile("\x1b\\[(\\d+)m([^\x1b]*)\x1b\\[0m|([^\x1b]+)")

// svgStyles has the attributes for each terminal style that Alchemy uses.
var svgStyles = map[string]string{
	"1": ` font-weight="bold" fill="#ffffff"`, "2": ` fill="#8b949e"`,
	"31": ` fill="#ff7b72"`, "32": ` fill="#56d364"`, "33": ` fill="#e3b341"`, "36": ` fill="#56d4dd"`,
}

// SVG draws what a program printed on a terminal.
func SVG(title, printed string) string {
	const margin, lineHeight, characterWidth = 20, 20, 8.5
	var body strings.Builder
	lines, columns := strings.Split(strings.TrimRight(strings.ReplaceAll(printed, "\r\n", "\n"), "\n"), "\n"), 0
	for i, line := range lines {
		var spans string
		length := 0
		for _, match := range styledText.FindAllStringSubmatch(line, -1) {
			text := match[2] + match[3]
			// Browsers collapse ordinary spaces.
			spans += fmt.Sprintf("<tspan%s>%s</tspan>", svgStyles[match[1]], strings.ReplaceAll(html.EscapeString(text), " ", "\u00a0"))
			length += utf8.RuneCountInString(text)
		}
		if columns = max(columns, length); length > 0 {
			fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\">%s</text>\n", margin, margin+14+i*lineHeight, spans)
		}
	}
	width, height := 2*margin+int(float64(columns)*characterWidth), 2*margin+len(lines)*lineHeight
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>%s</title>
<rect width="100%%" height="100%%" rx="8" fill="#0d1117"/>
<g font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14" fill="#d1d7e0">
%s</g>
</svg>
`, width, height, html.EscapeString(title), &body)
}
