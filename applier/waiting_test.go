package applier_test

import (
	"slices"
	"testing"
	"time"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

const (
	stamp     = "'2026-01-01T00:00:00Z'"
	completed = "status: {startTime: " + stamp + ", completionTime: " + stamp + ", succeeded: 1, conditions: [{type: SuccessCriteriaMet, status: 'True'}, {type: Complete, status: 'True'}]}"
	broken    = "status: {startTime: " + stamp + ", failed: 1, conditions: [{type: FailureTarget, status: 'True'}, {type: Failed, status: 'True', reason: BackoffLimitExceeded}]}"
)

// end plays the controller for the Job that the run applies.
func (w *world) end(name, status string) {
	w.Helper()
	w.eventually("Job "+name+" is applied", func() bool {
		return slices.Contains(w.writes(), "PATCH jobs/"+name) && w.live(job(name, ""), ".status") == "{}"
	})
	w.edit(job(name, ""), status, "status")
}

// With no controllers, the tests alone say how a Job ends.
func TestWaiting(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Bare(t)

	t.Run("a failed migration holds its dependents back until it passes", func(t *testing.T) {
		w := worldOn(t, cluster)
		stack := of(manifest("migrate", job("migrate", "i"), "wait: true"), manifest("app", configMap("app"), "dependsOn: [migrate]"))
		uids := map[string]bool{}
		for range 2 {
			wait := w.meanwhile(t.Context(), stack...)
			w.end("migrate", broken)
			w.refused(wait(), "migrate")
			w.absent(configMap("app"))
			uids[w.uid(job("migrate", ""))] = true
		}
		w.equal("runs", len(uids), 2)
		wait := w.meanwhile(t.Context(), stack...)
		w.end("migrate", completed)
		w.must(wait())
		w.present(configMap("app"))
		w.equal("changes afterwards", w.plan(stack...).Empty(), true)
	})

	t.Run("--force runs a Job again only if it failed or is gone", func(t *testing.T) {
		w := worldOn(t, cluster)
		w.set(job("good", "i"), job("bad", "i"), job("gone", "i"))
		w.apply(theSet)
		w.end("good", completed)
		w.end("bad", broken)
		w.remove(job("gone", ""))
		w.options.Force = true
		w.contains(summary(w.apply(theSet).Changes), "none Job good", "recreate Job bad", "it failed, so it runs again", "it is gone, so it runs again")
	})

	t.Run("a failed --wait is awaited again, and undoes no edit", func(t *testing.T) {
		w := worldOn(t, cluster)
		w.options.Wait, w.options.WaitTimeout = true, 300*time.Millisecond
		w.fails(of(web), "web")
		w.options.Wait = false
		w.edit(webDeployment, "spec: {replicas: 1}", "scale")
		w.fails(of(web), "web")
		w.equal("writes", w.writes(), []string{})
		w.edit(webDeployment, "status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}", "status")
		w.options.WaitTimeout = 0
		w.apply(web)
		w.equal("changes afterwards", w.plan(web).Empty(), true)
	})

	t.Run("a --wait that fails on an unchanged Job has it run again", func(t *testing.T) {
		w := worldOn(t, cluster)
		migrate := manifest("migrate", job("migrate", "i"))
		w.apply(migrate)
		w.end("migrate", broken)
		w.options.Wait = true
		w.fails(of(migrate), "migrate")
		wait := w.meanwhile(t.Context(), migrate)
		w.end("migrate", completed)
		w.must(wait())
	})

	t.Run("pruning a running Job is warned of", func(t *testing.T) {
		w := worldOn(t, cluster)
		w.apply(anchor, manifest("j", job("j", "i")))
		w.end("j", "status: {startTime: "+stamp+", active: 1}")
		w.contains(summary(w.plan(anchor)), "Job NS/j is still running")
	})

	t.Run("hooks are awaited and cleaned up", func(t *testing.T) {
		w := worldOn(t, cluster)
		const tidy = "helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded'"
		w.chart(configMap("main"), doc("v1", "ServiceAccount", hook("runner", "pre-install,post-install", tidy+", helm.sh/hook-weight: '-1'")),
			job(hook("before", "pre-install", tidy), "i"), job(hook("after", "post-install", ""), "i"))
		const app = "app: {kind: HelmChart, chart: ./chart, wait: true}"
		wait := w.meanwhile(t.Context(), app)
		w.end("before", broken)
		w.refused(wait(), "before")
		w.equal("after a failed hook", w.inventory(), of("jobs/before"))

		wait = w.meanwhile(t.Context(), app)
		w.end("before", completed)
		w.end("after", completed)
		w.must(wait())
		w.equal("writes", w.writes(), of("PATCH serviceaccounts/runner", "DELETE jobs/before", "PATCH jobs/before", "DELETE jobs/before", "DELETE serviceaccounts/runner",
			"PATCH configmaps/main", "PATCH serviceaccounts/runner", "PATCH jobs/after", "DELETE serviceaccounts/runner"))
		w.equal("recorded", w.recorded(), of("app: ConfigMap main", "app: Job after"))
	})
}
