package mask

import (
	"iter"
	"slices"
)

// keyLength is how many of a text's first bytes it is filed under.
const keyLength = 8

// index says how long the known texts are that may start at a place. Neither adding nor
// looking up takes longer as it grows, which a strings.Replacer that is rebuilt would.
type index struct {
	// lengths are by key, from short to long.
	lengths map[string][]int
	// hasKey says which lengths of key there are, and hasByte which bytes they have at each place.
	hasKey  [keyLength + 1]bool
	hasByte [keyLength][256]bool
}

func (x *index) add(text string) {
	if x.lengths == nil {
		x.lengths = map[string][]int{}
	}
	key := text[:min(len(text), keyLength)]
	x.hasKey[len(key)] = true
	for n := range len(key) {
		x.hasByte[n][key[n]] = true
	}
	if at, known := slices.BinarySearch(x.lengths[key], len(text)); !known {
		x.lengths[key] = slices.Insert(x.lengths[key], at, len(text))
	}
}

// longestKey is how many of text's first bytes could be a key. Nearly always they are too few for any,
// which spares the lookups in a new CRD's megabytes.
func (x *index) longestKey(text string) (n int) {
	for n < min(len(text), keyLength) && x.hasByte[n][text[n]] {
		n++
	}
	return n
}

// candidates yields the beginnings of text that may be known texts, the longest first.
func (x *index) candidates(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for n := x.longestKey(text); n > 0; n-- {
			if !x.hasKey[n] {
				continue
			}
			for _, length := range slices.Backward(x.lengths[text[:n]]) {
				if length <= len(text) && !yield(text[:length]) {
					return
				}
			}
		}
	}
}
