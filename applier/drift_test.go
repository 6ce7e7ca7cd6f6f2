package applier_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// drift spells the report out, one object a line.
func (w *world) drift(o applier.DriftOptions, resources ...string) string {
	w.Helper()
	report, err := w.applier().Drift(w.Context(), w.stack(resources...), o)
	w.must(err)
	var lines []string
	for _, d := range report.Objects {
		line := d.Kind + " " + d.Name
		if d.Missing {
			line += " missing"
		}
		for _, f := range d.Fields {
			line += fmt.Sprintf(" %s=%s by %s", f.Path, f.Before, f.Manager)
		}
		if d.Repaired {
			line += " mended"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestDrift(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap("c"))
	stack := of(web, theChart)
	w.apply(stack...)
	w.remove(configMap("c"))
	w.edit(webDeployment, "spec: {replicas: 7}", "scale")
	const missing, scaled = "ConfigMap c missing", "Deployment web spec.replicas=7 by someone"

	w.equal("report", w.drift(applier.DriftOptions{}, stack...), missing+"; "+scaled)
	w.equal("writes", w.allWrites(), []string{})
	w.equal("--missing-only", w.drift(applier.DriftOptions{MissingOnly: true}, stack...), missing)
	w.equal("--repair", w.drift(applier.DriftOptions{Repair: true}, stack...), missing+" mended; "+scaled)
	w.equal("its writes", w.writes(), of("PATCH configmaps/c"))
	w.equal("--revert", w.drift(applier.DriftOptions{Revert: true}, stack...), scaled+" mended")
	w.equal("its writes", w.writes(), of("PATCH deployments/web"))
	w.equal("report afterwards", w.drift(applier.DriftOptions{}, stack...), "")
	w.equal("changes afterwards", w.plan(stack...).Empty(), true)
}

func TestWhatIsNotDrift(t *testing.T) {
	w := newWorld(t)
	generated := secret("generated", `stringData: {random: "{{ randAlpha 12 }}", fixed: value, upgrade: "{{ .Release.IsUpgrade }}", given: "{{ .Values.s }}"}`)
	w.chart(generated, deployment("resources: {limits: {cpu: 1000m}}"), configMap("hook, annotations: {helm.sh/hook: post-install}"),
		strings.Replace(job("brief", "i"), "spec: {", "spec: {ttlSecondsAfterFinished: 0, ", 1))
	stack := of("app: {kind: HelmChart, chart: ./chart, values: {s: '${secret.S}'}}", "web: {kind: Deployment, image: web, env: {S: '${secret.S}'}}")
	w.secrets["S"] = "password"
	w.apply(stack...)
	w.remove(configMap("hook"))
	w.remove(job("brief", ""))
	w.edit(deployment(""), "{metadata: {labels: {theirs: x}}, spec: {minReadySeconds: 3}}")
	w.equal("drift", w.drift(applier.DriftOptions{}, stack...), "")
	delete(w.secrets, "S")
	w.equal("drift with the secret unset", w.drift(applier.DriftOptions{}, stack...), "")

	before := w.live(generated, ".data")
	w.edit(generated, "stringData: {fixed: edited}")
	w.equal("--revert", w.drift(applier.DriftOptions{Revert: true}, stack...), `Secret generated data.fixed="(secret)" by someone mended`)
	w.equal("the generated and the unknown values stay", w.live(generated, ".data"), before)
}

func TestDriftGoesByWhatWasApplied(t *testing.T) {
	w := newWorld(t)
	w.apply(web)
	w.edit(webDeployment, "spec: {replicas: 7}", "scale")
	w.equal("report", w.drift(applier.DriftOptions{Revert: true}, "web: {kind: Deployment, image: next}"), "Deployment web spec.replicas=7 by someone mended")
	w.equal("the image", w.live(webDeployment, ".spec.template.spec.containers[0].image") != "next", true)
}

func TestDriftWithNoRevisionLeavesUnappliedChangesToApply(t *testing.T) {
	w := newWorld(t)
	w.must(w.applyKeeping(0, web))
	w.edit(webDeployment, "spec: {replicas: 7}", "scale")
	w.remove(service("web", ""))
	w.equal("report", w.drift(applier.DriftOptions{Repair: true, Revert: true}, "web: {kind: Deployment, image: next}"), "Service web missing")
	w.equal("writes", w.allWrites(), []string{})
}

func TestAWriteBetweenTheReadAndTheDryRunIsNotDrift(t *testing.T) {
	w := newWorld(t)
	w.apply(anchor)
	var once sync.Once
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.Query.Has("dryRun") {
			once.Do(func() { w.edit(configMap("anchor"), "metadata: {annotations: {revision: '1'}}") })
		}
		return testcluster.Fault{}
	})
	w.equal("drift", w.drift(applier.DriftOptions{}, anchor), "")
}

