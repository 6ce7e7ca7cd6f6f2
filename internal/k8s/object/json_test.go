package object

import (
	"testing"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

func TestEveryCharacterMeansTheSameToAYAMLParser(t *testing.T) {
	var characters []rune
	for r := range rune(0x10010) {
		if utf8.ValidRune(r) {
			characters = append(characters, r)
		}
	}
	for _, want := range []string{string(characters), "wörd"} {
		var got string
		text, err := Marshal(want)
		if err == nil {
			err = yaml.Unmarshal(text, &got)
		}
		if err != nil || got != want {
			t.Errorf("%d bytes come back as %d others, with the error %v", len(want), len(got), err)
		}
	}
}
