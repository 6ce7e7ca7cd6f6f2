package applier_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// editAs merges a patch into an object, as that field manager.
func (w *world) editAs(manager, document, patch string) {
	w.Helper()
	api, o := w.api(document)
	text, err := yaml.YAMLToJSON([]byte(patch))
	w.must(err)
	_, err = api.Patch(w.Context(), o.GetName(), types.StrategicMergePatchType, text, metav1.PatchOptions{FieldManager: manager})
	w.must(err)
}

func ignoringStack(version, selector string) []string {
	labelled := func(document string) string {
		return strings.Replace(document, "{name: api}", "{name: api, labels: {v: "+version+"}}", 1)
	}
	return of(manifest("web", labelled(deployment("", "replicas: 1"))), manifest("service", labelled(service("api", "ports: [{port: 80}], selector: {"+selector+"}"))))
}

const ignoreRules = `
ignore:
  - {target: {kind: Deployment}, fields: [spec.replicas, "spec.template.spec.containers[*].image"]}
  - {manager: rollouts}`

func TestIgnoredFieldsKeepTheirLiveValues(t *testing.T) {
	w := newWorld(t)
	w.apply(ignoringStack("zero", "app: api")...)
	plain := w.top
	w.top += ignoreRules
	w.apply(ignoringStack("one", "app: api, tier: front")...)
	w.editAs("autoscaler", deployment(""), "spec: {replicas: 7}")
	w.editAs("updater", deployment(""), "spec: {template: {spec: {containers: [{name: api, image: newer}]}}}")
	w.editAs("rollouts", service("api", ""), "spec: {selector: {hash: abc}}")
	check := func(after, selector string) {
		w.Helper()
		w.equal("after "+after, of(w.live(deployment(""), ".spec.replicas"), w.live(deployment(""), ".spec.template.spec.containers[0].image"),
			w.live(service("api", ""), ".spec.selector")), of("7", "newer", selector))
		w.noDrift()
	}
	check("the edits", `{"app":"api","hash":"abc","tier":"front"}`)

	shown := summary(w.apply(ignoringStack("two", "app: other")...).Changes)
	w.contains(shown, "keeps its live spec.replicas, spec.template.spec.containers[api].image")
	check("an apply", `{"app":"other","hash":"abc"}`)
	w.options.Force = true
	w.apply(ignoringStack("two", "app: other")...)
	w.options.Force = false
	check("--force", `{"app":"other","hash":"abc"}`)

	w.editAs("someone", deployment(""), "metadata: {labels: {v: edited}}")
	_, err := w.applier().Drift(w.Context(), w.stack(ignoringStack("two", "app: other")...), applier.DriftOptions{Revert: true})
	w.must(err)
	check("drift --revert", `{"app":"other","hash":"abc"}`)
	w.editAs("someone", service("api", ""), "spec: {selector: {app: wrong}}")
	_, err = w.applier().Drift(w.Context(), w.stack(ignoringStack("two", "app: other")...), applier.DriftOptions{Revert: true})
	w.must(err)
	check("reverting another's edit of the selector", `{"app":"other","hash":"abc"}`)
	w.rollback(1)
	check("a rollback to before the rules", `{"app":"api","hash":"abc"}`)

	w.top = plain
	changes := w.apply(ignoringStack("two", "app: api")...).Changes
	w.equal("with no rules", of(w.live(deployment(""), ".spec.replicas"), w.live(service("api", ""), ".spec.selector")), of("1", `{"app":"api"}`))
	w.contains(asJSON(changes), `"path":"spec.replicas","before":7,"after":1,"manager":"autoscaler"`)
}

func TestAnEditBetweenThePlanAndTheWriteIsNotLost(t *testing.T) {
	w := newWorld(t)
	w.top += ignoreRules
	w.apply(ignoringStack("one", "app: api")...)
	w.options.Approve = func(*applier.Changes) error {
		w.editAs("rollouts", service("api", ""), "spec: {selector: {hash: abc}}")
		return nil
	}
	var once sync.Once
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.IsWrite() && describe(r) == "PATCH deployments/api" {
			once.Do(func() { w.editAs("autoscaler", deployment(""), "spec: {replicas: 7}") })
		}
		return testcluster.Fault{}
	})
	w.apply(ignoringStack("two", "app: api")...)
	w.equal("live", of(w.live(deployment(""), ".spec.replicas"), w.live(deployment(""), ".metadata.labels.v"), w.live(service("api", ""), ".spec.selector.hash")), of("7", "two", "abc"))
}

