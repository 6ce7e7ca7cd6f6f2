package drawn

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// variants is one text as each render made it. The first is the one that is applied.
type variants []string

func (v variants) differ() bool {
	return slices.ContainsFunc(v, func(text string) bool { return text != v[0] })
}

func (v variants) all(test func(string) bool) bool {
	return !slices.ContainsFunc(v, func(text string) bool { return !test(text) })
}

func (v variants) each(change func(render int, text string) string) variants {
	changed := make(variants, len(v))
	for n, text := range v {
		changed[n] = change(n, text)
	}
	return changed
}

// pieces is a text cut into what is the same in every render, and the spans that are not.
type pieces []variants

func (p pieces) join() variants {
	return p[0].each(func(render int, _ string) string { return p.text(render) })
}

func (p pieces) text(render int) string {
	var text strings.Builder
	for _, piece := range p {
		text.WriteString(piece[render])
	}
	return text.String()
}

const (
	pemPattern    = `-----BEGIN [A-Z ]+-----[^-]*-----END [A-Z ]+-----`
	pemInBase64   = `LS0tLS1CRUdJTi[A-Za-z0-9+/]*=*`
	bcryptPattern = `\$2[abxy]?\$\d\d\$[./A-Za-z0-9]{53}`
)

// block matches what is drawn as a whole, though some of it is the same each time.
var block = regexp.MustCompile(pemPattern + "|" + pemInBase64 + "|" + bcryptPattern)

// cut finds the spans of a text.
func cut(v variants) pieces {
	if !v.differ() || !v.all(utf8.ValidString) {
		return pieces{v}
	}
	var found pieces
	for v.all(block.MatchString) {
		before := v.each(func(_ int, text string) string { return text[:block.FindStringIndex(text)[0]] })
		blocks := v.each(func(_ int, text string) string { return block.FindString(text) })
		found = append(append(found, cutWords(before)...), blocks)
		v = v.each(func(n int, text string) string { return text[len(before[n])+len(blocks[n]):] })
	}
	return append(found, cutWords(v)...)
}

// cutWords never cuts within a word, since the first or last letters of two draws may be equal by chance.
func cutWords(v variants) (found pieces) {
	for v.differ() {
		start := commonPrefix(v)
		for start > 0 && isAlphanumeric(v[0][start-1]) {
			start--
		}
		if start > 0 && strings.HasPrefix(v[0][start-1:], unicodeEscape) {
			start--
		}
		same := v.each(func(_ int, text string) string { return text[:start] })
		v = v.each(func(_ int, text string) string { return text[start:] })
		ends := spanEnds(v)
		span := v.each(func(n int, text string) string {
			for ends[n] < len(text) && isAlphanumeric(text[ends[n]]) {
				ends[n]++
			}
			return text[:ends[n]]
		})
		found = append(found, same, span)
		v = v.each(func(n int, text string) string { return text[ends[n]:] })
	}
	return append(found, v)
}

const (
	// Equal text ends a span if it has this many bytes at one offset in every render,
	sameAtOffset = 4
	// or this many at offsets that are near, as when quoting has made one draw longer.
	sameNearby, nearby = 8, 32
	// JSON starts several symbols with this, so draws often share it.
	unicodeEscape = `\u00`
)

// spanEnds finds where the renders are the same again.
func spanEnds(v variants) []int {
	tail := commonSuffix(v)
	ends := make([]int, len(v))
	for at := commonPrefix(v) + 1; at < len(v[0])-tail; at++ {
		rest := v[0][at:]
		if strings.Contains(v[0][max(0, at-len(unicodeEscape)-1):min(at+len(unicodeEscape), len(v[0]))], unicodeEscape) {
			continue
		}
		anchor := rest[:min(sameAtOffset, len(rest))]
		if rest[0] == '\n' {
			anchor = "\n"
		}
		if v.all(func(text string) bool { return at < len(text) && strings.HasPrefix(text[at:], anchor) }) {
			return slices.Repeat([]int{at}, len(v))
		}
		for n, text := range v {
			from := min(max(at-nearby, 0), len(text))
			ends[n] = -1
			if len(rest) >= sameNearby {
				if i := strings.Index(text[from:min(at+nearby+sameNearby, len(text))], rest[:sameNearby]); i >= 0 {
					ends[n] = from + i
				}
			}
		}
		ends[0] = at
		if slices.Min(ends) > 0 {
			return ends
		}
	}
	for n, text := range v {
		ends[n] = len(text) - tail
	}
	return ends
}

func commonPrefix(v variants) (length int) {
	for v.all(func(text string) bool { return length < len(text) && text[length] == v[0][length] }) {
		length++
	}
	return length
}

func commonSuffix(v variants) (length int) {
	for v.all(func(text string) bool {
		return length < len(text) && text[len(text)-1-length] == v[0][len(v[0])-1-length]
	}) {
		length++
	}
	return length
}

func isAlphanumeric(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}

// isBare reports whether the text is random and nothing else, but for punctuation or a line's end.
func (p pieces) isBare() bool {
	return !slices.ContainsFunc(p, func(piece variants) bool {
		return !piece.differ() && slices.ContainsFunc([]byte(piece[0]), isAlphanumeric)
	})
}

func (p pieces) spans() (indexes []int) {
	for n, piece := range p {
		if piece.differ() {
			indexes = append(indexes, n)
		}
	}
	return indexes
}
