package tree

import (
	"bytes"
	"regexp"

	"go.yaml.in/yaml/v3"
)

var (
	// version12 is a directive for the version that the parser reads, but does not accept by name.
	version12 = regexp.MustCompile(`\A((?:[ \t]*(?:#.*|%TAG.*)?\r?\n)*%YAML[ \t]+1\.)2\b`)
	// tabbedBlank is a line with a tab, and nothing after it but a comment.
	tabbedBlank = regexp.MustCompile(`(?m)^ *\t[ \t]*(#.*)?\r?$`)
	// blockStart is the end of a line that opens a | or > block.
	blockStart = regexp.MustCompile(`(^|\s)[|>][-+1-9]{0,2}(\s+#.*)?\s*$`)
)

// forParser rewrites what YAML allows and the parser refuses. Every line keeps its number.
func forParser(data []byte) []byte {
	if bytes.Contains(data, []byte("%YAML")) {
		data = version12.ReplaceAll(data, []byte("${1}1"))
	}
	if !bytes.Contains(data, []byte("\t")) || !tabbedBlank.Match(data) || yaml.Unmarshal(data, new(yaml.Node)) == nil {
		return data
	}
	var clean []byte
	// blockIndent is that of the text of the open block, in which a tab is content.
	blockIndent, opens := 0, false
	for line := range bytes.Lines(data) {
		indent := len(line) - len(bytes.TrimLeft(line, " "))
		switch text := bytes.TrimLeft(line, " \t"); {
		case blockIndent > 0 && indent >= blockIndent:
		case tabbedBlank.Match(line):
			line = text
		case len(bytes.TrimSpace(text)) == 0:
		case opens && indent > 0:
			blockIndent, opens = indent, false
		default:
			blockIndent, opens = 0, blockStart.Match(line)
		}
		clean = append(clean, line...)
	}
	return clean
}
