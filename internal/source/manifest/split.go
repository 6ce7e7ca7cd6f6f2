package manifest

import (
	"bytes"
	"encoding/json"

	"github.com/alchemy/alchemy/internal/source/userfile"
)

var byteOrderMark = []byte("\uFEFF")

// piece is the text of one document.
type piece struct {
	text []byte
	// contentLine is the first line that is neither blank nor a comment.
	firstLine, contentLine int
}

// split cuts a file into its documents that have content. It stops once there are too many.
func split(text []byte) []piece {
	if pieces, ok := splitJSON(text); ok {
		return pieces
	}
	var pieces []piece
	current := piece{firstLine: 1}
	start, offset, number := 0, 0, 0
	finish := func() {
		if current.contentLine > 0 {
			current.text = text[start:offset]
			pieces = append(pieces, current)
		}
	}
	for line := range bytes.Lines(text) {
		number++
		content := line
		if rest, ok := cutSeparator(line); ok {
			finish()
			if len(pieces) > userfile.MaxObjects {
				return pieces
			}
			current, start, content = piece{firstLine: number}, offset+len(line)-len(rest), rest
		}
		// Files that were joined keep their byte-order marks.
		if rest, ok := bytes.CutPrefix(content, byteOrderMark); ok && current.contentLine == 0 {
			current.firstLine, start, content = number, offset+len(line)-len(rest), rest
		}
		if current.contentLine == 0 && hasContent(content) {
			current.contentLine = number
		}
		offset += len(line)
	}
	finish()
	return pieces
}

// cutSeparator returns what follows the marker that starts or ends a document.
func cutSeparator(line []byte) (rest []byte, ok bool) {
	line = bytes.TrimPrefix(line, byteOrderMark)
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return nil, false
	}
	rest = line[3:]
	return bytes.TrimLeft(rest, " \t"), len(rest) == 0 || bytes.ContainsAny(rest[:1], " \t\n#")
}

func hasContent(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) > 0 && line[0] != '#' && !bytes.HasPrefix(line, []byte("%YAML"))
}

// splitJSON cuts up a file that is nothing but JSON objects, one after another.
func splitJSON(text []byte) (pieces []piece, ok bool) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	line, counted := 1, 0
	for len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 && len(pieces) <= userfile.MaxObjects {
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return nil, false
		}
		start := int(decoder.InputOffset()) - len(value)
		line += bytes.Count(text[counted:start], []byte("\n"))
		counted = start
		pieces = append(pieces, piece{value, line, line})
	}
	return pieces, true
}
