package drawn

import (
	"regexp"
	"strings"
	"unicode"
)

// framed is a span of a new text, with what stands around it.
type framed struct{ before, span, after string }

func (p pieces) frame(span int) framed {
	return framed{p[:span].text(0), p[span][0], p[span+1:].text(0)}
}

var (
	lastWord  = regexp.MustCompile(`[\w.-]*\w\W*\z`)
	firstWord = regexp.MustCompile(`\A[^\w\n]+\w+`)
)

// compared is how many bytes on each side of a span are looked at.
const compared = 200

// shortestUnlabelled is the least length of a text that is taken for a draw by its form alone.
const shortestUnlabelled = 12

// locate finds the text that stands in live where the span stands in the new text, though the rest may
// have changed. The score is 0 if there is none, and else grows with how much around it is the same.
func (f framed) locate(live string) (text string, score int) {
	whole := f.before + f.span + f.after
	before, after := f.before[max(0, len(f.before)-compared):], f.after[:min(compared, len(f.after))]
	label, trailer := lastWord.FindString(before), firstWord.FindString(after)
	for start := range len(live) {
		left := live[max(0, start-compared):start]
		if (left == "") != (before == "") || left != "" && left[len(left)-1] != before[len(before)-1] {
			continue
		}
		for _, end := range f.ends(live, start) {
			candidate, right := live[start:end], live[end:min(end+compared, len(live))]
			labelled := strings.HasSuffix(left, label) && lastWord.FindString(left) == label
			sameLength := len(candidate) == len(f.span)
			switch {
			case candidate == "":
				continue
			case labelled && label != "":
				// What the new text still has there was not drawn, or is kept already.
				if strings.Contains(whole, label+candidate+right[:min(1, len(right))]) {
					continue
				}
			case strings.Contains(whole, candidate):
				continue
			case trailer != "" && strings.HasPrefix(right, trailer) && (sameLength || labelled):
			case !sameLength || len(candidate) < shortestUnlabelled || !sameLetters(candidate, f.span):
				continue
			}
			fit := 1 + commonSuffix(variants{left, before}) + commonPrefix(variants{right, after})
			if sameLength {
				fit += sameAtOffset
			}
			if fit > score {
				text, score = candidate, fit
			}
		}
	}
	return text, score
}

// ends lists where an earlier draw that starts at start may end: after as many bytes, or at the same delimiter.
func (f framed) ends(live string, start int) (ends []int) {
	rest := live[start:]
	if block.MatchString(f.span) {
		if strings.HasPrefix(rest, f.span[:len("-----BEGIN")]) {
			return []int{start + len(block.FindString(rest))}
		}
		return nil
	}
	line, _, _ := strings.Cut(rest, "\n")
	if f.after == "" || f.after[0] == '\n' {
		return []int{start + len(line)}
	}
	if n := len(f.span); n < len(line) && line[n] == f.after[0] {
		ends = append(ends, start+n)
	}
	for n := range len(line) {
		if line[n] == f.after[0] && (n == 0 || line[n-1] != '\\') {
			return append(ends, start+n)
		}
	}
	return ends
}

// sameLetters reports whether two texts both have, or both lack, capitals, small letters and symbols.
func sameLetters(a, b string) bool {
	isSymbol := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for _, class := range []func(rune) bool{unicode.IsUpper, unicode.IsLower, isSymbol} {
		if strings.ContainsFunc(a, class) != strings.ContainsFunc(b, class) {
			return false
		}
	}
	return true
}
