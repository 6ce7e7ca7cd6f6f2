package drawn_test

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"golang.org/x/crypto/bcrypt"

	"github.com/alchemy/alchemy/internal/drawn"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// chart is a template whose output is "key: text" sections, parted by "|||". A key
// that starts with cm. goes in a ConfigMap, and any other in a Secret.
type chart string

var seed = flag.Uint64("seed", 1, "the seed of the templates' random text")

var random = sync.OnceValue(func() *rand.Rand { return rand.New(rand.NewPCG(*seed, 0)) })

// seeded stands in for the template functions whose draws are cut into spans, so that a failure can be repeated.
var seeded = template.FuncMap{
	"randNumeric": drawFrom("[0-9]"), "randAlpha": drawFrom("[A-Za-z]"), "randAlphaNum": drawFrom("[A-Za-z0-9]"), "randAscii": drawFrom("[ -~]"),
}

func drawFrom(class string) func(int) string {
	allowed := regexp.MustCompile(class)
	return func(length int) (text string) {
		for len(text) < length {
			text += allowed.FindString(string(rune(random().IntN(128))))
		}
		return text
	}
}

func (c chart) render(t *testing.T) drawn.Render {
	t.Helper()
	var text strings.Builder
	if err := template.Must(template.New("").Funcs(sprig.TxtFuncMap()).Funcs(seeded).Parse(string(c))).Execute(&text, nil); err != nil {
		t.Fatal(err)
	}
	var r drawn.Render
	secret, public := map[string]any{}, map[string]any{}
	for section := range strings.SplitSeq(text.String(), "|||") {
		key, value, _ := strings.Cut(section, ": ")
		if name, isPublic := strings.CutPrefix(key, "cm."); isPublic {
			public[name] = value
		} else {
			secret[key] = base64.StdEncoding.EncodeToString([]byte(value))
		}
	}
	for _, kind := range []string{"Secret", "ConfigMap"} {
		r = append(r, map[string]any{"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"name": "db"}, "data": secret})
		secret = public
	}
	return r
}

func (c chart) over(t *testing.T, live drawn.Render) drawn.Result {
	t.Helper()
	var renders []drawn.Render
	for range drawn.Renders {
		renders = append(renders, c.render(t))
	}
	return drawn.Keep(renders, map[int]map[string]any{0: live[0]})
}

func value(r drawn.Render, key string) string {
	decoded, _ := base64.StdEncoding.DecodeString(object.Field[string](r[0], "data", key))
	return string(decoded) + object.Field[string](r[1], "data", key)
}

func TestKeep(t *testing.T) {
	const pw = `{{ $pw := randAlphaNum 16 }}`
	cases := map[string]struct{ live, chart, want, warning chart }{
		"a whole key":          {"pw: OLD", "pw: {{ randAlphaNum 16 }}", "pw: OLD", ""},
		"digits":               {"pw: 0042", "pw: {{ randNumeric 8 }}", "pw: 0042", ""},
		"symbols":              {"pw: a'b", "pw: {{ randAscii 20 }}", "pw: a'b", ""},
		"bytes":                {"pw: \xff\x00", "pw: {{ randBytes 32 | b64dec }}", "pw: \xff\x00", ""},
		"base64":               {"pw: OLD", "pw: {{ randBytes 32 }}", "pw: OLD", ""},
		"a UUID":               {"pw: OLD", "pw: {{ uuidv4 }}", "pw: OLD", ""},
		"a value that was set": {"pw: OLD", "pw: given", "pw: given", ""},
		"a line's end":         {"pw: OLD\n", pw + "pw: {{ $pw }}\n|||cm.u: <{{ $pw }}>", "pw: OLD\n|||cm.u: <OLD>", ""},
		"what holds the same text": {
			"pw: OLD|||url: pg://app:OLD@one/db",
			pw + `pw: {{ $pw }}|||url: pg://app:{{ $pw }}@two/db|||new: x{{ $pw }}|||cm.c: -p{{ $pw }}` +
				`|||auth: Basic {{ printf "app:%s@two" $pw | b64enc }}|||cm.sum: {{ sha256sum $pw }}`,
			`pw: OLD|||url: pg://app:OLD@two/db|||new: xOLD|||cm.c: -pOLD|||auth: Basic {{ b64enc "app:OLD@two" }}|||cm.sum: {{ sha256sum "OLD" }}`, "",
		},
		"base64 of more than the password": {
			`pw: OLD|||auth: {{ b64enc "one:OLD" }}`, pw + `pw: {{ $pw }}|||auth: {{ printf "two:%s" $pw | b64enc }}`, `pw: OLD|||auth: {{ b64enc "two:OLD" }}`, "",
		},
		"a set password that the chart escapes": {
			"pw: a@b|||url: pg://u:a%40b@one", pw + "pw: {{ $pw }}|||url: pg://u:{{ urlquery $pw }}@two", "pw: a@b|||url: pg://u:a%40b@two", "",
		},
		"a file whose other lines change": {
			"conf: host=one\na=OLDA\nb=OLDB\n", "conf: # new\nb={{ randAlpha 9 }}\nhost=two\na={{ randNumeric 12 }}\n", "conf: # new\nb=OLDB\nhost=two\na=OLDA\n", "",
		},
		"one name in two sections": {
			"conf: [db]\npassword = OLDA\n[cache]\npassword = OLDB\n",
			"conf: [cache]\npassword = {{ randAlphaNum 16 }}\n[log]\npassword = none\n[db]\npassword = {{ randAlphaNum 16 }}\n",
			"conf: [cache]\npassword = OLDB\n[log]\npassword = none\n[db]\npassword = OLDA\n", "",
		},
		"quoted symbols": {
			`conf: {"first":"a\"b","hostname":"one","second":"c,d"}`,
			`conf: {"first":{{ randAscii 30 | toJson }},"hostname":"two","second":{{ randAscii 30 | toJson }}}`,
			`conf: {"first":"a\"b","hostname":"two","second":"c,d"}`, "",
		},
		"a URL whose user and host change": {
			"url: pg://app:aB3dE6gH9jK2mN5p@one/db", `url: pg://web:aB{{ randAlphaNum 14 }}@two/db`, "url: pg://web:aB3dE6gH9jK2mN5p@two/db", "",
		},
		"a prefix": {"key: sk_test_OLD", "key: sk_test_{{ randAlphaNum 24 }}", "key: sk_test_OLD", ""},
		"equal keys that someone made differ": {
			"a: OLDA|||b: OLDB", pw + "a: {{ $pw }}|||b: {{ $pw }}", "a: OLDA|||b: OLDB", "data.b keeps its live value",
		},
		"a new key": {"pw: OLD", "pw: {{ randAlphaNum 16 }}|||other: {{ randAlphaNum 16 }}", "pw: OLD", ""},
		"a file with no such text": {
			"conf: host=one", "conf: host=one\npassword={{ randAlphaNum 16 }}", "", "data.conf has random text that is not found",
		},
		"a field made in another way": {"pw: OLD", pw + "pw: {{ $pw }}|||cm.c: {{ b32enc $pw }}", "pw: OLD", "ConfigMap db: data.c is drawn anew"},
		"a new key made from it":      {"pw: OLD", pw + "pw: {{ $pw }}|||short: {{ trunc 8 $pw }}", "pw: OLD", "data.short is drawn anew"},
	}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		c := cases[name]
		t.Run(name, func(t *testing.T) {
			// The draws differ each time, and some are equal in places by chance.
			for range 20 {
				got, want := c.chart.over(t, c.live.render(t)), c.want.render(t)
				for _, body := range want {
					for key := range object.Field[map[string]any](body, "data") {
						if value(got.Render, key) != value(want, key) {
							t.Fatalf("%s is %q, want %q", key, value(got.Render, key), value(want, key))
						}
					}
				}
				if warned := strings.Join(got.Warnings, "\n"); (warned == "") != (c.warning == "") || !strings.Contains(warned, string(c.warning)) {
					t.Fatalf("warnings %q", warned)
				}
			}
		})
	}
}

func TestSaltedHashesAreDrawnAgain(t *testing.T) {
	c := chart(`{{ $pw := randAlphaNum 16 }}pw: {{ $pw }}|||auth: {{ htpasswd "admin" $pw }}|||given: {{ bcrypt "second" }}`)
	got := c.over(t, chart(`pw: OLD|||auth: {{ htpasswd "admin" "OLD" }}|||given: {{ bcrypt "first" }}`).render(t))
	for key, password := range map[string]string{"auth": "OLD", "given": "second"} {
		if err := bcrypt.CompareHashAndPassword([]byte(strings.TrimPrefix(value(got.Render, key), "admin:")), []byte(password)); err != nil {
			t.Errorf("%s is no hash of %s: %v", key, password, err)
		}
	}
	if len(got.Warnings) > 0 {
		t.Error(got.Warnings)
	}
}

func TestCertificatesAreDrawnAgainAndLoneKeysKept(t *testing.T) {
	c := chart(`{{ $c := genSelfSignedCertWithKey "db" nil nil 1 (genPrivateKey "ecdsa") }}crt: {{ $c.Cert }}|||key: {{ $c.Key }}` +
		`|||cm.bundle: {{ b64enc $c.Cert }}|||lone: {{ genPrivateKey "ecdsa" }}|||conf: host: HOST` + "\nkey: |" + `{{ genPrivateKey "ed25519" | nindent 2 }}`)
	live := c.render(t)
	got := chart(strings.Replace(string(c), "HOST", "two", 1)).over(t, live)
	certificate := value(got.Render, "crt")
	if _, err := tls.X509KeyPair([]byte(certificate), []byte(value(got.Render, "key"))); err != nil || certificate == value(live, "crt") {
		t.Errorf("the certificate is not a new one with its key: %v", err)
	}
	if value(got.Render, "bundle") != base64.StdEncoding.EncodeToString([]byte(certificate)) {
		t.Error("the bundle is out of step")
	}
	if value(got.Render, "lone") != value(live, "lone") || value(got.Render, "conf") != strings.Replace(value(live, "conf"), "HOST", "two", 1) {
		t.Errorf("a key with no certificate was not kept: %s", value(got.Render, "conf"))
	}
	if len(got.Warnings) > 0 {
		t.Error(got.Warnings)
	}
}

func TestAnnotationsStillRoll(t *testing.T) {
	c := chart("pw: {{ randAlphaNum 16 }}")
	var renders []drawn.Render
	for n := range drawn.Renders {
		r := c.render(t)
		r[1]["metadata"].(map[string]any)["annotations"] = map[string]any{"roll": fmt.Sprintf("%x", sha256.Sum256([]byte{byte(n)}))}
		renders = append(renders, r)
	}
	before := value(renders[0], "pw")
	got := drawn.Keep(renders, map[int]map[string]any{0: chart("pw: OLD").render(t)[0]})
	roll := func(r drawn.Render) string {
		return object.Field[string](r[1], "metadata", "annotations", "roll")
	}
	if roll(got.Render) != roll(renders[0]) || len(got.Warnings) > 0 || value(renders[0], "pw") != before {
		t.Errorf("annotation %q, warnings %q, or the render given was changed", roll(got.Render), got.Warnings)
	}
}
