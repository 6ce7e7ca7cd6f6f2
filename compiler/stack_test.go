package compiler_test

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/schema"
)

const (
	head    = "name: shop\nresources:\n"
	cueHead = "-- alchemy.cue --\npackage shop\n\nimport \"github.com/alchemy/alchemy/schema\"\n\nschema.#Stack\nname: \"shop\"\n"
	// echoChart shows its values in a ConfigMap.
	echoChart = `
-- chart/Chart.yaml --
{apiVersion: v2, name: echo, version: 1.10.0}
-- chart/values.yaml --
resources: {limits: {cpu: 1}}
-- chart/templates/echo.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  limit: "{{ .Values.limit }}"
  json: {{ toJson .Values | quote }}
`
)

// folder writes an archive to a new folder. Text before the first file is alchemy.yaml.
func folder(t testing.TB, text string) string {
	t.Helper()
	archive, dir := txtar.Parse([]byte(text)), t.TempDir()
	if len(archive.Comment) > 0 {
		archive.Files = append(archive.Files, txtar.File{Name: "alchemy.yaml", Data: archive.Comment})
	}
	if err := txtar.Write(archive, dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

// built is a compiled stack with its objects.
type built struct {
	t       *testing.T
	plan    *schema.Plan
	objects []schema.Object
}

func build(t *testing.T, text string, o ...compiler.Options) built {
	t.Helper()
	dir := folder(t, text)
	b := buildPath(t, dir, append(o, compiler.Options{})[0])
	if len(o) == 0 && !beyondStockCUE.MatchString(text) {
		if err := stockCUE(t, dir); err != nil {
			t.Errorf("stock CUE refuses the stack: %v", err)
		}
	}
	return b
}

func buildPath(t *testing.T, path string, o compiler.Options) built {
	t.Helper()
	plan, err := compiler.Compile(t.Context(), path, o)
	if err != nil {
		t.Fatal(err)
	}
	saved := encode(plan)
	objects, err := compiler.Objects(t.Context(), plan, o)
	if err != nil {
		t.Fatal(err)
	}
	// Every plan in these tests must survive a trip through JSON, and Objects must leave it alone.
	if read, err := schema.ReadPlan([]byte(saved)); err != nil || encode(read) != saved || encode(plan) != saved {
		t.Fatalf("the plan did not survive: %v", err)
	}
	return built{t, plan, objects}
}

func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func (b built) resource(id string) schema.Resource {
	b.t.Helper()
	for _, r := range b.plan.Resources {
		if r.ID == id {
			return r
		}
	}
	b.t.Fatalf("no resource %s", id)
	return schema.Resource{}
}

// names lists the objects in order, as Kind/name.
func (b built) names() string {
	var names []string
	for _, o := range b.objects {
		names = append(names, at(o.Body, "kind").(string)+"/"+at(o.Body, "metadata.name").(string))
	}
	return strings.Join(names, " ")
}

func (b built) bodies() string {
	var text strings.Builder
	for _, o := range b.objects {
		text.WriteString(encode(o.Body) + "\n")
	}
	return text.String()
}

// field finds a value in the first object whose Kind/name starts with the prefix.
func (b built) field(prefix, path string) any {
	b.t.Helper()
	for i, name := range strings.Fields(b.names()) {
		if strings.HasPrefix(name, prefix) {
			return at(b.objects[i].Body, path)
		}
	}
	b.t.Fatalf("no %s among %s", prefix, b.names())
	return nil
}

func (b built) want(prefix, path, wanted string) {
	b.t.Helper()
	equal(b.t, encode(b.field(prefix, path)), wanted)
}

func at(value any, path string) any {
	path = strings.Replace(path, "CONTAINER", "spec.template.spec.containers.0", 1)
	for name := range strings.SplitSeq(path, ".") {
		if items, ok := value.([]any); ok {
			i, _ := strconv.Atoi(name)
			value = items[i]
		} else {
			fields, _ := value.(map[string]any)
			value = fields[name]
		}
	}
	return value
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

func refused(t *testing.T, text string, o compiler.Options, words string) []compiler.Error {
	t.Helper()
	_, err := compiler.Compile(t.Context(), folder(t, text), o)
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want an error with %q", err, words)
	}
	list, _ := errors.AsType[compiler.Errors](err)
	return list
}
