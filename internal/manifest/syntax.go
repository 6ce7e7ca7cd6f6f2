package manifest

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/alchemy/alchemy/schema"
)

var (
	yamlLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// The library's parser counts lines from 0, and its scanner from 1.
	parserFault = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or '[\]}]'|<document start>)`)
)

// slips are the causes that the library's own words do not give away.
var slips = []struct {
	line  *regexp.Regexp
	cause string
}{
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`(^ *-?|:)\x{A0}`), "this line has a no-break space where a plain one belongs"},
	{regexp.MustCompile("^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`^\s*//`), "// starts no comment in YAML or JSON"},
}

// explain turns the library's error, whose line counts within the piece, into one at the file's line.
func (p piece) explain(at schema.Position, err error) error {
	message := err.Error()
	found := yamlLine.FindStringSubmatch(message)
	switch {
	case strings.Contains(message, "excessive aliasing"):
		return &Error{at, errAliases}
	case strings.Contains(message, "exceeded max depth"):
		return &Error{at, errTooDeep}
	case strings.Contains(message, "invalid map key"):
		return errorAt(at, "a key is a map or a list: if the file has {{ … }}, it is a template, or the value needs quotes")
	case found == nil:
		return &Error{at, err}
	}
	message = message[len(found[0]):]
	if strings.Contains(message, "UTF-8") || strings.Contains(message, "control characters") {
		return errorAt(at, "not valid YAML: %s: save the file as UTF-8 text", message)
	}
	index := p.contentLine - p.firstLine
	if number, err := strconv.Atoi(found[1]); err == nil {
		if !parserFault.MatchString(message) {
			number--
		}
		index = min(number, bytes.Count(bytes.TrimRight(p.text, "\n"), []byte("\n")))
	}
	// The library often notices a slip only on the line after it.
	for _, suspect := range []int{index, max(index-1, 0)} {
		line := p.line(suspect)
		for _, slip := range slips {
			if slip.line.Match(line) {
				at.Line = p.firstLine + suspect
				return errorAt(at, "not valid YAML: %s", slip.cause)
			}
		}
	}
	at.Line = p.firstLine + index
	return errorAt(at, "not valid YAML: %s", message)
}

func (p piece) line(index int) []byte {
	for line := range bytes.Lines(p.text) {
		if index--; index < 0 {
			return line
		}
	}
	return nil
}
