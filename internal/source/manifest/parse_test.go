package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

// summary is each object's name and line.
func summary(objects []schema.Object) string {
	var parts []string
	for _, o := range objects {
		parts = append(parts, fmt.Sprintf("%s@%d", object.KeyOf(o.Body).Name, o.Source.Line))
	}
	return strings.Join(parts, " ")
}

func parse(t *testing.T, text string) []schema.Object {
	t.Helper()
	objects, err := Parse("f.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func TestDocumentsAndLists(t *testing.T) {
	const item = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "%s"}}`
	for text, want := range map[string]string{
		"":                                   "",
		"# nothing\n---\n---\nnull\n---\n{}": "",
		"---\n# a\n\n" + configMap("a") + "--- # b\n" + configMap("b") + "...\n":                      "a@4 b@9",
		"%YAML 1.1\n---\n" + configMap("a"):                                                           "a@3",
		configMap("a") + "data:\n  x: |\n    ---\n    y\n":                                            "a@1",
		fmt.Sprintf("--- "+item, "a"):                                                                 "a@1",
		fmt.Sprintf("\n"+item+"\n\n\t"+item, "a", "b"):                                                "a@2 b@4",
		fmt.Sprintf(item+"\n---\n"+item, "a", "b"):                                                    "a@1 b@3",
		fmt.Sprintf("kind: List\nitems: ["+item+", null, {kind: List, items: ["+item+"]}]", "a", "b"): "a@1 b@1",
		"apiVersion: v1\nkind: List\nitems:\n":                                                        "",
		"{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: a}}]}":                       "a@1",
		"{apiVersion: a.io/v1, kind: AllowList, metadata: {name: a}}":                                 "a@1",
	} {
		if got := summary(parse(t, text)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestScalarsAreKubectls(t *testing.T) {
	for _, text := range []string{
		"0644", "0o644", "0x1F", "01234", "089", "1_000", "1.10", "1.0", "1e7", "1e30", "-0.5", "18446744073709551615", "9223372036854775807",
		"yes", "Off", "~", "''", "2020-01-02", "2020-01-02T03:04:05Z", "!!timestamp 2020-01-02", "12:30", "!!binary aGk=", "!!str 1", "{}", "[]",
		"{1: a, on: b, 1.5: c}", "{a: 1, a: 2}", "{a: &x {p: 1, q: 2}, b: {<<: *x, p: 3}}", "${HOME} $${server.port}", "|+\n  a\n\n", "Zoë 日本",
	} {
		file := []byte("value: " + text)
		converted, err := yaml.YAMLToJSON(file)
		var want any
		if err := errors.Join(err, kubejson.Unmarshal(converted, &want)); err != nil {
			t.Fatal(err)
		}
		if got, err := Documents("", file); err != nil || !reflect.DeepEqual(got[0].Value, want) {
			t.Errorf("%s: got %#v, %v, want %#v", text, got, err, want)
		}
	}
}

func TestOctalModesAndEmptyFields(t *testing.T) {
	body := parse(t, configMap("a")+"  annotations:\nspec: {defaultMode: 0644, emptyDir: {}}")[0].Body
	if got, want := asJSON(body["spec"]), `{"defaultMode":420,"emptyDir":{}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := configMap("a") + "data:\n  text: |\n    Zoë\n    日本\n---\n" + configMap("b")
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{"CRLF": crlf, "CR": strings.ReplaceAll(clean, "\n", "\r"), "BOM": "\uFEFF" + clean, "UTF-16LE": little, "UTF-16BE": big, "no last line end": strings.TrimSpace(clean)} {
		if got, want := parse(t, text), parse(t, clean); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestJoinedFilesAreReadAsByKubectl(t *testing.T) {
	for _, between := range []string{"---\t\n", "--- \t# b\n", "---\n\uFEFF", "\uFEFF---\n", "---\t\n\uFEFF"} {
		if got := summary(parse(t, configMap("a")+between+configMap("b"))); got != "a@1 b@6" {
			t.Errorf("%q: got %s", between, got)
		}
	}
	for block, want := range map[string]string{"|": "y\n", "|+": "y\n", ">": "y\n", "|-": "y"} {
		if got := object.Field[string](parse(t, configMap("a")+"data:\n  x: "+block+"\n    y")[0].Body, "data", "x"); got != want {
			t.Errorf("%s at the end of the file: got %q, want %q", block, got, want)
		}
	}
}

func TestFaultsHaveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"a: b\n  c: d\n":                  "f.yaml:7: not valid YAML: mapping values are not allowed",
		"a:\n  - b\n  c: d\n":             "f.yaml:8: not valid YAML: did not find expected '-' indicator",
		"a:\n\tb: c\n":                    "f.yaml:7: not valid YAML: a tab in the indentation; indent with spaces",
		"  a: b\nc: d\n":                  "f.yaml:7: not valid YAML",
		"a: caf\xe9 x\n":                  "save the file as UTF-8",
		"a: {{ .Values.a }}\n":            "f.yaml:6: a key is a map or a list",
		"a:\u00a0b\nc: d\n":               "f.yaml:6: not valid YAML: a no-break space",
		"a: b\n```\n":                     "f.yaml:7: not valid YAML: a Markdown fence",
		"// a\n{\"a\": 1}":                "f.yaml:6: not valid YAML: // starts no comment",
		"a: .inf\n":                       "f.yaml:6: JSON has no .inf",
		"{1: a, '1': b}":                  "is there twice",
		"just text":                       "f.yaml:6: not a Kubernetes object",
		"# c\nreplicas: 1":                "f.yaml:7: not a Kubernetes object: it has no kind",
		"kind: Pod":                       "f.yaml:6: the Pod has no apiVersion",
		"{kind: Pod, apiVersion: a/b/c}":  "neither VERSION nor GROUP/VERSION",
		"{kind: List, items: a}":          "must be a list",
		configMap(""):                     "f.yaml:6: the ConfigMap has no metadata.name",
		configMap("123"):                  "metadata.name must be a string",
		configMap("a\n  namespace: 2024"): "metadata.namespace must be a string",
		configMap("\n  generateName: a-"): "only a generateName",
	} {
		_, err := Parse("f.yaml", []byte(configMap("ok")+"---\n"+text))
		wantError(t, err, want)
		if _, ok := errors.AsType[*Error](err); !ok {
			t.Errorf("%q: %v has no position", text, err)
		}
	}
}

