package check

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/schema"
)

const podSpec = "/spec/template/spec"

// mistakes each set one place in an object of testdata/valid.yaml. A real server refuses them all.
var mistakes = []struct{ kind, pointer, value, want string }{
	{"Deployment", "/spec/replica", "2", `spec.replica: unknown field; did you mean "replicas"?`},
	{"Deployment", "/spec/replicas", "three", "spec.replicas: must be a whole number, not a string"},
	{"Deployment", "/spec/replicas", "1.5", "spec.replicas: must be a whole number, not a fraction"},
	{"Deployment", "/spec/replicas", "-1", "spec.replicas: cannot be negative"},
	{"Deployment", "/spec/replicas", "3000000000", "does not fit in 32 bits"},
	{"Deployment", "/apiVersion", "extensions/v1beta1", "apiVersion: extensions/v1beta1 Deployment was removed in Kubernetes 1.16; use apps/v1"},
	{"Deployment", "/apiVersion", "v1", "apiVersion: v1 has no kind Deployment; use apps/v1"},
	{"Deployment", "/kind", "Deploymnet", `kind: apps/v1 has no kind Deploymnet; did you mean "Deployment"?`},
	{"Deployment", "/metadata/name", "My_App", `metadata.name: "My_App" is not a valid name`},
	{"Deployment", "/metadata/namespace", "a.b", `metadata.namespace: "a.b" is not a valid name`},
	{"Deployment", "/metadata/labels/app", "a b", `metadata.labels.app: "a b" is not a valid label value`},
	{"Deployment", "/metadata/labels/app", "1.10", "metadata.labels.app: must be a string: put it in quotes"},
	{"Deployment", "/metadata/annotations/a b", "c", `"a b" is not a valid key`},
	{"Deployment", "/spec/selector/matchLabels/app", "api", "spec.selector: {app=api} does not match the template's labels {app=web}"},
	{"Deployment", "/spec/selector", "{}", "spec.selector: selects every pod"},
	{"Deployment", "/spec/selector", "null", "spec: needs a selector"},
	{"Deployment", "/spec/strategy/rollingUpdate/maxSurge", "0%", "cannot both be zero"},
	{"Deployment", podSpec + "/containers", "{name: web}", "containers: must be a list, not a map"},
	{"Deployment", podSpec + "/containers/0/env/0/value", "true", "containers.0.env.0.value: must be a string: put it in quotes"},
	{"Deployment", podSpec + "/containers/0/resources/limits/memory", "512MB", `limits.memory: "512MB" is not a quantity`},
	{"Deployment", podSpec + "/containers/0/resources/requests/cpu", "2", "requests.cpu: 2 is more than the limit of 1"},
	{"Deployment", podSpec + "/containers/0/ports/0/name", "prometheus-metrics", "is not a valid port name"},
	{"DaemonSet", "/spec/updateStrategy/rollingUpdate/maxUnavailable", "0", "cannot both be zero"},
	{"DaemonSet", "/spec/selector/matchExpressions/0/operator", "Is", `"Is" is not a valid label selector operator`},
	{"StatefulSet", "/spec/template/metadata/labels/app", "other", "does not match"},
	{"CronJob", "/spec/schedule", "'* * * *'", `spec.schedule: "* * * *" is not a cron schedule`},
	{"CronJob", "/spec/schedule", "0 24 * * *", "is not a cron schedule"},
	{"CronJob", "/apiVersion", "batch/v1beta1", "removed in Kubernetes 1.25; use batch/v1"},
	{"CronJob", "/metadata/name", strings.Repeat("a", 53), "at most 52"},
	{"Job", "/metadata/name", strings.Repeat("a", 64), "at most 63"},
	{"Job", podSpec + "/restartPolicy", "Always", "must be Never or OnFailure"},
	{"Service", "/metadata/name", "a.b", "is not a valid name"},
	{"Service", "/spec/ports/0/port", "99999", "spec.ports.0.port: 99999 is not a port"},
	{"Service", "/spec/ports/0/targetPort", "'8080'", "is not a valid port name"},
	{"Secret", "/data/a.txt", "plain text", "data.a.txt: is not base64"},
	{"Secret", "/stringData/a b", "c", "is not a valid key"},
	{"Secret", "/metadata/creationTimestamp", "today", "is not a valid Time"},
	{"Widget", "/apiVersion", "example.com/v0", "apiVersion: the CRD of Widget does not serve v0; it serves: v1"},
	{"Widget", "/spec", "{sise: 3}", `spec.sise: unknown field; did you mean "size"?`},
	{"Widget", "/spec", "{}", "spec: needs size"},
	{"Widget", "/spec/size", "11", "spec.size: should be less than or equal to 10"},
	{"Widget", "/spec/size", "big", "spec.size: must be a whole number, not a string"},
	{"Widget", "/spec/mode", "quick", "spec.mode: should be one of [fast slow]"},
	{"Widget", "/spec/host", "A", "spec.host: should match"},
	{"Widget", "/spec/since", "today", "spec.since: must be of type date-time"},
	{"Widget", "/spec/port", "true", "spec.port: must be a whole number or a string"},
	{"Widget", "/spec/tags", "[a, b, c]", "spec.tags: should have at most 2 items"},
	{"Widget", "/spec/names", "[a, b, a]", `spec.names.2: Duplicate value: "a"`},
	{"Widget", "/spec/hosts/a.b", "X", "spec.hosts.a.b: should match"},
	{"Widget", "/spec/card", "red", "spec.card: must be of type hexcolor"},
	{"Widget", "/spec/owner", "{}", "spec.owner: needs team, mail"},
	{"Widget", "/spec/limits/a", "x", "spec.limits.a: must be a whole number"},
	{"Widget", "/spec/free/typed", "x", "spec.free.typed: must be true or false"},
	{"Widget", "/spec/source/path", "x", "spec.source: must validate one and only one schema"},
	{"Widget", "/spec", "{size: 9}", "spec: a large widget must be fast"},
	{"Widget", "/spec/host", "a.local", "spec.host: failed rule: !has(self.host)"},
	{"Widget", "/spec/waits", "[1m, 2h]", "spec.waits.1: at most an hour, not 2h"},
	{"Widget", "/metadata/lables", "{}", `did you mean "labels"?`},
}

