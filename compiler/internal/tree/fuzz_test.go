package tree

import (
	"encoding/json"
	"testing"
)

// FuzzParse holds that any text gives an error or plain data, and that JSON's reader gives that data back.
func FuzzParse(f *testing.F) {
	f.Add("a: &a {b: 1.10, c: [yes, ~, 0644, !!binary aGk=]}\nd: {<<: [*a], e: |\n    x\n}\n")
	f.Add("a: &a {b: 1.10, c: [yes, ~, 0644, 1e30]}\nd:\n  <<: *a\n  e: >\n    x\n")
	f.Add("a: {b: ${c.d}}\n\t- \"x")
	f.Add(`{"a": [1, -2.5e3, null, true, "\ud83d\ude00"], "a": {}}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []func(string, []byte) (*Node, []Diagnostic){ParseYAML, ParseJSON} {
			root, diags := parse("f", []byte(text))
			if len(diags) > 0 {
				continue
			}
			data, err := json.Marshal(Plain(root, AsWritten))
			if err != nil || root.Broken {
				t.Fatalf("no error, yet no data: %v", err)
			}
			root, diags = ParseJSON("f", data)
			if again, _ := json.Marshal(Plain(root, AsWritten)); string(again) != string(data) {
				t.Errorf("%s came back as %s, with %v", data, again, diags)
			}
		}
	})
}
