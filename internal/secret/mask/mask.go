// Package mask hides secrets. What Alchemy renders is hidden by where it came from: see Origin and Fields.
// What comes back from outside, such as the server's errors and logs, is searched: see Masker.
package mask

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Hidden stands where a secret was.
const Hidden = "(secret)"

// shortest keeps guesses such as "true" and "5432", and scraps of longer values, from garbling all other text.
const shortest = 5

// longestWord is the most that a secret may have and still be a common word, such as postgres.
const longestWord = 16

// Masker is a growing set of secrets to search for. The zero value is ready, and safe for concurrent use.
type Masker struct {
	mu        sync.Mutex
	spellings map[string]*spelling
	index     index
	public    []publicText
}

type publicText struct {
	// text is worked out only if there is a secret to look for in it.
	text func() string
	// longest is the most that a secret may have and be excused by it.
	longest int
}

// spelling is one text that is searched for, unless the public text has it too.
type spelling struct {
	// always is set for a long secret that the user named as one.
	always bool
	// checked counts the public texts that were found to lack it.
	checked int
}

// Add hides a secret, however short, from now on. A short one is left alone if the public text has it.
func (m *Masker) Add(value string) { m.add(value, len(value) > longestWord) }

// AddLikely hides a text that may hold a secret, unless it is very short or the public text has it.
func (m *Masker) AddLikely(value string) {
	if len(value) >= shortest {
		m.add(value, false)
	}
}

func (m *Masker) add(value string, always bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.spellings[value]; value == "" || known != nil && (known.always || !always) {
		return
	}
	if m.spellings == nil {
		m.spellings = map[string]*spelling{}
	}
	for _, text := range spellings(value) {
		m.spellings[text] = cmp.Or(m.spellings[text], &spelling{})
		m.spellings[text].always = m.spellings[text].always || always && len(text) > longestWord
		m.index.add(text)
	}
}

// AddPublic takes texts of the stack that depend on no secret.
func (m *Masker) AddPublic(texts ...string) {
	m.addPublic(math.MaxInt, func() string { return strings.Join(texts, "\x00") })
}

// AddProse is AddPublic for a text, such as a chart's notes, that may quote a Secret which is written in the stack. Only its short words count.
func (m *Masker) AddProse(text string) { m.addPublic(longestWord, func() string { return text }) }

func (m *Masker) addPublic(longest int, text func() string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.public = append(m.public, publicText{sync.OnceValue(text), longest})
}

func (p publicText) has(text string) bool {
	return len(text) <= p.longest && strings.Contains(p.text(), text)
}

// isSecret reports whether text is one of the spellings, and not excused by a public text.
func (m *Masker) isSecret(text string) bool {
	s := m.spellings[text]
	if s == nil {
		return false
	}
	for !s.always && s.checked < len(m.public) && !m.public[s.checked].has(text) {
		s.checked++
	}
	return s.always || s.checked == len(m.public)
}

// AddSecret hides the values of a Secret object.
func (m *Masker) AddSecret(body map[string]any) {
	for _, field := range []string{"data", "stringData"} {
		for _, entry := range object.Field[map[string]any](body, field) {
			value := fmt.Sprint(entry)
			if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && field == "data" {
				value = string(decoded)
			}
			if entry != nil {
				m.AddLikely(value)
			}
		}
	}
}

// Text returns text with every secret replaced by Hidden.
func (m *Masker) Text(text string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var masked strings.Builder
	copied := 0
	for at := 0; at < len(text); {
		length := m.hiddenAt(text[at:])
		if length > 0 {
			masked.WriteString(text[copied:at] + Hidden)
			copied = at + length
		}
		at += max(length, 1)
	}
	return masked.String() + text[copied:]
}

// hiddenAt is the length of the longest secret that text starts with, so that one which starts with another is hidden whole.
// Hidden itself counts too, so that masking twice changes nothing.
func (m *Masker) hiddenAt(text string) int {
	for candidate := range m.index.candidates(text) {
		if m.isSecret(candidate) {
			return len(candidate)
		}
	}
	if strings.HasPrefix(text, Hidden) {
		return len(Hidden)
	}
	return 0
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