func TestEachMistakeIsOneProblem(t *testing.T) {
	for _, m := range mistakes {
		got := problemsOf(t, with(valid(t, m.kind), m.pointer, decode(t, m.value)), "")
		if len(got) != 1 || !strings.Contains(got[0], m.want) {
			t.Errorf("%s %s = %s: got %q, want %q", m.kind, m.pointer, m.value, got, m.want)
		}
	}
}

func TestLateValuesAreNotJudged(t *testing.T) {
	for kind, pointers := range map[string][]string{
		"Deployment": {"/metadata/labels/a.io~1b", "/spec/selector/matchLabels/app", "/spec/template/metadata/labels/app", podSpec + "/containers/0/resources/limits/cpu"},
		"Secret":     {"/data/a.txt"},
		"CronJob":    {"/spec/schedule"},
		"Widget":     {"/spec/mode", "/spec/host", "/spec/store/type", "/spec/hosts/a.b"},
	} {
		for _, pointer := range pointers {
			o := with(valid(t, kind), pointer, "${secret.X}")
			if len(problemsOf(t, o, "")) == 0 {
				t.Errorf("%s %s passes as plain text", kind, pointer)
			}
			o.LateValues = []schema.LateValue{{Pointer: pointer}}
			if got := problemsOf(t, o, ""); len(got) > 0 {
				t.Errorf("%s %s: %q", kind, pointer, got)
			}
		}
	}
}

func TestLateValueIsStillAString(t *testing.T) {
	o := with(valid(t, "Deployment"), "/spec/replicas", "${secret.X}")
	o.LateValues = []schema.LateValue{{Pointer: "/spec/replicas"}}
	if got := problemsOf(t, o, ""); len(got) != 1 {
		t.Errorf("got %q", got)
	}
}

