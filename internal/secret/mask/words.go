package mask

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Words is the words of some public texts. It serves for text that has no placeholder render to compare with.
type Words struct{ set func() map[string]bool }

// WordsOf calls texts once, when the words are first needed.
func WordsOf(texts func() []string) *Words {
	return &Words{sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for _, text := range append(texts(), errorWords) {
			for _, word := range wordsIn(text) {
				set[word], set[strings.ToLower(word)] = true, true
			}
		}
		return set
	})}
}

// errorWords are those in which Helm, its templates, its YAML and its values schemas report an error.
const errorWords = `additional allowed alias an anchor any are at bad be block bool boolean calling can cannot character
chart context convert could decode did directive do document does end error escape evaluate executing execution expected failed field
find float64 for found got has in int integer interface invalid is it json key length line map mapping match maximum maxLength meet
minimum minLength missing must nil no not null number object of one parse pattern pointer properties property quoted range
referenced rendered required scalar schema start stream string template templates that the this to token type unexpected unknown
valid validation value values want was while with wrong yaml
after as bracket check close closed colon column holds indent indentation its mend neighbours never or quote quotes space spaces tab up write`

func wordsIn(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// Has reports whether text is made of public words. Single letters prove nothing, as any text has those.
func (w *Words) Has(text string) bool {
	words := wordsIn(text)
	return slices.ContainsFunc(words, func(word string) bool { return len(word) > 1 }) &&
		!slices.ContainsFunc(words, func(word string) bool { return !w.set()[word] })
}

var hashLike = regexp.MustCompile(`\A[0-9a-f]*\z`)

// Explains reports whether an object's name could be made of public words and hashes, joined and cut short.
func (w *Words) Explains(name string) bool {
	return !slices.ContainsFunc(wordsIn(name), func(word string) bool { return !hashLike.MatchString(word) && !w.joins(word) })
}

func (w *Words) joins(text string) bool {
	for word := range w.set() {
		rest, starts := strings.CutPrefix(text, word)
		if strings.HasPrefix(word, text) || starts && len(word) > 1 && (w.set()[rest] || hashLike.MatchString(rest)) {
			return true
		}
	}
	return false
}

var (
	// phrase is a place in a template, or else a run of anything but spaces.
	phrase      = regexp.MustCompile(`line \d+ of rendered document \d+|\S+`)
	position    = regexp.MustCompile(`(/templates/[\w/.-]+):\d+(:\d+)?|\A(line) \d+ of rendered document \d+`)
	hiddenTwice = regexp.MustCompile(`\(secret\)(\s+\(secret\))+`)
)

// Only hides all of a message but its public words, and the places in templates that it names.
func (w *Words) Only(message string) string {
	return hiddenTwice.ReplaceAllLiteralString(phrase.ReplaceAllStringFunc(message, func(text string) string {
		if text == "-" || text == "a" || text == "|" || w.Has(position.ReplaceAllString(text, "$1$3")) {
			return text
		}
		return Hidden
	}), Hidden)
}
