package applier_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAMisspeltFieldFailsAtOnce(t *testing.T) {
	w := newWorld(t)
	w.fails(of(manifest("api", deployment("", "replica: 2"))), ".spec.replica")
	w.equal("writes", w.writes(), of("PATCH deployments/api"))
}

func TestARepeatedEntryIsAppliedOnce(t *testing.T) {
	w := newWorld(t)
	w.chart(deployment("env: [{name: A, value: first}, {name: B, value: b}, {name: A, value: last}]"))
	w.contains(summary(w.apply(theChart).Changes), "repeats env A")
	w.equal("env", w.live(deployment(""), ".spec.template.spec.containers[0].env[*].value"), "b last")
}

func TestEmptyValues(t *testing.T) {
	w := newWorld(t)
	pod := "spec: {template: {spec: {restartPolicy: Never, volumes: [{name: v, emptyDir: {}}], containers: [{name: c, image: i, env: null}]}}}"
	w.apply(manifest("j", doc("batch/v1", "Job", "j, annotations: null", pod)))
	w.equal("emptyDir", w.live(job("j", ""), ".spec.template.spec.volumes[0].emptyDir"), "{}")
}

func TestAKeyDroppedFromStringDataGoes(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("s", secret("s", "stringData: {a: x, b: x}")))
	w.apply(manifest("s", secret("s", "stringData: {a: x}")))
	w.equal("data", w.live(secret("s"), ".data"), `{"a":"eA=="}`)
}

func TestHandingReplicasToAnAutoscalerKeepsTheCount(t *testing.T) {
	w := newWorld(t)
	w.apply("web: {kind: Deployment, image: web, replicas: 5}")
	changes := summary(w.apply("web: {kind: Deployment, image: web, autoscale: {min: 1, max: 9, cpu: 80}}").Changes)
	w.equal("replicas", w.live(webDeployment, ".spec.replicas"), 5)
	w.equal("the plan shows a change of replicas", strings.Contains(changes, "spec.replicas"), false)

	w.create("someone", autoscaler("v2"))
	w.apply(manifest("api", deployment("", "replicas: 4")))
	w.contains(summary(w.plan(manifest("api", deployment("", "replicas: 5")))), "has an autoscaler")
	w.apply(manifest("api", deployment("")))
	w.equal("replicas under someone else's autoscaler", w.live(deployment(""), ".spec.replicas"), 4)
}

func TestSwitchingToTheRecreateStrategy(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("api", deployment("")))
	w.contains(summary(w.apply(manifest("api", deployment("", "strategy: {type: Recreate}"))).Changes),
		`spec.strategy.type: "RollingUpdate" -> "Recreate"`, `spec.strategy.rollingUpdate.maxSurge: "25%" -> `)
	w.equal("strategy", w.live(deployment(""), ".spec.strategy"), `{"type":"Recreate"}`)
}

func TestABlankCABundleIsNotSent(t *testing.T) {
	w := newWorld(t)
	hook := webhook("podtemplates", ", caBundle: Cg==")
	w.apply(manifest("hook", hook))
	api, _ := w.api(hook)
	_, err := api.Patch(t.Context(), w.ns, "application/json-patch+json", []byte(`[{"op":"add","path":"/webhooks/0/clientConfig/caBundle","value":"Y2E="}]`), metav1.PatchOptions{})
	w.must(err)
	w.options.Force = true
	w.apply(manifest("hook", hook))
	w.equal("caBundle", w.live(hook, ".webhooks[0].clientConfig.caBundle"), "Y2E=")
}

func TestImmutableFields(t *testing.T) {
	binding := func(role string) string {
		return doc("rbac.authorization.k8s.io/v1", "RoleBinding", "b", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "+role+"}")
	}
	for field, change := range map[string][2]string{
		"spec.selector":      {deployment(""), doc("apps/v1", "Deployment", "api", "spec: {"+podTemplate("other", "")+"}")},
		"spec.template":      {job("j", "one"), job("j", "two")},
		"roleRef":            {binding("one"), binding("two")},
		"data":               {configMap("c", "immutable: true, data: {k: one}"), configMap("c", "immutable: true, data: {k: two}")},
		"spec":               {statefulSet("db", "replicas: 0"), statefulSet("db", "replicas: 0, serviceName: other")},
		"spec.clusterIPs[0]": {service("s", "ports: [{port: 80}]"), service("s", "clusterIP: None, ports: [{port: 80}]")},
		"spec.clusterIP":     {service("s", "clusterIP: None, ports: [{port: 80}]"), service("s", "ports: [{port: 80}]")},
	} {
		t.Run(field, func(t *testing.T) {
			w := newWorld(t)
			w.set(change[0], secret("bystander"))
			w.apply(theSet)
			uid, bystander := w.uid(change[0]), w.uid(secret("bystander"))
			w.set(change[1], secret("bystander"))
			w.fails(of(theSet), field+" cannot be changed", "--recreate")
			w.options.Recreate = true
			w.apply(theSet)
			w.equal("it is a new object", w.uid(change[1]) != uid, true)
			w.equal("the other object's UID", w.uid(secret("bystander")), bystander)
		})
	}
}