func TestValuesFromAnExistingObject(t *testing.T) {
	w := newWorld(t)
	w.options.WaitTimeout = time.Second
	existing := func(path string, more ...string) string {
		return "theirs: {kind: Existing, object: {apiVersion: v1, kind: ConfigMap, name: theirs}, outputs: {v: " + path + "}" + strings.Join(more, "") + "}"
	}
	stack := of(existing("data.v"), manifest("user", configMap("user", "data: {v: '${theirs.v}'}")), anchor)
	w.fails(stack, "data.v of ConfigMap NS/theirs", "--timeout")
	w.present(configMap("anchor"))
	w.fails(of(existing("data.v", ", wait: true"), manifest("user", configMap("user"), "dependsOn: [theirs]")), "ConfigMap NS/theirs does not exist")

	w.create("someone", configMap("theirs, labels: {a: b}", "data: {v: one}"))
	w.apply(stack...)
	w.equal("changes", w.plan(stack...).Empty(), true)
	w.options.Expect = w.plan(stack...).Digest
	w.edit(configMap("theirs"), "data: {v: ''}")
	w.fails(stack, "not the expected")
	w.options.Expect = ""
	w.apply(stack...)
	w.equal("value", w.live(configMap("user"), ".data"), `{"v":""}`)
	w.fails(of(existing("metadata.labels"), stack[1]), "alchemy.yaml:", "metadata.labels of ConfigMap NS/theirs is a map")
	w.destroy()
	w.present(configMap("theirs"))
}

func TestAManifestsOutputIsReadAfterItsOwnChange(t *testing.T) {
	w := newWorld(t)
	for _, value := range of("one", "two") {
		w.apply(source(value, "outputs: {v: data.v}"), manifest("user", configMap("user", "data: {v: '${source.v}'}")))
		w.equal("value", w.live(configMap("user"), ".data.v"), value)
	}
	w.edit(configMap("source"), "data: {v: edited}")
	w.options.Refresh = true
	w.apply(source("two", "outputs: {v: data.v}"), manifest("user", configMap("user", "data: {v: '${source.v}'}")))
	w.equal("after the source is restored", w.live(configMap("user"), ".data.v"), "two")
}

func TestAnObjectThatBecomesAnExistingIsKept(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("ours", configMap("handed")), anchor)
	w.apply("theirs: {kind: Existing, object: {apiVersion: v1, kind: ConfigMap, name: handed}}", anchor)
	w.destroy()
	w.present(configMap("handed"))
}

func TestComparingShowsWhereAnOutputNowComesFrom(t *testing.T) {
	w := newWorld(t)
	reading := func(name string) string {
		return "theirs: {kind: Existing, object: {apiVersion: v1, kind: ConfigMap, name: " + name + "}, outputs: {v: data.v}}"
	}
	changes, err := applier.Compare(w.Context(), w.stack(reading("one"), manifest("ours", configMap("two")), anchor), w.stack(reading("two"), anchor))
	w.must(err)
	w.contains(asJSON(changes), "${theirs.v} is now data.v of ConfigMap NS/two, and was data.v of ConfigMap NS/one", `"kept":true`)
}

func TestIgnoredAnnotationsDoNotStopARotation(t *testing.T) {
	w := newWorld(t)
	w.top += "\nignore: [{fields: [spec.template.metadata.annotations, stringData.password]}]"
	const login = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: first-password}}"
	stack := of(manifest("login", login, "outputs: {password: data.password}"), "api: {kind: Deployment, image: one, env: {P: '${login.password}'}}")
	w.apply(stack...)
	before := w.live(deployment(""), ".spec.template.metadata.annotations")
	w.editAs("rotator", login, "stringData: {password: second-password}")
	w.options.Refresh = true
	w.apply(stack...)
	w.equal("password", w.live(login, ".data.password"), "c2Vjb25kLXBhc3N3b3Jk")
	w.equal("the pods rolled", w.live(deployment(""), ".spec.template.metadata.annotations") != before, true)
}

func TestAManagerKeepsAPortsFieldAndAnAlternative(t *testing.T) {
	w := newWorld(t)
	w.top += ignoreRules
	stack := of(manifest("service", service("other", "ports: [{port: 80, targetPort: 8080}]")), "api: {kind: Deployment, image: one, env: {A: x}}")
	w.apply(stack...)
	w.editAs("rollouts", service("other", ""), "spec: {ports: [{port: 80, targetPort: 9090}]}")
	w.editAs("rollouts", deployment(""), "spec: {template: {spec: {containers: [{name: api, env: [{name: A, value: null, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}]}}}")
	w.noDrift()
	w.options.Force = true
	w.apply(stack...)
	w.equal("port", w.live(service("other", ""), ".spec.ports[0].targetPort"), "9090")
	w.contains(w.live(deployment(""), ".spec.template.spec.containers[0].env"), "valueFrom")
}

const theirSettings = "theirs: {kind: Existing, object: {apiVersion: v1, kind: ConfigMap, name: theirs}, outputs: {v: data.v, frozen: immutable}}"

func TestAChartGetsABooleanOutputAsABoolean(t *testing.T) {
	w := newWorld(t)
	w.create("operator", configMap("theirs", "immutable: false"))
	w.chart(configMap("c", "data: {v: '{{ if .Values.frozen }}frozen{{ else }}open{{ end }}'}"))
	w.apply(theirSettings, "app: {kind: HelmChart, chart: ./chart, values: {frozen: '${theirs.frozen}'}}")
	w.equal("the value", w.live(configMap("c"), ".data.v"), "open")
}

