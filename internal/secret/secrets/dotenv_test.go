package secrets_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/schema"
)

func TestDotenvIsReadAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]string{
		`A="p@ss word"`:              "p@ss word",
		`A='a "b" \n $c'`:            `a "b" \n $c`,
		`A="a \"b\" \$c \\ \n"`:      `a "b" $c \ \n`,
		`A='it'\''s'`:                "it's",
		"A=\"one\nB=two\"":           "one\nB=two",
		"A=\"one\r\ntwo\"\r\nB=1":    "one\ntwo",
		"A=\"one\\\ntwo\"":           "onetwo",
		"export\tA=b":                "b",
		"export A\n  A = b \t":       "b",
		"A=b  # it's checked":        "b",
		`A="b # c" # d`:              "b # c",
		"A=b#c":                      "b#c",
		"A=#b":                       "#b",
		"A=a$bc${D}`e`":              "a$bc${D}`e`",
		"A=two words":                "two words",
		`A=C:\dir\none`:              "C:\\dir\none",
		"A=first\n# A=no\nA=last==":  "last==",
		"B=1\rA=b\rC=2":              "b",
		"B=it's\nA=b\nC=\"unused\";": "b",
	} {
		if got, err := get(t, sourceOf(t, dotenv(text)), "A"); got != want {
			t.Errorf("%q is %q, want %q: %v", text, got, want, err)
		}
	}
}

func TestAmbiguousDotenvValuesAreRefused(t *testing.T) {
	for text, words := range map[string]string{
		`A={"hunter2": 1}`:   ".env: A has a quote or a backslash",
		`A=hunter2\$`:        ".env: A has a quote or a backslash",
		`A="hunter2" b`:      ".env: A has more text after its closing quote",
		`A="hunter2";`:       ".env: A has more text after its closing quote",
		"A=“hunter2”":        ".env: A starts with a typographic quote",
		"A=hunter2\u00a0":    ".env: A has an invisible character",
		"A=hunter2\u00a0# b": ".env: A has an invisible character",
		"A=hunter2\xe9":      ".env: A is not valid UTF-8",
		"A= # hunter2":       "it is empty in .env",
	} {
		if _, err := get(t, sourceOf(t, dotenv(text)), "A"); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", text, err, words)
		}
	}
}

func TestTheNewReadingDoesNotChangeADeployedValue(t *testing.T) {
	resource := &schema.Resource{Objects: []schema.Object{{LateValues: []schema.LateValue{{Parts: []schema.Part{{Kind: schema.PartSecret, Text: "A"}}}}}}}
	secret := func(value string) map[string]any {
		return map[string]any{"apiVersion": "v1", "kind": "Secret", "data": map[string]any{"a": base64.StdEncoding.EncodeToString([]byte(value))}}
	}
	for _, c := range []struct {
		line, live, desired string
		refused             bool
	}{
		{`A="pw"`, `"pw"`, `pw`, true},
		{`A=pw # x`, `v1:pw # x@db`, `v2:pw@db`, true},
		{`A="pw"`, `a = ""pw""`, `a = "pw"`, true},
		{`A="pw"`, `{"a":"\"pw\"","v":1}`, `{"a":"pw","v":2}`, true},
		// It is deployed as it is now read, it has been rotated, and the line has been written another way.
		{`A="pw"`, `a = "pw", v = 1`, `a = "pw", v = 2`, false},
		{`A="pw"`, `"old"`, `pw`, false},
		{`A=pw`, `"pw"`, `pw`, false},
		{`A='pw'`, `"pw"`, `pw`, false},
	} {
		s := sourceOf(t, dotenv(c.line))
		_, err := get(t, s, "A")
		for _, key := range s.Reread(resource) {
			err = key.Check(secret(c.live), secret(c.desired))
		}
		if (err != nil) != c.refused || c.refused && (!strings.Contains(err.Error(), "the deployed value of A") || strings.Contains(err.Error(), "pw")) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
