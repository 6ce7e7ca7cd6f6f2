package ui

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"
	kubectlyaml "sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/schema"
)

func TestKubectlReadsBackWhatObjectsWrites(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"yes", "n", "~", "null", "0644", "1.10", "1e3", "1:20", "0x1f", "1_000", "2026-01-01", ".inf", "=", "<<",
		"\n", "\r\n", "\t", " ", "---", "...", "#", ": ", "- ", "${a.b}", "\x1b", "\u0085", "\u0080", "\u2028", "\u2029", "\ufeff", "é", strings.Repeat("word ", 30),
	})
	text := rapid.Map(rapid.SliceOfN(pieces, 0, 4), func(parts []string) string { return strings.Join(parts, "") })
	scalar := rapid.OneOf(text.AsAny(), rapid.Int64().AsAny(), rapid.Bool().AsAny(), rapid.SampledFrom([]any{nil, 0.5, 1e7}))
	value := rapid.OneOf(scalar, rapid.SliceOf(scalar).AsAny(), rapid.MapOf(text, scalar).AsAny())
	check(t, func(t *rapid.T) {
		bodies := rapid.SliceOfN(rapid.MapOfN(text, value, 1, 4), 1, 3).Draw(t, "bodies")
		var objects []schema.Object
		for _, body := range bodies {
			objects = append(objects, schema.Object{Body: body})
		}
		var out bytes.Buffer
		if err := New(nil, &out, io.Discard).Objects(objects); err != nil {
			t.Fatal(err)
		}
		documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(out.Bytes())))
		for _, body := range bodies {
			document, _ := documents.Read()
			got, err := kubectlyaml.YAMLToJSON(document)
			if want, _ := json.Marshal(body); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%s\nis read as %s, want %s: %v", document, got, want, err)
			}
		}
	})
}

func TestObjectsSortsKeysByTheirBytes(t *testing.T) {
	var out bytes.Buffer
	body := map[string]any{"data": map[string]any{"a10": "x", "a2": "x", "a1b": "x", "A": map[string]any{}}}
	if err := New(nil, &out, io.Discard).Objects([]schema.Object{{Body: body}}); err != nil {
		t.Fatal(err)
	}
	if want := "---\ndata:\n  A: {}\n  a10: x\n  a1b: x\n  a2: x\n"; out.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}
