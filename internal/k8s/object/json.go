package object

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// needsEscape is true of the characters that JSON may hold bare, and that YAML refuses or reads as a line break.
func needsEscape(r rune) bool {
	return 0x7f <= r && r <= 0x9f || r == 0xFEFF || r == 0xFFFE || r == 0xFFFF
}

// Marshal writes JSON that means the same to a YAML parser, which is how the server reads an apply.
func Marshal(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil || !bytes.ContainsFunc(text, needsEscape) {
		return text, err
	}
	var escaped []byte
	for _, r := range string(text) {
		if needsEscape(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped, nil
}
