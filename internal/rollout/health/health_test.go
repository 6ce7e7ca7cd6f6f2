package health

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/alchemy/alchemy/schema"
)

// database is a custom resource at generation 2.
func database(t *testing.T, status string) (body map[string]any) {
	text := "{apiVersion: db.test/v1, kind: Database, metadata: {name: a, generation: 2, labels: {tier: gold}}, status: " + status + "}"
	if err := yaml.Unmarshal([]byte("---\n"+text), &body); err != nil {
		t.Fatal(err)
	}
	return body
}

type statusCase struct {
	status string
	want   State
	reason string
}

func (c statusCase) check(t *testing.T, got Result) {
	t.Helper()
	if got.State != c.want || !strings.Contains(got.Reason, c.reason) {
		t.Errorf("%s: got %+v, want state %d with %q", c.status, got, c.want, c.reason)
	}
}

func TestByConditions(t *testing.T) {
	const ready, early, late = `{type: Ready, status: "True"}`, `lastTransitionTime: "2020-01-01T00:00:00Z"`, `lastTransitionTime: "2021-01-01T00:00:00Z"`
	cases := []statusCase{
		{`null`, Ready, ""},
		{`running`, Ready, ""},
		{`{conditions: {odd: shape}}`, Ready, ""},
		{`{observedGeneration: 2, conditions: [` + ready + `, {type: Degraded, status: "False"}, {type: Other, status: "False"}]}`, Ready, ""},
		{`{observedGeneration: "2", conditions: [{type: Ready, status: true}]}`, Ready, ""},
		{`{observedGeneration: 1, conditions: [` + ready + `]}`, NotYet, NotObserved},
		{`{observedGeneration: "1"}`, NotYet, NotObserved},
		{`{conditions: [{type: Programmed, status: "True", observedGeneration: 1}]}`, NotYet, NotObserved},
		{`{conditions: [` + ready + `, {type: Degraded, status: "True", reason: Disk}]}`, NotYet, "Degraded is True: Disk"},
		{`{conditions: [` + ready + `, {type: Reconciling, status: "True", message: busy}]}`, NotYet, "reconciling it: busy"},
		{`{conditions: [{type: Stalled, status: "True", message: bad}]}`, Stalled, "Stalled is True: bad"},
		{`{observedGeneration: 2, conditions: [{type: Reconciling, status: "True"}, {type: Stalled, status: "True"}]}`, Failed, "Stalled"},
		{`{observedGeneration: 1, conditions: [{type: Stalled, status: "True"}]}`, NotYet, NotObserved},
		{`{conditions: [{type: Ready, status: "False", ` + early + `}, {type: Ready, status: "True", ` + late + `}]}`, Ready, ""},
		{`{conditions: [{type: Ready, status: "False", ` + late + `}, {type: Ready, status: "True", ` + early + `}]}`, NotYet, "Ready is False"},
		{`{conditions: [{type: Stalled, status: "True"}, {type: Stalled, status: "False"}]}`, Ready, ""},
	}
	for _, name := range []string{"Ready", "Available", "Synced", "Accepted", "Programmed"} {
		for _, status := range []string{"False", "Unknown"} {
			cases = append(cases, statusCase{fmt.Sprintf(`{conditions: [%s, {type: %s, status: %q}]}`, ready, name, status), NotYet, name + " is " + status})
		}
	}
	for _, c := range cases {
		c.check(t, ByConditions(database(t, c.status)))
	}
}

func TestRules(t *testing.T) {
	rules, err := Compile([]schema.HealthRule{
		{Target: schema.PatchTarget{LabelSelector: "tier=silver"}, Ready: "true"},
		{Target: schema.PatchTarget{Kind: "Data.*"}, Ready: `status.phase == "Healthy"`, Failed: `status.errors[0].count > 3`},
		{Ready: "true"},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []statusCase{
		{`null`, NotYet, `waiting for status.phase == "Healthy"`},
		{`{phase: Starting, errors: []}`, NotYet, "waiting for"},
		{`{phase: Healthy, errors: null, conditions: [{type: Ready, status: "False"}]}`, Ready, ""},
		{`{phase: Healthy, observedGeneration: 1}`, NotYet, NotObserved},
		{`{phase: Healthy, errors: [{count: 4}]}`, Failed, "count > 3"},
		{`{errors: [{count: 4}], observedGeneration: 1}`, NotYet, NotObserved},
		{`{phase: Healthy, errors: [{count: many}]}`, Stalled, "cannot be evaluated"},
	} {
		got, _ := rules.Check(database(t, c.status))
		c.check(t, got)
	}
	if _, targeted := rules[:1].Check(database(t, "null")); targeted {
		t.Error("a rule for another label targets the object")
	}
}

func TestCompileExpression(t *testing.T) {
	for text, want := range map[string]string{
		`status.conditions.filter(c, c.type == 'Ready').all(c, c.status == 'True')`:                    "",
		`status.parents.all(p, p.conditions.exists(c, c.type == "Accepted" && c.status == "True"))`:    "",
		`has(status.url) && status.url.lowerAscii().split("/").exists(s, s.matches("^a.*"))`:           "",
		`status.conditions.exists(c, c.message.contains("ok") && c.type in ["A", "B"])`:                "",
		`status.?phase.orValue("") == "Up" && self.report.passed && status.ready >= spec.replicas * 1`: "",
		`status.phase ==`:         "does not compile",
		`status.phase == Healthy`: "text needs quotes",
		`status.url.matches("(")`: "does not compile",
		`size(status.items)`:      "must be true or false",
		`status.a.all(x, status.a.all(y, status.a.all(z, x + y > z)))`: "too costly",
		strings.Repeat("true && ", maxLength) + "true":                 "exceeds limit",
	} {
		if _, err := CompileExpression(text); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.80s: got %v, want %q", text, err, want)
		}
	}
}

func TestALargeObjectReachesTheCostLimit(t *testing.T) {
	rules, err := Compile([]schema.HealthRule{{Ready: `status.a.all(x, !x.contains(x + "!"))`}})
	if err != nil {
		t.Fatal(err)
	}
	got, _ := rules.Check(map[string]any{"status": map[string]any{"a": []any{strings.Repeat("a", 100_000)}}})
	statusCase{"a long text", Failed, "cost limit"}.check(t, got)
}