func TestNoOtherRefusalRecreates(t *testing.T) {
	w := newWorld(t)
	w.options.Recreate = true
	w.apply(manifest("api", deployment("")))
	w.fails(of(manifest("api", deployment("", "replicas: -1"))), "spec.replicas")
	w.fails(of(manifest("api", doc("apps/v1", "Deployment", "api", "spec: {replicas: -1, "+podTemplate("other", "")+"}"))), "spec.replicas")
	w.equal("writes", w.allWrites(), []string{})
}

func TestAChartsJobIsRecreated(t *testing.T) {
	w := newWorld(t)
	w.chart(job("j", "one"))
	w.apply(theChart)
	w.chart(job("j", "two"))
	w.apply(theChart)
	w.equal("image", w.live(job("j", ""), ".spec.template.spec.containers[0].image"), "two")
	for _, r := range w.proxy.Requests() {
		if describe(r) == "DELETE jobs/j" {
			w.contains(string(r.Body), "Foreground")
		}
	}
}

func TestAdoption(t *testing.T) {
	w := newWorld(t)
	w.create("kubectl-client-side-apply", configMap("c", "data: {a: '1', b: '2'}"))
	uid := w.uid(configMap("c"))
	w.contains(summary(w.apply(manifest("c", configMap("c", "data: {a: '1'}"))).Changes), "adopt ConfigMap c")
	w.equal("data", w.live(configMap("c"), ".data"), `{"a":"1","b":"2"}`)
	w.apply(manifest("c", configMap("c", "data: {c: '3'}")))
	w.equal("data later", w.live(configMap("c"), ".data"), `{"b":"2","c":"3"}`)
	w.equal("UID", w.uid(configMap("c")), uid)
	w.destroy()
	w.absent(configMap("c"))
}

func TestAdoptionTakesTheDefaultsToo(t *testing.T) {
	w := newWorld(t)
	const probe = "livenessProbe: {httpGet: {path: /, port: 80}}"
	w.create("helm", deployment(probe+", workingDir: /theirs"))
	w.apply(manifest("api", deployment(probe)))
	w.equal("generation", w.live(deployment(""), ".metadata.generation"), 1)
	w.apply(manifest("api", deployment("")))
	w.equal("probe", w.live(deployment(""), ".spec.template.spec.containers[0].livenessProbe"), "")
	w.equal("a field never sent", w.live(deployment(""), ".spec.template.spec.containers[0].workingDir"), "/theirs")
}

func TestAdoptionRemovesOnlyWhatExcludesASentField(t *testing.T) {
	w := newWorld(t)
	w.create("helm", deployment("readinessProbe: {tcpSocket: {port: 80}}, env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}, {name: B, value: b}]"))
	w.contains(summary(w.apply(manifest("api", deployment("readinessProbe: {exec: {command: [ok]}}, env: [{name: A, value: a}]"))).Changes),
		`env[A].valueFrom.secretKeyRef.name: "s" -> `, `env[A].value:  -> "a"`)
	w.equal("env", w.live(deployment(""), ".spec.template.spec.containers[0].env"), `[{"name":"A","value":"a"},{"name":"B","value":"b"}]`)
	w.equal("one change of the template", w.live(deployment(""), ".metadata.generation"), 2)
}

func TestAdoptingAsADeployment(t *testing.T) {
	w := newWorld(t)
	w.create("helm", deployment(""))
	w.create("helm", service("api", "selector: {app: api}, ports: [{port: 80, name: web}]"))
	w.fails(of("api: {kind: Deployment, image: api}"), "`selector`", "app=api")
	w.equal("writes", w.allWrites(), []string{})
	w.apply("api: {kind: Deployment, image: api, selector: {app: api}}")

	w.create("helm", doc("apps/v1", "Deployment", "web", "spec: {"+podTemplate("web", "")+"}"))
	w.fails(of("web: {kind: Deployment, image: web, selector: {app: web}}"), "none is named web")
}

func TestACRDAndItsInstanceInOneRun(t *testing.T) {
	w := newWorld(t)
	stack := of(manifest("w", widget("v1", "w, namespace: NS-more")), manifest("crd", crd("v1")), moreNamespace)
	w.contains(summary(w.plan(stack...)), "create Widget w unverified: true")
	w.apply(stack...)
	w.present(widget("v1", "w, namespace: NS-more"))
}

