// Package passwords finds, in a field's live value, the text that a chart generated for it earlier. It sends no request.
package passwords

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

// Password is a generated value of a repeatable render.
type Password struct{ ID, Text string }

// Field is one string field of an object.
type Field struct {
	// Rendered is its value in the repeatable render, and Varied in the render with other passwords.
	Rendered, Varied string
	Live             string
	// Reshaped means that the text around its passwords is not the recorded one.
	Reshaped bool
}

// Record recognises the passwords that the object was last applied with. It is empty for an object that Helm installed.
type Record struct {
	Lengths []int
	Has     func(text string) bool
}

// Match is the live text that stands where a password does.
type Match struct {
	ID string
	// Text is the password, and Raw is how the field spells it.
	Text, Raw string
	// Whole means that the field holds nothing else.
	Whole bool
}

// Find returns the live text of each password that is visible in the field, as it is or within base64.
func Find(f Field, passwords []Password, record Record) (matches []Match) {
	slots := slotsOf(f, passwords)
	for n, found := range locate(f, slots, record) {
		s, text := slots[n], f.Live[found.start:found.end]
		whole := isWhole(f, slots) && found == wholeValue(f, s)
		switch live, isBase64 := decode(text); {
		case text == "":
		case s.id != "":
			matches = append(matches, Match{s.id, unescape(text, f.Rendered[:s.start], whole), text, whole})
		case isBase64:
			for _, inner := range Find(Field{s.decoded, s.varied, live, f.Reshaped}, passwords, record) {
				inner.Whole = inner.Whole && whole
				matches = append(matches, inner)
			}
		}
	}
	return matches
}

// Contains reports whether part is in text, as it is or within base64.
func Contains(text, part string) bool {
	return part != "" && slices.ContainsFunc(layers(text), func(layer string) bool {
		return strings.Contains(layer, part) || isKey(part) && strings.Contains(withoutSpacing(layer), withoutSpacing(part))
	})
}

// Recorded returns the first of the record's passwords that is in text, as it is or within base64. It is empty if there is none.
func Recorded(text string, record Record) string {
	for _, layer := range layers(text) {
		for _, s := range recorded(layer, record) {
			if record.Has(layer[s.start:s.end]) {
				return layer[s.start:s.end]
			}
		}
	}
	return ""
}

// HasWord reports whether a word is in text, as it is or within base64.
func HasWord(text, word string) bool {
	pattern := regexp.MustCompile(`(\A|[^\w-])` + regexp.QuoteMeta(strings.ToValidUTF8(word, "")) + `([^\w-]|\z)`)
	return slices.ContainsFunc(layers(text), pattern.MatchString)
}

// Loses reports whether replacing a live value by next may drop a generated password of that length or more.
func Loses(live, next string, length int, record Record) bool {
	for n, layer := range layers(live) {
		_, isEncoded := decode(layer)
		suspects := slices.DeleteFunc(recorded(layer, record), func(s span) bool { return !record.Has(layer[s.start:s.end]) })
		// With no record, any long word may be one. A Secret's data is in base64, and its text is the next layer.
		if len(record.Lengths) == 0 && (n > 0 || !isEncoded) {
			suspects = slices.DeleteFunc(spansOf(nonSpace, layer), func(s span) bool { return s.len() < min(length, distinctive) })
		}
		if slices.ContainsFunc(suspects, func(s span) bool { return !Contains(next, layer[s.start:s.end]) }) {
			return true
		}
	}
	return false
}

// span is a part of a text.
type span struct{ start, end int }

func (s span) len() int { return s.end - s.start }

func (s span) overlaps(other span) bool { return s.start < other.end && other.start < s.end }

var (
	base64Run  = regexp.MustCompile(`[A-Za-z0-9+/]{2,}={0,2}`)
	nonSpace   = regexp.MustCompile(`\S+`)
	privateKey = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*-----END [A-Z ]*PRIVATE KEY-----`)
	// lineBreak takes in what a template adds to a PEM block that it indents or quotes.
	lineBreak = regexp.MustCompile(`(\\n|\n)\s*`)
)

func spansOf(pattern *regexp.Regexp, text string) (spans []span) {
	for _, found := range pattern.FindAllStringIndex(text, -1) {
		spans = append(spans, span{found[0], found[1]})
	}
	return spans
}

func decode(text string) (string, bool) {
	decoded, err := base64.StdEncoding.DecodeString(text)
	return string(decoded), err == nil
}

// layers lists a text, and what each run of base64 in it decodes to, at any depth.
func layers(text string) []string {
	all := []string{text}
	for _, run := range base64Run.FindAllString(text, -1) {
		if decoded, isBase64 := decode(run); isBase64 {
			all = append(all, layers(decoded)...)
		}
	}
	return all
}

func isKey(text string) bool { return strings.HasPrefix(text, "-----BEGIN ") }

func withoutSpacing(text string) string {
	return strings.TrimSpace(lineBreak.ReplaceAllString(text, "\n"))
}

// slot is where a password stands in a rendered text, or else a run of base64 with passwords in it.
type slot struct {
	span
	id              string
	decoded, varied string
}

// distinctive is a length of text that is not in a field by chance.
const distinctive = 8

// slotsOf finds a shorter password where the two renders differ.
func slotsOf(f Field, passwords []Password) (slots []slot) {
	add := func(s slot) {
		if !slices.ContainsFunc(slots, func(other slot) bool { return other.overlaps(s.span) }) {
			slots = append(slots, s)
		}
	}
	varied := func(s span) string {
		if len(f.Varied) != len(f.Rendered) {
			return ""
		}
		return f.Varied[s.start:s.end]
	}
	for _, p := range slices.SortedStableFunc(slices.Values(passwords), func(a, b Password) int { return cmp.Compare(len(b.Text), len(a.Text)) }) {
		for _, s := range occurrences(f.Rendered, p.Text) {
			if s.len() >= distinctive || differsThroughout(p.Text, varied(s)) {
				add(slot{span: s, id: p.ID})
			}
		}
	}
	for _, s := range spansOf(base64Run, f.Rendered) {
		decoded, isBase64 := decode(f.Rendered[s.start:s.end])
		other, _ := decode(varied(s))
		if isBase64 && decoded != other && len(slotsOf(Field{Rendered: decoded, Varied: other}, passwords)) > 0 {
			add(slot{span: s, decoded: decoded, varied: other})
		}
	}
	slices.SortFunc(slots, func(a, b slot) int { return cmp.Compare(a.start, b.start) })
	return slots
}

func occurrences(text, password string) (spans []span) {
	if isKey(password) {
		return slices.DeleteFunc(spansOf(privateKey, text), func(s span) bool { return withoutSpacing(text[s.start:s.end]) != withoutSpacing(password) })
	}
	for at := 0; password != ""; at++ {
		offset := strings.Index(text[at:], password)
		if offset < 0 {
			break
		}
		at += offset
		spans = append(spans, span{at, at + len(password)})
	}
	return spans
}

func differsThroughout(a, b string) bool {
	return len(a) == len(b) && a[0] != b[0] && a[len(a)-1] != b[len(b)-1]
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
