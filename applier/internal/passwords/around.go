package passwords

import (
	"regexp"
	"strings"
)

var (
	pemBlock = regexp.MustCompile(`-----BEGIN [^-]*-----[^-]*-----END [^-]*-----`)
	// monotonic is what Go adds when it prints the clock's own time.
	monotonic = regexp.MustCompile(` m=[+-]\d+\.\d+`)
	// token keeps a run of base64 in one piece, with its padding.
	token = regexp.MustCompile(`[A-Za-z0-9+/]+(={1,2}\B)?|(?s:.)`)
)

// Decoded returns the field of a Secret as text.
func (f Field) Decoded() Field {
	f.Rendered, _ = decode(f.Rendered)
	f.Varied, _ = decode(f.Varied)
	f.Live, _ = decode(f.Live)
	return f
}

// SameText reports whether the live value is the rendered one, but for the words that differ between the two renders.
func (f Field) SameText() bool {
	words, others := wordsOf(f.Rendered), wordsOf(f.Varied)
	if len(words) != len(others) {
		return false
	}
	pattern, gap := "", ""
	for n, word := range words {
		switch {
		case word != others[n] && strings.HasSuffix(pattern, ".*") && !strings.Contains(gap, "\n"):
			gap = "" // punctuation within generated text, as in a date, need not repeat
		case word != others[n]:
			pattern, gap = pattern+regexp.QuoteMeta(gap)+".*", ""
		case strings.ContainsFunc(word, isAlphanumeric):
			pattern, gap = pattern+regexp.QuoteMeta(gap+word), ""
		default:
			gap += word
		}
	}
	if pattern+gap == ".*" {
		return true
	}
	same, _ := regexp.MatchString(`\A`+pattern+regexp.QuoteMeta(gap)+`\z`, strings.Join(wordsOf(monotonic.ReplaceAllString(f.Live, "")), ""))
	return same
}

// wordsOf leaves PEM blocks out, since a real one has more lines than a repeatable one.
func wordsOf(text string) []string {
	return token.FindAllString(pemBlock.ReplaceAllString(strings.ToValidUTF8(text, ""), "PEM"), -1)
}