func TestVerdictFollowsTheRelease(t *testing.T) {
	for _, c := range []struct{ object, accepts, refuses string }{
		{"{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}", "1.24", "v1.25.0-eks-1"},
		{"{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: a}}", "1.24", "1.25"},
		{"{apiVersion: autoscaling/v2beta2, kind: HorizontalPodAutoscaler, metadata: {name: a}}", "1.25", "1.26"},
		{"{apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition, metadata: {name: a}}", "1.21", ""},
		{"{apiVersion: v1, kind: Service, metadata: {name: 1st}}", "", "1.33"},
		{"{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {future: 1}}", "1.99", ""},
	} {
		o := schema.Object{Body: decode(t, c.object).(map[string]any)}
		if good, bad := problemsOf(t, o, c.accepts), problemsOf(t, o, c.refuses); len(good) != 0 || len(bad) != 1 {
			t.Errorf("%s: %q at %q, and %q at %q", c.object, good, c.accepts, bad, c.refuses)
		}
	}
	if _, _, err := Objects(nil, "latest"); err == nil {
		t.Error("latest was taken for a version")
	}
}

func TestUnknownKindPassesWithOneNote(t *testing.T) {
	widget := valid(t, "Widget")
	problems, notes, err := Objects([]schema.Object{widget, widget}, "")
	if err != nil || len(problems) != 0 || len(notes) != 1 || !strings.HasPrefix(notes[0], "Widget (example.com/v1) is not checked") {
		t.Errorf("got %v, %q, %v", problems, notes, err)
	}
}

func TestEveryFaultIsReportedWithItsObject(t *testing.T) {
	bad := with(with(valid(t, "Service"), "/spec/typ", "NodePort"), "/metadata/name", "Web")
	problems, _, _ := Objects([]schema.Object{valid(t, "Secret"), bad}, "")
	var got []string
	for _, p := range problems {
		got = append(got, fmt.Sprint(p.Object, p.Path))
	}
	if want := []string{"1 [metadata name]", "1 [spec typ]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPartOfALiveObjectPasses(t *testing.T) {
	part := decode(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {template: {spec: {containers: [{name: a, image: b}]}}}}")
	if got := problemsOf(t, schema.Object{Body: part.(map[string]any)}, ""); len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

// problemsOf checks an object in a stack that also makes the CRD.
func problemsOf(t *testing.T, o schema.Object, release string) []string {
	t.Helper()
	problems, _, err := Objects(append(read(t, "crd.yaml"), o), release)
	if err != nil {
		t.Fatal(err)
	}
	var texts []string
	for _, p := range problems {
		texts = append(texts, strings.Join(p.Path, ".")+": "+p.Message)
	}
	return texts
}

func read(t *testing.T, name string) []schema.Object {
	t.Helper()
	objects, err := manifest.Read("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func valid(t *testing.T, kind string) schema.Object {
	objects := read(t, "valid.yaml")
	return objects[slices.IndexFunc(objects, func(o schema.Object) bool { return o.Body["kind"] == kind })]
}

func decode(t *testing.T, text string) any {
	t.Helper()
	documents, err := manifest.Documents("", []byte("value: "+text))
	if err != nil {
		t.Fatal(err)
	}
	return documents[0].Value.(map[string]any)["value"]
}

func TestRulesPassOnlyWhatIsLate(t *testing.T) {
	late := with(with(valid(t, "Widget"), "/spec/host", "${a.url}.local"), "/spec/waits", decode(t, "[2h]"))
	late.LateValues = []schema.LateValue{{Pointer: "/spec/host"}}
	problems, notes, err := Objects([]schema.Object{late}, "", read(t, "crd.yaml")...)
	if err != nil || len(notes) > 0 || len(problems) != 1 || problems[0].Message != "at most an hour, not 2h" {
		t.Errorf("got %v, %q, %v", problems, notes, err)
	}
}