func TestAWaitForAnOutputSaysWhatIsMissing(t *testing.T) {
	w := newWorld(t)
	w.options.WaitTimeout = time.Millisecond
	stack := of(theirSettings, manifest("c", configMap("c", "data: {v: '${theirs.v}'}")))
	w.fails(stack, "data.v of ConfigMap NS/theirs, which does not exist")
	w.create("operator", configMap("theirs"))
	w.fails(stack, "data.v of ConfigMap NS/theirs, which has none")
}

func TestANewLateValueHidesNoDrift(t *testing.T) {
	w := newWorld(t)
	w.create("operator", configMap("theirs", "data: {v: one}"))
	w.secrets["PW"] = "first-password"
	w.chart(configMap("chart", "data: {pw: '{{ .Values.pw }}', own: x}"))
	stack := of(theirSettings, manifest("c", configMap("c", "data: {v: '${theirs.v}', own: x}")), "app: {kind: HelmChart, chart: ./chart, values: {pw: '${secret.PW}'}}")
	w.apply(stack...)
	w.edit(configMap("theirs"), "data: {v: two}")
	w.secrets["PW"] = "second-password"
	report, err := w.applier().Drift(t.Context(), w.stack(stack...), applier.DriftOptions{})
	w.must(err)
	w.equal("drift", []int{len(report.Objects), len(report.Unchecked), len(report.Unapplied)}, []int{0, 0, 2})

	w.edit(configMap("c"), "data: {own: edited}")
	w.edit(configMap("chart"), "data: {own: edited}")
	w.contains(w.drift(applier.DriftOptions{Revert: true}, stack...), "ConfigMap c data.own=", "ConfigMap chart data.own=")
	w.equal("the data", of(w.live(configMap("c"), ".data"), w.live(configMap("chart"), ".data")), of(`{"own":"x","v":"one"}`, `{"own":"x","pw":"first-password"}`))
}

func TestAnOutputThatQuotesASecretIsMasked(t *testing.T) {
	w := newWorld(t)
	w.secrets["PW"] = "the-password"
	db := manifest("db", configMap("db", "data: {pw: '${secret.PW}'}"), "outputs: {url: data.url}")
	w.apply(db)
	w.edit(configMap("db"), "data: {url: 'db://app:the-password@db'}")
	result := w.apply(db, manifest("c", configMap("c", "data: {v: '${db.url}'}")))
	w.equal("the secret is shown", strings.Contains(asJSON(result), "the-password"), false)
	w.equal("the value", w.live(configMap("c"), ".data.v"), "db://app:the-password@db")
}

func TestAStacksOutputThatQuotesASecretIsRefused(t *testing.T) {
	w := newWorld(t)
	w.secrets["PW"] = "the/password"
	plain, withOutputs := w.top, w.top+"\noutputs: {url: '${db.url}'}"
	// The operator has the password from the Secret, and not from the object that it writes to.
	stack := of(manifest("login", secret("login", "stringData: {pw: '${secret.PW}'}")), manifest("db", configMap("db"), "outputs: {url: data.url}"))
	w.create("operator", configMap("db", "data: {url: 'db://app:the%2Fpassword@db'}"))
	for _, when := range of("when it is applied", "in the plan") {
		w.top = withOutputs
		result := w.fails(stack, "the output url takes data.url of db, which has a secret in it")
		w.top = plain
		w.equal("the secret is shown or recorded "+when, strings.Contains(asJSON(result)+asJSON(w.state()), "password"), false)
	}
	w.top = withOutputs
	w.edit(configMap("db"), "data: {url: 'db://db'}")
	w.equal("the output", string(w.apply(stack...).Outputs["stack"]["url"]), `"db://db"`)
}

func TestAChartWithANewValueFromTheClusterIsCheckedUnlessItBranches(t *testing.T) {
	for template, unchecked := range map[string][]string{"{{ .Values.v }}": nil, `{{ eq .Values.v "one" }}`: of("app")} {
		t.Run(template, func(t *testing.T) {
			w := newWorld(t)
			w.create("operator", configMap("theirs", "data: {v: one}"))
			w.chart(configMap("c", "data: {v: '"+template+"', own: x}"))
			stack := of(theirSettings, "app: {kind: HelmChart, chart: ./chart, values: {v: '${theirs.v}'}}")
			w.apply(stack...)
			applied := w.live(configMap("c"), ".data")
			w.edit(configMap("theirs"), "data: {v: two}")
			report, err := w.applier().Drift(t.Context(), w.stack(stack...), applier.DriftOptions{})
			w.must(err)
			w.equal("drift, and what is unchecked and unapplied", []any{len(report.Objects), report.Unchecked, report.Unapplied}, []any{0, unchecked, of("app")})
			if unchecked == nil {
				w.edit(configMap("c"), "data: {own: edited}")
				w.contains(w.drift(applier.DriftOptions{Revert: true}, stack...), "ConfigMap c data.own=")
				w.equal("the data", w.live(configMap("c"), ".data"), applied)
			}
		})
	}
}
