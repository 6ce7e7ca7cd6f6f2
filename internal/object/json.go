package object

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"
)

// bareInJSON are the characters that JSON may hold bare, and that YAML refuses or reads as a line break.
var bareInJSON = regexp.MustCompile(`[\x7f-\x9f\x{FEFF}\x{FFFE}\x{FFFF}]`)

// Marshal writes JSON that means the same to a YAML parser, which is how the server reads an apply.
func Marshal(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil || !slices.ContainsFunc(text, func(b byte) bool { return b >= 0x7f }) {
		return text, err
	}
	return bareInJSON.ReplaceAllFunc(text, func(character []byte) []byte {
		r, _ := utf8.DecodeRune(character)
		return fmt.Appendf(nil, `\u%04x`, r)
	}), nil
}
