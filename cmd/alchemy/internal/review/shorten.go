package review

import (
	"regexp"
	"strconv"
	"strings"
)

const (
	// separators end the parts of an image's name, a URL or a flag.
	separators = "/:=@-, "
	// leadIn is how much of what two long lines share is kept before their difference.
	leadIn = 20
	// longestShortened is the length above which no cut of a shared start makes two values fit on a line.
	longestShortened = 500
)

var longHash = regexp.MustCompile(`\b([0-9a-f]{12})[0-9a-f]{28,}\b`)

// shorterForms are ever shorter ways to quote two strings, all of which show how they differ.
func shorterForms(before, after string) (forms [][2]string) {
	if len(before)+len(after) > longestShortened {
		return nil
	}
	add := func(before, after string) {
		forms = append(forms, [2]string{strconv.Quote(before), strconv.Quote(after)})
	}
	if a, b := longHash.ReplaceAllString(before, "$1…"), longHash.ReplaceAllString(after, "$1…"); a != b {
		before, after = a, b
		add(before, after)
	}
	shared := string([]rune(before)[:sharedStart(before, after)])
	last := strings.LastIndexAny(shared, separators)
	if last < 1 {
		return forms
	}
	add(before, "…"+after[last:])
	for i := 1; i <= last; i++ {
		if strings.IndexByte(separators, shared[i]) >= 0 {
			add("…"+before[i:], "…"+after[last:])
		}
	}
	return forms
}

// sharedStart counts the characters with which both texts start.
func sharedStart(a, b string) (n int) {
	for x, y := []rune(a), []rune(b); n < len(x) && n < len(y) && x[n] == y[n]; {
		n++
	}
	return n
}

// aroundDifference cuts a line to room, so that the place where it starts to differ from the other stays.
func aroundDifference(text, other string, room int) string {
	if max(length(text), length(other)) <= room {
		return text
	}
	kept := []rune(text)
	if start := sharedStart(text, other) - leadIn; start > 0 {
		kept = append([]rune{'…'}, kept[start:]...)
	}
	if len(kept) > room {
		return string(kept[:max(room-1, 0)]) + "…"
	}
	return string(kept)
}