func TestAnUnknownKindIsRefusedBeforeAnyWrite(t *testing.T) {
	w := newWorld(t)
	w.fails(of(anchor, manifest("w", widget("v1", "w"))), "alchemy.yaml:6", "does not serve Widget")
	w.equal("writes", w.allWrites(), []string{})
}

func TestAKindThatAnEarlierResourceInstallsAtRunTime(t *testing.T) {
	w := newWorld(t)
	wait := w.meanwhile(t.Context(), anchor, manifest("w", widget("v1", "w"), "dependsOn: [anchor]"))
	w.eventually("the run waits", func() bool { return strings.Contains(w.said(), "waiting for Widget") })
	w.create("operator", crd("v1"))
	w.must(wait())
	w.present(widget("v1", "w"))
}

func TestPruningAtAVersionThatIsServedNow(t *testing.T) {
	for _, inOneRun := range []bool{false, true} {
		t.Run(fmt.Sprint("in one run: ", inOneRun), func(t *testing.T) {
			w := newWorld(t)
			instance := manifest("w", widget("v1", "w"))
			w.apply(manifest("crd", crd("v1")), instance)
			if !inOneRun {
				w.apply(manifest("crd", crd("v2")), instance)
				w.eventually("v1 is no longer served", func() bool { return !w.exists(widget("v1", "w")) })
			}
			w.apply(manifest("crd", crd("v2")))
			w.absent(widget("v2", "w"))
		})
	}
}

func TestApplyingIntoATerminatingNamespace(t *testing.T) {
	w := newWorld(t)
	w.create("someone", namespace("NS-more, finalizers: [example.test/hold]"))
	w.remove(namespace("NS-more"))
	w.blocked(configMap("c, namespace: NS-more"))
	w.fails(of(manifest("c", configMap("c, namespace: NS-more"))), "Namespace is terminating")
	w.equal("writes", w.writes(), of("PATCH configmaps/c"))
}

func TestNoSecretIsShown(t *testing.T) {
	w := newWorld(t)
	values := of(`first "secret" <1>`, "second-secret!", "literal-secret", "live-secret")
	var shown strings.Builder
	show := func(result any, err error) {
		text, _ := json.Marshal(result)
		fmt.Fprintln(&shown, string(text), err, w.said())
	}
	w.create("kubectl-client-side-apply", secret(`s, annotations: {kubectl.kubernetes.io/last-applied-configuration: live-secret}`, "stringData: {k: live-secret}"))
	w.chart(configMap("c", "data: {plain: {{ .Values.s | quote }}, encoded: {{ printf `user:%s` .Values.s | b64enc }} }"))
	w.file("chart/templates/NOTES.txt", "log in with {{ .Values.s }}")
	stack := of("app: {kind: HelmChart, chart: ./chart, values: {s: '${secret.S}'}}", manifest("s", secret("s", "stringData: {k: literal-secret}")))
	for _, value := range values[:2] {
		w.secrets["S"] = value
		show(w.try(stack...))
	}
	w.equal("a chart encodes the real value", w.live(configMap("c"), ".data.encoded"), base64.StdEncoding.EncodeToString([]byte("user:"+values[1])))
	_, err := w.try(append(stack, manifest("bad", configMap("bad, labels: {l: '${secret.S}'}")))...)
	w.refused(err, "metadata.labels", "(secret)")
	show(w.state(), err)
	delete(w.secrets, "S")
	w.chart(configMap("c"))
	show(w.try(theChart))

	w.contains(shown.String(), "log in with (secret)", "data.plain")
	for _, value := range values {
		for _, spelling := range of(value[:6], base64.StdEncoding.EncodeToString([]byte(value))[:10], base64.StdEncoding.EncodeToString([]byte("user:" + value))[8:16]) {
			if strings.Contains(shown.String(), spelling) {
				t.Errorf("%q, of %q, is shown in:\n%s", spelling, value, &shown)
			}
		}
	}
}

func TestASecretThatBecameANumberIsNotShown(t *testing.T) {
	w := newWorld(t)
	w.chart(deployment("", "minReadySeconds: {{ .Values.pin }}"))
	const app = "app: {kind: HelmChart, chart: ./chart, values: {pin: '${secret.PIN}'}}"
	w.secrets["PIN"] = "471"
	w.apply(app)
	w.secrets["PIN"] = "582"
	w.contains(summary(w.plan(app)), `spec.minReadySeconds: "(secret)" -> "(secret)"`)
}
