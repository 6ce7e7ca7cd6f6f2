// Package mask hides secret values in text, in each of the spellings in which they come back.
package mask

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/alchemy/alchemy/internal/object"
)

// Hidden stands where a secret was.
const Hidden = "(secret)"

// shortest keeps guesses such as "true" and "5432", and scraps of longer values, from garbling all other text.
const shortest = 5

// Masker is a growing set of secrets. The zero value is ready, and safe for concurrent use.
type Masker struct {
	mu        sync.Mutex
	spellings map[string]bool
	replacer  *strings.Replacer
}

// Add hides a value, however short, from now on.
func (m *Masker) Add(value string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if value == "" || m.spellings[value] {
		return
	}
	if m.spellings == nil {
		m.spellings = map[string]bool{}
	}
	for _, spelling := range spellings(value) {
		m.spellings[spelling] = true
	}
	m.replacer = nil
}

// AddSecret hides the values of a Secret object.
func (m *Masker) AddSecret(body map[string]any) {
	for _, field := range []string{"data", "stringData"} {
		for _, entry := range object.Field[map[string]any](body, field) {
			value := fmt.Sprint(entry)
			if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && field == "data" {
				value = string(decoded)
			}
			if entry != nil && len(value) >= shortest {
				m.Add(value)
			}
		}
	}
}

// Text returns text with every secret replaced by Hidden.
func (m *Masker) Text(text string) string {
	m.mu.Lock()
	if m.replacer == nil {
		// The longest goes first, so that a secret that starts with another is hidden whole.
		var pairs []string
		for _, spelling := range slices.SortedFunc(maps.Keys(m.spellings), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
			pairs = append(pairs, spelling, Hidden)
		}
		m.replacer = strings.NewReplacer(append(pairs, Hidden, Hidden)...)
	}
	replacer := m.replacer
	m.mu.Unlock()
	return replacer.Replace(text)
}

// Error returns err with its message masked. errors.Is and errors.As still see through it.
func (m *Masker) Error(err error) error {
	if err == nil {
		return nil
	}
	return maskedError{m.Text(err.Error()), err}
}

type maskedError struct {
	message string
	cause   error
}

func (e maskedError) Error() string { return e.message }
func (e maskedError) Unwrap() error { return e.cause }

func spellings(value string) []string {
	asJSON, _ := json.Marshal(value) // a string always encodes
	all := []string{value, unquoted(string(asJSON)), unquoted(strconv.Quote(value)), base64.StdEncoding.EncodeToString([]byte(value))}
	scraps := embeddedBase64(value)
	// A template may trim a value, or indent its lines.
	for line := range strings.Lines(value) {
		scraps = append(scraps, strings.TrimSpace(line))
	}
	return append(all, slices.DeleteFunc(scraps, func(scrap string) bool { return len(scrap) < shortest })...)
}

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }

// embeddedBase64 spells value as it stands inside the base64 of a longer text,
// at each of the three alignments, less the characters that it shares with its neighbours.
func embeddedBase64(value string) []string {
	var all []string
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), value...))
		first, end := (offset*8+5)/6, (offset+len(value))*8/6
		all = append(all, encoded[min(first, end):end])
	}
	return all
}
