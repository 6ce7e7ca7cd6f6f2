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