func TestDriftGoesByTheRecordedUIDsAndAddresses(t *testing.T) {
	w := newWorld(t)
	stack := of(anchor, balancer, manifest("user", configMap("user", "data: {uid: '${anchor.uid}', url: '${web.url}', k: v}")))
	w.applyWithAddress("first.example.test", stack...)
	w.remove(configMap("anchor"))
	w.create("someone", configMap("anchor"))
	w.assignAddress("web", "second.example.test")
	w.edit(configMap("user"), "data: {k: edited}")
	w.equal("report", w.drift(applier.DriftOptions{Revert: true}, stack...), `ConfigMap user data.k="edited" by someone mended`)
	w.equal("changes afterwards", w.plan(stack...).Empty(), true)
}

func TestARepairRestoresWhatAChartLooksUpBeforeItRendersTheChart(t *testing.T) {
	w := newWorld(t)
	w.chart(readsSource, configMap("plain"))
	w.file("client/Chart.yaml", "{apiVersion: v2, name: client, version: 1.0.0}")
	w.file("client/templates/all.yaml", w.expand(configMap("client", `data: {v: "{{ dig "data" "v" "none" (lookup "v1" "ConfigMap" .Release.Namespace "copy") }}"}`)))
	stack := of(source("one"), theChart, "client: {kind: HelmChart, chart: ./client}")
	w.apply(stack...)
	both := applier.DriftOptions{Repair: true, Revert: true}

	w.remove(configMap("source"))
	w.drift(applier.DriftOptions{Revert: true}, stack...)
	w.equal("writes while the source stays missing", w.writes(), of())
	w.options.Only = of("app")
	w.drift(both, stack...)
	w.equal("writes while the source is not checked", w.writes(), of())
	w.options.Only = nil
	w.equal("report", w.drift(both, stack...), "ConfigMap source missing mended")
	w.equal("writes", w.writes(), of("PATCH configmaps/source"))

	w.edit(configMap("source"), "data: {v: edited}")
	w.remove(configMap("plain"))
	w.remove(configMap("copy"))
	w.remove(configMap("client"))
	w.drift(applier.DriftOptions{Repair: true}, stack...)
	w.equal("writes while the source stays edited", w.writes(), of("PATCH configmaps/plain"))
	w.equal("report", w.drift(both, stack...), `ConfigMap source data.v="edited" by someone mended; ConfigMap copy missing mended; ConfigMap client missing mended`)
	w.equal("copies", of(w.live(configMap("copy"), ".data.v"), w.live(configMap("client"), ".data.v")), of("one", "one"))
	w.equal("report afterwards", w.drift(applier.DriftOptions{}, stack...), "")
}

func TestARepairRestoresWhatAChartNeedsToRender(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap("copy", `data: {v: "{{ (lookup "v1" "ConfigMap" .Release.Namespace "source").data.v }}"}`))
	w.apply(source("one"))
	w.apply(source("one"), theChart)
	w.remove(configMap("source"))
	w.remove(configMap("copy"))
	w.equal("report", w.drift(applier.DriftOptions{Repair: true}, source("one"), theChart), "ConfigMap source missing mended; ConfigMap copy missing mended")
}

func TestARepairRestoresAnAPIBeforeItRendersTheChart(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap("c", `data: {served: '{{ .Capabilities.APIVersions.Has "NS.test/v1" }}'}`))
	stack := of(manifest("crd", crd("v1")), theChart)
	w.apply(stack...)
	w.remove(crd("v1"))
	w.eventually("the CRD is gone", func() bool { return !w.exists(crd("v1")) })
	w.drift(applier.DriftOptions{Repair: true, Revert: true}, stack...)
	w.equal("writes", w.writes(), of(w.expand("PATCH customresourcedefinitions/widgets.NS.test")))
}

func TestPoliciesCheckARepair(t *testing.T) {
	w := newWorld(t)
	w.top += "\npolicies: [./policy]"
	w.file("policy/p.cue", "package policy\n"+`rules: good: {match: kind: "ConfigMap", require: data?: v?: !~"^bad"}`)
	w.chart(readsSource)
	w.apply(theChart)
	w.create("someone", configMap("source", "data: {v: bad}"))
	refused := func(o applier.DriftOptions) {
		_, err := w.applier().Drift(w.Context(), w.stack(theChart), o)
		w.refused(err, "ConfigMap copy breaks the rule good")
		w.equal("writes", w.allWrites(), of())
	}
	w.equal("report", w.drift(applier.DriftOptions{}, theChart), `ConfigMap copy data.v="none" by alchemy`)
	refused(applier.DriftOptions{Revert: true})
	w.remove(configMap("copy"))
	refused(applier.DriftOptions{Repair: true})
	w.equal("with an exemption", w.drift(applier.DriftOptions{Repair: true}, "app: {kind: HelmChart, chart: ./chart, exempt: [good]}"), "ConfigMap copy missing mended")
}
