package revision

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/state/chunk"
	"github.com/alchemy/alchemy/schema"
)

// Each testdata/v*/ has blobs as a release stored them. None is ever edited or removed.
func TestEveryReleasedFormatOpensWhole(t *testing.T) {
	formats, _ := filepath.Glob("testdata/v*")
	fixtures, _ := filepath.Glob("testdata/v*/*.yaml")
	if len(formats) != Version || len(fixtures) == 0 {
		t.Fatalf("%d fixtures of %d formats, and there are %d formats", len(fixtures), len(formats), Version)
	}
	for _, fixture := range fixtures {
		secret := &kube.Object{}
		text, err := os.ReadFile(fixture)
		must(t, errors.Join(err, yaml.Unmarshal(text, secret)))
		blob, err := decode(secret)
		must(t, err)
		again, err := format.Split(blob)
		must(t, err)
		if got, want := leavesOf(t, again...), leavesOf(t, secret); !reflect.DeepEqual(got, want) {
			t.Errorf("%s opens as\n%v\nand holds\n%v", fixture, got, want)
		}
	}
}

func TestABlobOpensAsItWasWritten(t *testing.T) {
	files := []schema.File{{Name: "a \"b\"\n<c>.yaml", Data: []byte{0, 0xff}}, {Name: "empty"}, {Name: "Chart.yaml", Data: []byte("name: a")}}
	for _, want := range []*Blob{
		{Version: Version},
		{Version: Version, Charts: map[string][]schema.File{"0a": files}},
		{Version: Version, Charts: map[string][]schema.File{"0a": files[:1], "1b": files, "2c": {}}, Resources: map[string]*schema.Resource{"3d": {ID: "web"}}},
	} {
		secrets, err := format.Split(want)
		must(t, err)
		got, err := decode(secrets...)
		must(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestSealedDataOpensOnlyWithAllOfItsKeys(t *testing.T) {
	secret := &kube.Object{}
	text, err := os.ReadFile("testdata/v2/sealed.yaml")
	must(t, errors.Join(err, yaml.Unmarshal(text, secret)))
	blob, err := decode(secret)
	must(t, err)
	opened, err := blob.open("3d", []Key{Key("one"), Key("two")})
	if must(t, err); opened.Resources["3d"].ID != "web" {
		t.Errorf("it opens as %+v", opened)
	}
	if _, err := blob.open("3d", []Key{Key("one")}); err == nil {
		t.Error("one key opened it")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func leavesOf(t *testing.T, secrets ...*kube.Object) map[string]any {
	text, err := format.Join(secrets...)
	must(t, err)
	var body map[string]any
	must(t, json.Unmarshal(text, &body))
	return fields.Leaves(body)
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	for text, words := range map[string]string{
		`{"version":3,"charts":7}`:                       "it has format 3",
		`{"version":1,"resources":{"a":{"later":true}}}`: "a newer release wrote it",
		`{}`:                       "it is damaged",
		`{"version":1,"charts":7}`: "it is damaged",
	} {
		secrets, err := chunk.Format[json.RawMessage](format).Split(new(json.RawMessage(text)))
		must(t, err)
		if _, err := decode(secrets...); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v, want %q", text, err, words)
		}
	}
}

func TestCommit(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(dir))
	git := func(args ...string) string {
		output, err := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.test", "-c", "commit.gpgsign=false"}, args...)...).Output()
		must(t, err)
		return strings.TrimSpace(string(output))
	}
	check := func(when, wantCommit string, wantDirty bool) {
		if commit, dirty := Commit(t.Context(), dir); commit != wantCommit || dirty != wantDirty {
			t.Errorf("%s: got %q, dirty %t", when, commit, dirty)
		}
	}
	check("outside git", "", false)
	git("init")
	check("before the first commit", "", false)
	git("commit", "--allow-empty", "-m", "first")
	check("clean", git("rev-parse", "HEAD"), false)
	must(t, os.WriteFile(filepath.Join(dir, "alchemy.yaml"), nil, 0o600))
	check("with a new file", git("rev-parse", "HEAD"), true)
}
