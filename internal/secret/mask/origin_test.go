package mask_test

import (
	"encoding/json"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/internal/secret/mask"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

var origin = mask.Origin{Public: mask.WordsOf(func() []string { return []string{"data tls host admin db/templates/a.yaml is too short"} })}

func TestOriginFields(t *testing.T) {
	for _, c := range [][3]string{
		{`data: {host: db, url: "x%40y"}`, `data: {host: db, url: standin}`, "data.url"},
		{`args: [a, b]`, `args: [a, standin]`, "args[1]"},
		{`data: {host: db, tls: "on"}`, `data: {host: db}`, "data.tls"},
		{`data: {host: db, hunter2: x}`, `data: {host: db}`, "data"},
		{`data: {admin: x}`, `data: {standin: x}`, "data"},
		{`env: [{name: hunter2}]`, `env: [{name: standin}]`, "env"},
		{`{kind: ConfigMap, metadata: {name: a}, data: {host: db}}`, `null`, "data.host"},
		{`{apiVersion: v1, kind: Secret, data: {a: b}, type: x}`, `{apiVersion: v1, kind: Secret, data: {a: c}, type: z}`, "type"},
	} {
		if got := strings.Join(origin.Fields(parse[map[string]any](t, c[0]), parse[map[string]any](t, c[1])), " "); got != c[2] {
			t.Errorf("%s: got %q, want %q", c[0], got, c[2])
		}
	}
}

func TestOriginText(t *testing.T) {
	got := origin.Text("user admin\npassword: admin now\nkey:\n a\n b\nend", "user admin\npassword: standin now\nkey:\n standin\nend")
	if want := "user admin\npassword: (secret) now\nkey:\n (secret)\n (secret)\nend"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	got = origin.Public.Only("execution error at (db/templates/a.yaml:3:14): H U N T E R 2 'aHVudGVy' is too short")
	if want := "execution error at (db/templates/a.yaml:3:14): (secret) is too short"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLiveValues(t *testing.T) {
	body := parse[map[string]any](t, `{args: [run, --pw=new], env: [{name: PW, value: new}, {name: A, value: a}], labels: {new: x}, old: public}`)
	f := mask.FieldsOf(body, map[string]any{"old": 5432.0}, []string{"args[1]", "env[PW].value", "labels"}, []string{"old"})
	for _, c := range [][3]string{
		{"args", `[run, --debug, --pw=old]`, `["run","(secret)","(secret)"]`},
		{"args", `[--debug, --v, run, --pw=old]`, `["(secret)","(secret)","run","(secret)"]`},
		{"env", `[{name: A, value: b}, {name: PW, value: old}]`, `[{"name":"A","value":"b"},{"name":"PW","value":"(secret)"}]`},
		{"env", `[{name: A, value: a}, {name: A, value: a}, {name: PW, value: old}]`, `[{"name":"A","value":"a"},{"name":"A","value":"a"},{"name":"PW","value":"(secret)"}]`},
		{"labels", `{old: x}`, `"(secret)"`},
		{"copy", `5432`, `"(secret)"`},
		{"old", `earlier`, `"(secret)"`},
	} {
		if got, _ := json.Marshal(f.Live(c[0], parse[any](t, c[1]))); string(got) != c[2] {
			t.Errorf("%s: got %s, want %s", c[1], got, c[2])
		}
	}
	if path, value := f.Path("labels.old"), f.Wanted("old", "public"); path != "labels" || value != "public" {
		t.Errorf("got %q and %q", path, value)
	}
}

func TestSearchLeavesPublicWords(t *testing.T) {
	var m mask.Masker
	m.Add("admin")
	m.Add("a-long-secret-that-is-public")
	m.AddSecret(parse[map[string]any](t, `stringData: {user: postgres, password: hunter2}`))
	m.AddBody(parse[map[string]any](t, `{image: "postgres:16", admin: a-long-secret-that-is-public, url: "x%40yz"}`), []string{"url"})
	got := m.Text("postgres admin hunter2 x%40yz a-long-secret-that-is-public")
	if want := "postgres admin (secret) (secret) (secret)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
