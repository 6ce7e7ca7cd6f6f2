package mask

import (
	"iter"
	"slices"
)

// keyLength is how many of a text's first bytes it is filed under.
const keyLength = 8

// index says how long the known texts are that may start at a place. Neither adding nor
// looking up takes longer as it grows, which a strings.Replacer that is made anew would.
type index struct {
	// lengths are by key, from short to long.
	lengths map[string][]int
	// hasKey says which lengths of key there are, and starts which first bytes.
	hasKey [keyLength + 1]bool
	starts [256]bool
}

func (x *index) add(text string) {
	if x.lengths == nil {
		x.lengths = map[string][]int{}
	}
	key := text[:min(len(text), keyLength)]
	x.hasKey[len(key)], x.starts[key[0]] = true, true
	if at, known := slices.BinarySearch(x.lengths[key], len(text)); !known {
		x.lengths[key] = slices.Insert(x.lengths[key], at, len(text))
	}
}

// candidates yields the beginnings of text that may be known texts, the longest first.
func (x *index) candidates(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for n := min(len(text), keyLength); n > 0 && x.starts[text[0]]; n-- {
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
