package fields

import (
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestCompare(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"{a: 1, status: {x: 1}, metadata: {uid: u}}", "{a: 1, status: {x: 2}}", "[]"},
		{"{a: {b: 1}}", "{a: {c.d: 2}}", `[{a.b 1 <nil>} {a["c.d"] <nil> 2}]`},
		{"{}", "{emptyDir: {}}", "[{emptyDir <nil> map[]}]"},
		{"{l: [{name: a, v: 1}, {name: b}]}", "{l: [{name: c}, {name: a, v: 2}]}", "[{l[b] map[name:b] <nil>} {l[c] <nil> map[name:c]} {l[a].v 1 2}]"},
		{"{l: [{name: a}, {name: b}]}", "{l: [{name: b}, {name: a}]}", "[{l [map[name:a] map[name:b]] [map[name:b] map[name:a]]}]"},
		{"{l: [a, b]}", "{l: [a, c]}", "[{l[1] b c}]"},
		{"{l: [a]}", "{l: [a, b]}", "[{l [a] [a b]}]"},
	} {
		var before, after map[string]any
		if yaml.Unmarshal([]byte(c.before), &before) != nil || yaml.Unmarshal([]byte(c.after), &after) != nil {
			t.Fatalf("bad case %v", c)
		}
		if got := fmt.Sprint(Compare(before, after)); got != c.want {
			t.Errorf("%s to %s:\n got %s\nwant %s", c.before, c.after, got, c.want)
		}
	}
}
