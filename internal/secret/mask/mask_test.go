package mask

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestEverySpellingIsHidden(t *testing.T) {
	const value = "p<ss \"wörd\"\x01"
	var m Masker
	m.Add(value)
	for _, text := range []string{value, `p\u003css \"wörd\"\u0001`, `p<ss \"wörd\"\x01`, base64.StdEncoding.EncodeToString([]byte(value))} {
		if got := m.Text("[" + text + "]"); got != "[(secret)]" {
			t.Errorf("%q gives %q", text, got)
		}
	}
	for _, prefix := range []string{"", "u", "us", "use"} {
		if got := m.Text(base64.StdEncoding.EncodeToString([]byte(prefix + value + "@host"))); !strings.Contains(got, Hidden) {
			t.Errorf("within the base64 of a longer text it gives %q", got)
		}
	}
}

func TestText(t *testing.T) {
	var m Masker
	m.Add("secret")
	m.Add("secret-and-more")
	m.Add("line one\nline two\n")
	m.AddSecret(map[string]any{"data": map[string]any{"a": "ZGVjb2RlZA=="}, "stringData": map[string]any{"b": "true", "c": int64(1234567)}})
	for text, want := range map[string]string{
		"secret-and-more":        "(secret)",
		"(secret)":               "(secret)",
		"  line one\n  line two": "  (secret)\n  (secret)",
		"decoded true 1234567":   "(secret) true (secret)",
	} {
		if got := m.Text(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
	if err := m.Error(fmt.Errorf("decoded: %w", io.EOF)); err.Error() != "(secret): EOF" || !errors.Is(err, io.EOF) {
		t.Errorf("the error is %v", err)
	}
}

func TestSecretsOfEveryLengthAreFoundAmongTextThatIsNearlyThem(t *testing.T) {
	const letters = "0123456789AB"
	for length := 1; length <= len(letters); length++ {
		var m Masker
		secret, cutShort := letters[:length], letters[:length-1]
		m.Add(secret)
		m.Add("-another-one")
		if got, want := m.Text(cutShort+"-"+secret+"-"+cutShort), cutShort+"-"+Hidden+"-"+cutShort; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// A chain of resources adds a secret between any two messages.
func TestMaskingCostsNoMoreAsSecretsAreAdded(t *testing.T) {
	allocations := func(secrets int) float64 {
		var m Masker
		next := 0
		step := func() {
			next++
			value := fmt.Sprintf("password-%06d", next)
			m.Add(value)
			if got := m.Text("it has " + value + "."); got != "it has (secret)." {
				t.Fatalf("got %q", got)
			}
		}
		for range secrets {
			step()
		}
		return testing.AllocsPerRun(20, step)
	}
	if few, many := allocations(10), allocations(1000); many > 2*few {
		t.Errorf("a step allocates %v times beside 1,000 secrets, and %v times beside 10", many, few)
	}
}