func TestEveryFaultIsReported(t *testing.T) {
	_, err := Parse("f.yaml", []byte("a: [\n---\nkind: Pod\n"))
	wantError(t, err, "f.yaml:1: not valid YAML")
	wantError(t, err, "f.yaml:3: the Pod")
}

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func TestLimits(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("[", levels) + "x" + strings.Repeat("]", levels) }
	repeated := func(times int) string {
		return "a: &a " + strings.Repeat("x", 1<<18) + "\nb: [" + strings.Repeat("*a,", times) + "]\n"
	}
	for name, c := range map[string]struct{ text, want string }{
		"size":                 {strings.Repeat(" ", userfile.MaxSize+1), "64 MiB"},
		"nesting":              {nested(userfile.MaxDepth + 1), "200 levels"},
		"endless nesting":      {strings.Repeat("[", 1<<20), "200 levels"},
		"nested aliases":       {aliasBomb(), "aliases expand"},
		"one long alias":       {repeated(300), "aliases expand"},
		"several documents":    {strings.Repeat(repeated(100)+"---\n", 3), "aliases expand"},
		"values in a document": {"[" + strings.Repeat("1,", maxDocumentValues) + "1]", "2 million for a document"},
		"values in a file":     {strings.Repeat("["+strings.Repeat("1,", 1<<20)+"1]\n---\n", 8), "8 million for a file"},
		"documents":            {strings.Repeat("a: b\n---\n", userfile.MaxObjects+1), "100000"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Documents("f.yaml", []byte(c.text))
			wantError(t, err, c.want)
		})
	}
	if _, err := Documents("f.yaml", []byte(nested(userfile.MaxDepth))); err != nil {
		t.Error(err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{configMap("a") + "---\nkind: List\nitems: [{}]", `{"a": 1} {"b": [2]}`, "a: &a [*a]\n\tb", "\xff\xfea\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		objects, err := Parse("f.yaml", data)
		if _, placed := errors.AsType[*Error](err); err != nil && !placed {
			t.Errorf("%v has no position", err)
		}
		for _, o := range objects {
			if _, err := json.Marshal(o.Body); err != nil || object.KeyOf(o.Body).Name == "" {
				t.Errorf("%v: %v", o.Body, err)
			}
		}
	})
}
