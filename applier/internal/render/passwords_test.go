package render_test

import (
	"cmp"
	"crypto/sha1"
	"encoding/base64"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/Masterminds/sprig/v3"
	"golang.org/x/crypto/bcrypt"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/render"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// Each case starts from a Secret that another tool created.
func TestLivePasswordsAreKept(t *testing.T) {
	type parts = []string
	const old = "aB3dE6gH9jK2mN5p"
	for name, c := range map[string]struct{ live, chart, want parts }{
		"a whole key":          {parts{"a=OLD"}, parts{"a={{ $pw }}"}, parts{"a=OLD"}},
		"few digits":           {parts{"a=0042", "b=pin 7 of 7"}, parts{"a={{ randNumeric 4 }}", "b=pin {{ randNumeric 1 }} of 7"}, parts{"a=0042", "b=pin 7 of 7"}},
		"symbols":              {parts{"a=a'b"}, parts{"a={{ randAscii 20 }}"}, parts{"a=a'b"}},
		"bytes":                {parts{`a={{ b64dec "/wA=" }}`}, parts{"a={{ randBytes 32 | b64dec }}"}, parts{`a={{ b64dec "/wA=" }}`}},
		"a hashed UUID":        {parts{"a=OLD"}, parts{"a={{ uuidv4 | sha256sum | upper }}"}, parts{"a=OLD"}},
		"a value that was set": {parts{"a=OLD"}, parts{"a=given"}, parts{"a=given"}},
		"a line's end":         {parts{"a=OLD\n"}, parts{"a={{ $pw }}\n", "cm.u=<{{ $pw }}>"}, parts{"a=OLD\n", "cm.u=<OLD>"}},
		"all that is made from it": {
			parts{"a=OLD", "url=pg://app:OLD@one/db"},
			parts{"a={{ $pw }}", "url=pg://app:{{ $pw }}@two/db", "new={{ trunc 2 $pw }}", "cm.c={{ b32enc $pw }}", "cm.sum={{ sha256sum $pw }}"},
			parts{"a=OLD", "url=pg://app:OLD@two/db", "new=OL", `cm.c={{ b32enc "OLD" }}`, `cm.sum={{ sha256sum "OLD" }}`},
		},
		"within base64": {parts{`a=Basic {{ b64enc "app:OLD@one" }}`}, parts{`a=Basic {{ printf "app:%s@two" $pw | b64enc }}`}, parts{`a=Basic {{ b64enc "app:OLD@two" }}`}},
		"a set password that the chart escapes": {
			parts{"a=a@b", "url=pg://u:a%40b@one"}, parts{"a={{ $pw }}", "url=pg://u:{{ urlquery $pw }}@two"}, parts{"a=a@b", "url=pg://u:a%40b@two"},
		},
		"a file whose other lines change": {
			parts{"f=host=one\na=OLDA\nb=OLDB\n"}, parts{"f=# new\nb={{ randAlpha 9 }}\nhost=two\na={{ randNumeric 12 }}\n"}, parts{"f=# new\nb=OLDB\nhost=two\na=OLDA\n"},
		},
		"one name in two sections": {
			parts{"f=[db]\npassword = OLDA\n[cache]\npassword = OLDB\n"},
			parts{"f=[cache]\npassword = {{ randAlphaNum 16 }}\n[log]\npassword = none\n[db]\npassword = {{ $pw }}\n"},
			parts{"f=[cache]\npassword = OLDB\n[log]\npassword = none\n[db]\npassword = OLDA\n"},
		},
		"quoted symbols": {
			parts{`f={"first":"a\"b","host":"one","second":"c,d"}`},
			parts{`f={"first":{{ randAscii 30 | toJson }},"host":"two","second":{{ randAscii 30 | toJson }}}`},
			parts{`f={"first":"a\"b","host":"two","second":"c,d"}`},
		},
		"a URL whose user and host change": {parts{"u=pg://app:" + old + "@one/db"}, parts{"u=pg://web:{{ $pw }}@two/db"}, parts{"u=pg://web:" + old + "@two/db"}},
		"a prefix":                         {parts{"a=sk_test_OLD"}, parts{"a=sk_test_{{ $pw }}"}, parts{"a=sk_test_OLD"}},
		"equal keys that were set apart":   {parts{"a=OLDA", "b=OLDB"}, parts{"a={{ $pw }}", "b={{ $pw }}"}, parts{"a=OLDA", "b=OLDB"}},
		"a password in no Secret":          {parts{"cm.password=OLD"}, parts{"cm.password={{ $pw }}"}, parts{"cm.password=OLD"}},
		"a URL in no Secret":               {parts{"cm.u=pg://app:OLD@one"}, parts{"cm.u=pg://app:{{ $pw }}@two"}, parts{"cm.u=pg://app:OLD@two"}},
		"a salt":                           {parts{"a=" + old + ":0"}, parts{`a={{ $pw }}:{{ print $pw "new" | sha1sum }}`}, parts{"a=" + old + `:{{ sha1sum "` + old + `new" }}`}},
		"a hash of it and of a value":      {parts{"a=0123456789"}, parts{`a={{ print $pw "new" | sha1sum }}`}, nil},
		"between two values":               {parts{"a=ann" + old + "x"}, parts{"a=an{{ $pw }}y"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r, want := newRelease(t), newRelease(t)
			r.apply(keys(c.live...), nil)
			r.forget()
			rendering, err := r.render(keys(c.chart...), nil)
			if c.want == nil {
				if err == nil || !strings.Contains(err.Error(), "Secret shop/s: data.a") || !strings.Contains(err.Error(), "--rotate app") {
					t.Fatalf("got the error %v, want a refusal", err)
				}
				return
			} else if err != nil {
				t.Fatal(err)
			}
			r.commit(rendering)
			if want.apply(keys(c.want...), nil); !reflect.DeepEqual(r.live, want.live) {
				t.Errorf("got  %v\nwant %v", r.live, want.live)
			}
		})
	}
}

func TestWhatIsRenewedFitsWhatIsKept(t *testing.T) {
	template := keys(`a={{ $pw }}`, `hash={{ bcrypt $pw }}`, `aes={{ encryptAES $pw .Values.v }}`, `lone={{ genPrivateKey "ecdsa" }}`,
		`file=v: {{ .Values.v }}`+"\nkey: |"+`{{ genPrivateKey "ed25519" | nindent 2 }}`, `roll={{ (genSelfSignedCertWithKey "a" nil nil 1 (genPrivateKey "ecdsa")).Key }}`)
	r := newRelease(t)
	r.apply(template, map[string]any{"v": "one"})
	password, lone, file, certified := r.data("a"), r.data("lone"), r.data("file"), r.data("roll")
	r.apply(template, map[string]any{"v": "two"})
	decrypted, _ := sprig.GenericFuncMap()["decryptAES"].(func(string, string) (string, error))(password, r.data("aes"))
	got := []bool{
		r.data("a") == password, bcrypt.CompareHashAndPassword([]byte(r.data("hash")), []byte(password)) == nil, decrypted == "two",
		r.data("lone") == lone, r.data("file") == strings.Replace(file, "one", "two", 1), r.data("roll") != certified,
	}
	if slices.Contains(got, false) {
		t.Error(got)
	}
}

func TestAHiddenPasswordStaysUntilItsFieldChanges(t *testing.T) {
	template := keys(`a={{ print $pw .Values.user | sha256sum }}`, `b={{ .Values.host }}`, `cm.plain={{ lower $pw }}`)
	r := newRelease(t)
	r.apply(template, map[string]any{"user": "ann", "host": "one"})
	hash, plain := r.data("a"), r.data("cm.plain")
	if r.apply(template, map[string]any{"user": "ann", "host": "two"}); r.data("a") != hash || r.data("cm.plain") != plain || r.data("b") != "two" {
		t.Errorf("got %v", r.live)
	}
	changed := map[string]any{"user": "bob", "host": "two"}
	if _, err := r.render(template, changed); err == nil {
		t.Error("a hash of the old user was kept, or its password was lost")
	}
	r.edit = func(in *render.Input) { in.Rotate, in.Baseline = true, nil }
	if r.apply(template, changed); r.data("a") == hash {
		t.Error("it was not rotated")
	}
}

func TestANewUserGetsANewPassword(t *testing.T) {
	template := keys(`users={{ range .Values.users }}{{ . }}={{ randAlphaNum 12 }},{{ end }}`)
	r := newRelease(t)
	r.apply(template, map[string]any{"users": []any{"ann", "cyd"}})
	before := strings.Split(r.data("users"), ",")
	r.apply(template, map[string]any{"users": []any{"abe", "ann", "bob", "cyd"}})
	after := strings.Split(r.data("users"), ",")
	if after[1] != before[0] || after[3] != before[1] || sets.New(after[0][4:], after[1][4:], after[2][4:], after[3][4:]).Len() != 4 {
		t.Errorf("%v became %v", before, after)
	}
}

func TestAPasswordStaysWithItsUser(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {users: \"%s\"}}"
	for name, template := range map[string]string{
		"lines":          fmt.Sprintf(secret, `{{ range .Values.users }}{{ .login }}:PASSWORD\n{{ end }}`),
		"equal labels":   fmt.Sprintf(secret, `{{ range .Values.users }}- name: {{ .login }}\n  role: admin\n  password: PASSWORD\n{{ end }}`),
		"no names":       fmt.Sprintf(secret, `{{ range $n, $_ := .Values.users }}{{ if $n }},{{ end }}PASSWORD{{ end }}`),
		"a helper":       `{{ define "pw" }}{{ randAlphaNum 20 }}{{ end }}` + fmt.Sprintf(secret, `{{ range .Values.users }}{{ .login }}={{ include "pw" $ }};{{ end }}`),
		"a list":         `{apiVersion: a.test/v1, kind: Db, metadata: {name: s, namespace: shop}, users: [{{ range .Values.users }}{login: {{ .login }}, password: PASSWORD},{{ end }}]}`,
		"a list of text": `{apiVersion: a.test/v1, kind: Db, metadata: {name: s, namespace: shop}, passwords: [{{ range .Values.users }}PASSWORD,{{ end }}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			r, known := newRelease(t), map[string]string{}
			for _, users := range []string{"ann bob", "ann cyd", "cyd", "dee cyd eve", "eve fay dee"} {
				names := strings.Fields(users)
				r.apply(strings.ReplaceAll(template, "PASSWORD", "{{ randAlphaNum 20 }}"), map[string]any{"users": list.Map(names, func(name string) any { return map[string]any{"login": name, "role": "admin"} })})
				text := r.data("users") + fmt.Sprint(r.live[object.Key{Group: "a.test", Kind: "Db", Namespace: "shop", Name: "s"}])
				found := regexp.MustCompile(`\w{20}`).FindAllString(text, -1)
				if len(found) != len(names) {
					t.Fatalf("%s: got %s", users, text)
				}
				for n, name := range names {
					if own, had := known[name]; had && found[n] != own || !had && slices.Contains(slices.Collect(maps.Values(known)), found[n]) {
						t.Fatalf("%s: %s has %s, after %v", users, name, found[n], known)
					}
					known[name] = found[n]
				}
			}
		})
	}
}

func TestAUserWhoChangesKeepsThePassword(t *testing.T) {
	type fields = map[string]any
	template := keys(`users={{ range .Values.groups }}{{ range .members }}{{ .username }}:{{ randAlphaNum 20 }},{{ end }}{{ end }}`)
	groups := func(read, write []any) fields {
		return fields{"groups": []any{fields{"name": "read", "members": read}, fields{"name": "write", "members": write}}}
	}
	ann, bob, cyd := fields{"username": "ann", "name": "Ann"}, fields{"username": "bob"}, fields{"username": "cyd"}
	r := newRelease(t)
	r.apply(template, groups([]any{ann, bob}, []any{cyd}))
	before := r.data("users")
	r.apply(template, groups([]any{fields{"username": "ann", "name": "Anne"}}, []any{bob, cyd}))
	if r.data("users") != before {
		t.Errorf("%s became %s", before, r.data("users"))
	}
	r.apply(template, groups([]any{ann}, []any{bob, fields{"username": "dee"}}))
	if after := r.data("users"); after[:50] != before[:50] || after[54:] == before[54:] {
		t.Errorf("%s became %s", before, after)
	}
}

func TestANewUserJoinsAFileOfHashes(t *testing.T) {
	template := `{{ $all := dict }}{{ range .Values.users }}{{ $_ := set $all . (randAlphaNum 20) }}{{ end }}
{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: { {{ range $user, $pw := $all }}{{ $user }}: "{{ $pw }}", {{ end }}
  auth: "{{ range $user, $pw := $all }}{{ $user }}:{{ sha1sum $pw }},{{ end }}"}}`
	r := newRelease(t)
	r.apply(template, map[string]any{"users": []any{"bob"}})
	bob := r.data("bob")
	r.apply(template, map[string]any{"users": []any{"ann", "bob"}})
	if want := fmt.Sprintf("ann:%x,bob:%x,", sha1.Sum([]byte(r.data("ann"))), sha1.Sum([]byte(bob))); r.data("auth") != want || r.data("bob") != bob {
		t.Errorf("got %v", r.live)
	}
}

// Each chart is installed with v: one, and then rendered with v: two.
func TestAPasswordThatComesAsAnotherGoes(t *testing.T) {
	secret := func(name, key, value string) string {
		return "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: " + name + " }, stringData: { " + key + `: "` + value + `"}}` + "\n"
	}
	either := func(one, two string) string {
		return `{{ if eq .Values.v "one" }}` + one + "{{ else }}" + two + "{{ end }}"
	}
	const direct, helped, helper = "{{ randAlphaNum 20 }}", `{{ include "pw" . }}`, `{{ define "pw" }}{{ randAlphaNum 20 }}{{ end }}`
	for name, c := range map[string]struct {
		template, edited  string
		noRecord, refused bool
	}{
		"another call":           {template: either(secret("admin", "a", direct), secret("guest", "a", direct))},
		"another item":           {template: `{{ range list (dict "id" .Values.v) }}` + secret("{{ .id }}", "a", direct) + "{{ end }}"},
		"another unrecorded one": {template: `{{ range list .Values.v }}` + secret("{{ . }}", "a", direct) + "{{ end }}", noRecord: true},
		"another helper":         {template: helper + `{{ define "b" }}{{ uuidv4 }}{{ end }}` + either(secret("admin", "a", helped), secret("guest", "a", `{{ include "b" . }}`))},
		"a helper":               {template: helper + either(secret("admin", "a", helped), secret("guest", "a", helped)), refused: true},
		"an edited chart":        {template: secret("s", "root", direct), edited: secret("s", "metrics", direct), refused: true},
		"an unrecorded Secret":   {template: secret("{{ .Values.v }}", "a", direct), noRecord: true, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRelease(t)
			r.apply(c.template, map[string]any{"v": "one"})
			entry := r.state.Resources["app"].Objects[0]
			if c.noRecord {
				entry.Generated = nil
			}
			rendering, err := r.render(cmp.Or(c.edited, c.template), map[string]any{"v": "two"})
			if c.refused != (err != nil) || err != nil && !strings.Contains(err.Error(), "--rotate app") {
				t.Fatalf("got %v", err)
			}
			if err == nil && reflect.DeepEqual(rendering.Objects[0].Body.Content()["data"], r.live[entry.Key]["data"]) {
				t.Error("it has the other's password")
			}
		})
	}
}

func TestAChartThatReadsItsPasswordsBackGainsOne(t *testing.T) {
	const template = `{{ define "pw" }}{{ dig "data" . "" (lookup "v1" "Secret" "shop" "s") | default (randAlphaNum 20 | b64enc) }}{{ end }}
{{ define "data" }}a: {{ include "pw" "a" }}{{ if .Values.more }}, b: {{ include "pw" "b" }}{{ end }}{{ end }}
{apiVersion: v1, kind: Secret, metadata: {name: s}, data: { {{ include "data" . }} }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c, annotations: {sum: "{{ include "data" . | sha1sum }}"}}}`
	r, more := newRelease(t), map[string]any{"more": true}
	r.apply(template, nil)
	first := r.data("a")
	if r.apply(template, more); r.data("a") != first || len(r.data("b")) != 20 {
		t.Errorf("got %v", r.live)
	}
	if !r.mustRender(template, more).Same {
		t.Error("the key that it added is a change")
	}
}

func TestAnOlderStateKeepsAPasswordWithItsUser(t *testing.T) {
	template, r := keys(`all={{ range $n, $_ := .Values.users }}{{ if $n }},{{ end }}{{ randAlphaNum 10 }}{{ end }}`), newRelease(t)
	var earlier *schema.Resource
	r.edit = func(in *render.Input) { in.Earlier, earlier = earlier, in.Spec }
	r.apply(template, map[string]any{"users": []any{"ann", "bob"}})
	bob := r.data("all")[11:]
	for _, entry := range r.state.Resources["app"].Objects {
		entry.Generated = nil
	}
	if r.apply(template, map[string]any{"users": []any{"bob"}}); r.data("all") != bob {
		t.Errorf("got %s, want %s", r.data("all"), bob)
	}
}

func TestGivenPasswordsAreNotKeptByPositionAlone(t *testing.T) {
	template, r := keys(`all={{ .Values.given }}{{ if not .Values.given }}{{ range .Values.users }}{{ randAlphaNum 10 }},{{ end }}{{ end }}`), newRelease(t)
	r.apply(template, map[string]any{"users": []any{"ann", "bob"}, "given": "ann-secret,bob-secret,"})
	if _, err := r.render(template, map[string]any{"users": []any{"bob"}}); err == nil || !strings.Contains(err.Error(), "--rotate app") {
		t.Errorf("got %v", err)
	}
}

func TestRenamingEveryUserIsRefused(t *testing.T) {
	template, r := keys(`users={{ range .Values.users }}{{ . }}:{{ randAlphaNum 20 }},{{ end }}`), newRelease(t)
	r.apply(template, map[string]any{"users": []any{"ann", "bob"}})
	if _, err := r.render(template, map[string]any{"users": []any{"x-ann", "x-bob"}}); err == nil || !strings.Contains(err.Error(), "--rotate app") {
		t.Errorf("got %v", err)
	}
}

func TestANewUserOfAReleaseWithNoRecordGetsANewPassword(t *testing.T) {
	template, r := keys(`users={{ range .Values.users }}{{ . }}:{{ randAlphaNum 20 }},{{ end }}`), newRelease(t)
	r.apply(template, map[string]any{"users": []any{"ann", "bob"}})
	before := strings.Split(r.data("users"), ",")
	r.forget()
	r.apply(template, map[string]any{"users": []any{"ann", "cyd"}})
	if after := strings.Split(r.data("users"), ","); after[0] != before[0] || after[1][4:] == before[1][4:] {
		t.Errorf("%v became %v", before, after)
	}
}

func TestAPasswordThatMovesIsKept(t *testing.T) {
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: p}, args: [{{ if eq .Values.v "two" }}--verbose, {{ end }}%s]}`
	for name, template := range map[string]string{
		"to another key":           `{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: { {{ .Values.v }}: "{{ $pw }}"}}`,
		"to another Secret":        `{apiVersion: v1, kind: Secret, metadata: {name: {{ .Values.v }}}, stringData: {a: "{{ $pw }}"}}`,
		"in a list":                fmt.Sprintf(pod, "--password={{ $pw }}"),
		"in a list, with no label": strings.Replace(fmt.Sprintf(pod, "x, {{ $pw }}"), "args", "passwords", 1),
		"out of its text":          `{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: "{{ if eq .Values.v "one" }}Bearer {{ end }}{{ $pw }}"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			r, want := newRelease(t), newRelease(t)
			r.apply("{{ $pw := randAlphaNum 20 }}"+template, map[string]any{"v": "one"})
			text := fmt.Sprint(r.live)
			for _, body := range r.live {
				for _, encoded := range object.Field[map[string]any](body, "data") {
					decoded, _ := base64.StdEncoding.DecodeString(encoded.(string))
					text = string(decoded)
				}
			}
			literal := fmt.Sprintf("{{ $pw := %q }}", regexp.MustCompile(`\w{20}`).FindString(text))
			got := r.mustRender("{{ $pw := randAlphaNum 20 }}"+template, map[string]any{"v": "two"}).Objects[0].Body.Content()
			if want := want.mustRender(literal+template, map[string]any{"v": "two"}).Objects[0].Body.Content(); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %v\nwant %v", got, want)
			}
			r.forget()
			if _, err := r.render("{{ $pw := randAlphaNum 20 }}"+template, map[string]any{"v": "two"}); strings.Contains(name, "list") && err == nil {
				t.Error("with no record, a password in a list that shifted was not refused")
			}
		})
	}
}

var propertyCharts = flag.Int("charts", 60, "how many random charts to check")

// A random chart's keys mix values, passwords, map order, the clock and encodings. The oracle is a second
// chart, in which each password is a literal: the text that the first install generated.
func TestAChangeOfValuesKeepsOnlyGeneratedText(t *testing.T) {
	refused := 0
	for seed := range uint64(*propertyCharts) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		generators := list.Map(make([]int, 3), func(int) string {
			return pick("randAlphaNum 16", "randAlpha 10 | lower", "randNumeric 9", "uuidv4", "randBytes 12", "randAlphaNum 20 | sha1sum")
		})
		var data string
		for key := range 1 + random.IntN(3) {
			text := "print"
			for range 1 + random.IntN(4) {
				part := pick("$p0", "$p1", "$p2", "$p0", ".Values.a", ".Values.b", `(keys .Values.users | join ",")`, `(now | date "2006-01-02")`)
				text += " " + pick(part, part, part, "(b64enc "+part+")", "(sha1sum "+part+")") + " " + pick(`":"`, `"\nnext="`, `""`, `"-"`)
			}
			data += fmt.Sprintf("k%d: {{ %s%s | b64enc | quote }}, ", key, text, pick("", "", " | b64enc", " | quote"))
		}
		chart := func(passwords []string) string {
			return fmt.Sprintf("{{ $p0 := %s }}{{ $p1 := %s }}{{ $p2 := %s }}\n{apiVersion: v1, kind: Secret, metadata: {name: s}, data: { %s}}\n---\n"+
				`{apiVersion: v1, kind: ConfigMap, metadata: {name: c, annotations: {all: "{{ $p0 }} {{ $p1 }} {{ $p2 }}"}}}`, passwords[0], passwords[1], passwords[2], data)
		}
		values := func() map[string]any {
			return map[string]any{"a": pick("an", "ann", "x-y", "x", "db.example.com"), "b": pick("1", "12", "0123456789abcdef"), "users": map[string]any{"ann": "", pick("bob", "cyd"): "", "eve": ""}}
		}
		r, oracle := newRelease(t), newRelease(t)
		r.apply(chart(generators), values())
		first := object.Field[string](r.live[object.Key{Kind: "ConfigMap", Namespace: "shop", Name: "c"}], "metadata", "annotations", "all")
		if random.IntN(4) == 0 {
			r.forget()
		}
		for range 2 {
			next := values()
			rendering, err := r.render(chart(generators), next)
			if err != nil && strings.Contains(err.Error(), "--rotate") {
				refused++
				continue
			} else if err != nil {
				t.Fatal(err)
			} else if rendering.Same {
				continue // nothing is applied
			}
			r.commit(rendering)
			oracle.now = r.now.AddDate(0, 0, -1)
			oracle.apply(chart(list.Map(strings.Fields(first), strconv.Quote)), next)
			for _, key := range []string{"k0", "k1", "k2"} {
				if r.data(key) != oracle.data(key) {
					t.Fatalf("seed %d: %s is %q, want %q\n%s", seed, key, r.data(key), oracle.data(key), chart(generators))
				}
			}
		}
	}
	if t.Logf("%d of %d changes were refused", refused, 2**propertyCharts); refused > *propertyCharts {
		t.Error("that is over half")
	}
}
