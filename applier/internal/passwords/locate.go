package passwords

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// locate returns, for each slot, the part of the live value that stands for it. That is empty where there is none.
func locate(f Field, slots []slot, record Record) []span {
	found := make([]span, len(slots))
	if isWhole(f, slots) {
		return []span{locateWhole(f, slots[0], record)}
	}
	known := recorded(f.Live, record)
	if len(known) == 0 && sameAround(f, slots) {
		for n, s := range slots {
			found[n] = s.span
		}
		return found
	}
	type candidate struct {
		slot int
		span
		score int
	}
	const certain = 1 << 20
	var candidates []candidate
	for n, s := range slots {
		c := contextOf(f.Rendered, slots, n)
		for _, at := range known {
			if _, isEncoded := decode(f.Live[at.start:at.end]); (s.id != "") == record.Has(f.Live[at.start:at.end]) && (s.id != "" || isEncoded) {
				candidates = append(candidates, candidate{n, at, certain + c.fit(f.Live, at)})
			}
		}
		for _, at := range c.guess(f.Live, len(record.Lengths) == 0) {
			candidates = append(candidates, candidate{n, at, c.fit(f.Live, at)})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	for _, c := range candidates {
		if found[c.slot].len() == 0 && !slices.ContainsFunc(found, c.overlaps) && !isTaken(f, slots, found, c.slot, c.span) {
			found[c.slot] = c.span
		}
	}
	return found
}

// locateWhole takes only the recorded password if the chart has dropped the text around it, and otherwise the whole value.
func locateWhole(f Field, s slot, record Record) span {
	if f.Reshaped && !record.Has(f.Live) {
		for _, at := range recorded(f.Live, record) {
			if at.len() >= min(s.len(), distinctive) {
				return at
			}
		}
	}
	return wholeValue(f, s)
}

// isWhole reports whether the rendered value is one password, and no other word.
func isWhole(f Field, slots []slot) bool {
	return len(slots) == 1 && !strings.ContainsFunc(f.Rendered[:slots[0].start]+f.Rendered[slots[0].end:], isAlphanumeric)
}

// isTaken reports whether another password has been matched with the same text elsewhere in the field.
func isTaken(f Field, slots []slot, found []span, n int, at span) bool {
	for other, s := range found {
		if slots[other].id != slots[n].id && f.Live[s.start:s.end] == f.Live[at.start:at.end] {
			return true
		}
	}
	return false
}

// wholeValue is all of the live value, in whatever form, since someone may have set it. A line's end, say, is no part of it.
func wholeValue(f Field, s slot) span {
	rest, hasStart := strings.CutPrefix(f.Live, f.Rendered[:s.start])
	if rest, hasEnd := strings.CutSuffix(rest, f.Rendered[s.end:]); hasStart && hasEnd {
		return span{s.start, s.start + len(rest)}
	}
	return span{0, len(f.Live)}
}

// sameAround reports whether the live value differs from the rendered one only within the slots.
func sameAround(f Field, slots []slot) bool {
	if len(f.Live) != len(f.Rendered) {
		return false
	}
	from := 0
	for _, s := range slots {
		if f.Live[from:s.start] != f.Rendered[from:s.start] {
			return false
		}
		from = s.end
	}
	return f.Live[from:] == f.Rendered[from:]
}

// recorded finds the passwords that the record has, and the runs of base64 that hold one.
func recorded(live string, record Record) (spans []span) {
	for _, length := range record.Lengths {
		for start := range len(live) - length + 1 {
			if record.Has(live[start : start+length]) {
				spans = append(spans, span{start, start + length})
			}
		}
	}
	for _, s := range spansOf(base64Run, live) {
		if decoded, isBase64 := decode(live[s.start:s.end]); isBase64 && len(recorded(decoded, record)) > 0 {
			spans = append(spans, s)
		}
	}
	return spans
}

// surroundings is a slot of a rendered text, with the fixed text on each side of it.
type surroundings struct {
	rendered            string
	before, slot, after string
	// first and last mean that the fixed text reaches that end of the field.
	first, last bool
}

func contextOf(rendered string, slots []slot, n int) surroundings {
	// compared is how many bytes on each side are looked at.
	const compared = 200
	s := slots[n]
	from, to := max(0, s.start-compared), min(len(rendered), s.end+compared)
	if n > 0 {
		from = max(from, slots[n-1].end)
	}
	if n+1 < len(slots) {
		to = min(to, slots[n+1].start)
	}
	return surroundings{rendered, rendered[from:s.start], rendered[s.start:s.end], rendered[s.end:to], s.start == 0, s.end == len(rendered)}
}

var (
	lastWord  = regexp.MustCompile(`[\w.-]*\w\W*\z`)
	firstWord = regexp.MustCompile(`\A[^\w\n]+\w+`)
)

// isLabelled reports whether the same word, such as password=, comes before both the slot and that place in the live value.
func (c surroundings) isLabelled(live string, start int) bool {
	label := lastWord.FindString(c.before)
	return label != "" && strings.HasSuffix(live[:start], label) && lastWord.FindString(live[max(0, start-len(label)-1):start]) == label
}

// fit grows with how much of the text around a part of the live value is like that around the slot.
func (c surroundings) fit(live string, at span) (score int) {
	const labelBonus, lengthBonus = 1 << 12, 1 << 10
	for n := 1; n <= min(len(c.before), at.start) && c.before[len(c.before)-n] == live[at.start-n]; n++ {
		score++
	}
	for n := 0; n < min(len(c.after), len(live)-at.end) && c.after[n] == live[at.end+n]; n++ {
		score++
	}
	if c.isLabelled(live, at.start) {
		score += labelBonus
	}
	if at.len() == len(c.slot) {
		score += lengthBonus
	}
	if c.first && at.start == 0 || c.last && at.end == len(live) {
		score++
	}
	return score
}

// guess lists the parts of the live value that may be the slot's password, going by the text around them. Both of its ends
// must be marked by punctuation, or nothing shows where it starts and ends. byForm also takes a part that only looks like the password.
func (c surroundings) guess(live string, byForm bool) (spans []span) {
	// shortestByForm is the least length of a text that is taken for a password by its form alone.
	const shortestByForm = 12
	if isKey(c.slot) {
		return spansOf(privateKey, live)
	}
	if !c.first && (c.before == "" || isAlphanumeric(rune(c.before[len(c.before)-1]))) || !c.last && (c.after == "" || isAlphanumeric(rune(c.after[0]))) {
		return nil
	}
	label, trailer := lastWord.FindString(c.before), firstWord.FindString(c.after)
	for start := range len(live) {
		if (start == 0) != c.first || start > 0 && live[start-1] != c.before[len(c.before)-1] {
			continue
		}
		for _, end := range c.ends(live, start) {
			text, sameLength := live[start:end], end-start == len(c.slot)
			switch {
			case text == "" || !sameLength && slices.ContainsFunc(strings.FieldsFunc(text, isPunctuation), func(word string) bool { return len(word) == len(c.slot) }):
			case c.isLabelled(live, start):
				// What the new text still has there was not generated.
				if !strings.Contains(c.rendered, label+live[start:min(end+1, len(live))]) {
					spans = append(spans, span{start, end})
				}
			case strings.Contains(c.rendered, text) || !byForm:
			case trailer != "" && strings.HasPrefix(live[end:], trailer) && (sameLength || c.first),
				sameLength && len(text) >= shortestByForm && strings.ContainsFunc(text, isPunctuation) == strings.ContainsFunc(c.slot, isPunctuation):
				spans = append(spans, span{start, end})
			}
		}
	}
	return spans
}

func isPunctuation(r rune) bool { return !isAlphanumeric(r) }

// ends lists where a password that starts at start may end: after as many bytes, or at the same delimiter.
func (c surroundings) ends(live string, start int) (ends []int) {
	line, _, _ := strings.Cut(live[start:], "\n")
	if c.last || c.after[0] == '\n' {
		return []int{start + len(line)}
	}
	if n := len(c.slot); n < len(line) && line[n] == c.after[0] {
		ends = append(ends, start+n)
	}
	for n := range len(line) {
		if line[n] == c.after[0] && (n == 0 || line[n-1] != '\\') {
			return append(ends, start+n)
		}
	}
	return ends
}

// unescape undoes what the template will do again: the indentation of a key, or the escapes of a quoted string.
func unescape(text, before string, whole bool) string {
	if isKey(text) {
		return withoutSpacing(text) + "\n"
	}
	var unquoted string
	if !whole && strings.HasSuffix(before, `"`) && strings.Contains(text, `\`) && yaml.Unmarshal([]byte(`"`+text+`"`), &unquoted) == nil {
		return unquoted
	}
	return text
}
