package applier_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// admit puts a webhook before the writes of the world's ConfigMaps that have the label hooked, and waits until it is called.
func (w *world) admit(decide func(*admissionv1.AdmissionRequest, *admissionv1.AdmissionResponse)) {
	var called atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(in.Body).Decode(&review); err != nil {
			w.Error(err)
			return
		}
		called.Store(true)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		decide(review.Request, review.Response)
		_ = json.NewEncoder(out).Encode(review) // the server reports a broken answer
	}))
	w.Cleanup(server.Close)
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	ca = strings.ReplaceAll(ca, "NS", `N\x53`) // or it would become the namespace
	w.create("someone", doc("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "NS", fmt.Sprintf(
		"webhooks: [{name: check.example.test, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: '%s', caBundle: \"%s\"}, "+
			"objectSelector: {matchLabels: {hooked: NS}}, rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]}]", server.URL, ca)))
	api, probe := w.api(labelled("probe", "x"))
	w.eventually("the webhook is called", func() bool {
		_, _ = api.Create(w.Context(), probe, metav1.CreateOptions{DryRun: of(metav1.DryRunAll)})
		return called.Load()
	})
}

func labelled(name, value string) string {
	return configMap(name+", labels: {hooked: NS}", "data: {v: "+value+"}")
}

func TestAnUpdateThatOnlyPassesAsACreateIsARecreate(t *testing.T) {
	w := newWorld(t)
	w.admit(func(request *admissionv1.AdmissionRequest, response *admissionv1.AdmissionResponse) {
		if request.Operation == admissionv1.Update || strings.Contains(string(request.Object.Raw), "never") {
			response.Allowed, response.Result = false, &metav1.Status{Code: http.StatusBadRequest, Message: "frozen"}
		}
	})
	w.apply(manifest("c", labelled("c", "one")))
	w.fails(of(manifest("c", labelled("c", "two"))), "frozen", "--recreate")
	w.options.Recreate = true
	w.fails(of(manifest("c", labelled("c", "never"))), "frozen")
	w.noDeletes()
	w.apply(manifest("c", labelled("c", "two")))
	w.equal("writes", w.writes(), of("DELETE configmaps/c", "PATCH configmaps/c"))
}

func TestDriftIgnoresAWebhooksStampAndReportsWhatItCannotCheck(t *testing.T) {
	w := newWorld(t)
	var stamps atomic.Int64
	w.admit(func(_ *admissionv1.AdmissionRequest, response *admissionv1.AdmissionResponse) {
		response.PatchType = new(admissionv1.PatchTypeJSONPatch)
		response.Patch = fmt.Appendf(nil, `[{"op": "add", "path": "/metadata/annotations", "value": {"admitted": "%d"}}]`, stamps.Add(1))
	})
	w.set(labelled("stamped", "one"), configMap("edited", "data: {v: one}"), secret("unread"), doc("v1", "ServiceAccount", "untried"))
	w.apply(theSet)
	w.edit(labelled("stamped", ""), "metadata: {labels: {theirs: x}}")
	w.equal("drift", w.drift(applier.DriftOptions{}, theSet), "")

	w.edit(configMap("edited"), "data: {v: two}")
	w.edit(doc("v1", "ServiceAccount", "untried"), "metadata: {labels: {theirs: x}}")
	w.options.RetryTimeout = time.Millisecond
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if strings.HasSuffix(r.Path, "/unread") || strings.HasSuffix(r.Path, "/untried") && r.Method == http.MethodPatch {
			return testcluster.Fault{Status: http.StatusInternalServerError, Message: "not today"}
		}
		return testcluster.Fault{}
	})
	report, err := w.applier().Drift(t.Context(), w.stack(theSet), applier.DriftOptions{Revert: true})
	w.refused(err, "Secret NS/unread could not be checked", "ServiceAccount NS/untried could not be checked", "not today")
	w.equal("failures and findings", []int{len(report.Failures), len(report.Objects)}, []int{2, 1})
	w.equal("writes", w.writes(), of("PATCH configmaps/edited"))
}

func TestDroppingReplicasKeepsTheCountIfAutoscalersCannotBeListed(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("api", deployment("", "replicas: 3")))
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if strings.HasSuffix(r.Path, "/horizontalpodautoscalers") {
			return testcluster.Fault{Status: http.StatusForbidden}
		}
		return testcluster.Fault{}
	})
	w.contains(summary(w.apply(manifest("api", deployment(""))).Changes), "keeps its running count")
	w.equal("replicas", w.live(deployment(""), ".spec.replicas"), "3")
}

func TestARollbackLeavesWhatTheCurrentCRDRefuses(t *testing.T) {
	withSpec := func(schema string) string {
		return strings.ReplaceAll(crd("v1"), "x-kubernetes-preserve-unknown-fields: true", "properties: {spec: {type: object, "+schema+"}}")
	}
	sized := func(spec string) string { return doc("NS.test/v1", "Widget", "w", "spec: {"+spec+"}") }
	for name, releases := range map[string][2][2]string{
		"a dropped version": {{crd("v1", "v2"), widget("v1", "w")}, {crd("v2"), widget("v2", "w")}},
		"a stricter schema": {{withSpec("properties: {a: {type: integer}}"), sized("a: 1")}, {withSpec("properties: {a: {type: integer, minimum: 2}}"), sized("a: 2")}},
		"a renamed field":   {{withSpec("properties: {a: {type: integer}}"), sized("a: 1")}, {withSpec("properties: {b: {type: integer}}"), sized("b: 1")}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for n, release := range releases {
				w.chart(release[0], release[1], configMap("c", fmt.Sprintf("data: {v: '%d'}", n)))
				w.apply(theChart)
			}
			w.eventually("the server uses the new CRD", func() bool {
				changes, err := w.applier().PlanRollback(t.Context(), w.stack().Stack, applier.RollbackOptions{})
				return err == nil && strings.Contains(summary(changes), w.expand("Widget NS/w is left as it is"))
			})
			w.rollback(0)
			w.equal("writes", w.writes(), of("PATCH configmaps/c"))
			w.apply(theChart)
			w.equal("recorded", w.recorded(), of("app: ConfigMap c", "app: CustomResourceDefinition widgets.NS.test", "app: Widget w"))
		})
	}
}

func TestChartsWithDifferentCopiesOfACRD(t *testing.T) {
	w := newWorld(t)
	ship := func(chart, version string) {
		w.file(chart+"/Chart.yaml", "{apiVersion: v2, name: "+chart[strings.LastIndex(chart, "/")+1:]+", version: 1.0.0}")
		w.file(chart+"/crds/w.yaml", strings.Replace(crd("v1"), "widgets.NS.test", "widgets.NS.test, labels: {copy: "+version+"}", 1))
	}
	expect := func(version string, stack ...string) string {
		w.Helper()
		said := summary(w.apply(stack...).Changes)
		w.equal("the live copy", w.live(crd("v1"), ".metadata.labels.copy"), version)
		w.equal("no further change", w.plan(stack...).Empty(), true)
		w.equal("drift", w.drift(applier.DriftOptions{}, stack...), "")
		return said
	}
	const a, b = "a: {kind: HelmChart, chart: ./a}", "b: {kind: HelmChart, chart: ./b}"
	ship("a", "parent")
	ship("a/charts/sub", "sub")
	ship("b", "other")
	w.file("b/templates/w.yaml", widget("v1", "w"))
	w.contains(expect("parent", a, b), "the copy in a/charts/sub/crds/w.yaml differs", "its copy in crds/ differs, and that of a is used")
	ship("b", "newer")
	expect("parent", b, a)
	ship("a", "upgraded")
	expect("upgraded", b, a)
	uid := w.uid(widget("v1", "w"))
	expect("upgraded", b)
	ship("b", "newest")
	expect("newest", b)
	w.equal("the instance", w.uid(widget("v1", "w")), uid)
	w.destroy()
	w.absent(crd("v1"))
}

func TestATakeoverNeedsHelmsRecord(t *testing.T) {
	w := newWorld(t)
	w.create("helm", configMap("c, annotations: {meta.helm.sh/release-name: app}"))
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if strings.Contains(r.Query.Get("labelSelector"), "owner=helm") {
			return testcluster.Fault{Status: http.StatusForbidden}
		}
		return testcluster.Fault{}
	})
	w.chart(configMap("c"))
	w.fails(of(theChart), "Helm's release", "`list` on Secrets in NS")
	w.equal("writes", w.allWrites(), []string{})
	w.chart(configMap("new"))
	w.apply(theChart)
}

func TestAKustomizationDoesNotApplyDeleteHooks(t *testing.T) {
	w := newWorld(t)
	w.file("k/charts/app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	w.file("k/charts/app/values.yaml", "{}")
	w.file("k/charts/app/templates/all.yaml", joinDocuments(of(configMap(hook("setup", "pre-install", "")), configMap(hook("wipe", "pre-delete", "")))))
	w.file("k/kustomization.yaml", "helmCharts: [{name: app, releaseName: app}]")
	w.apply("set: {kind: ManifestSet, path: k}")
	w.equal("writes", w.writes(), of("PATCH configmaps/setup"))
}

func TestAHookThatIsRefusedCleansUpThoseBeforeIt(t *testing.T) {
	w := newWorld(t)
	account := doc("v1", "ServiceAccount", hook("admin", "pre-install", "helm.sh/hook-delete-policy: hook-succeeded"))
	w.chart(account, job(hook("migrate", "pre-install", ""), "migrate"))
	w.failOn("PATCH jobs/migrate", http.StatusUnprocessableEntity)
	w.fails(of(theChart), "not today")
	w.inOrder("PATCH serviceaccounts/admin", "DELETE serviceaccounts/admin")
}

func TestAHookJobIsNeverSkippedForItsName(t *testing.T) {
	w := newWorld(t)
	theirs := manifest("theirs", job("migrate", "migrate"))
	w.apply(theirs)
	w.chart(configMap("c"), job(hook("migrate", "pre-install", ""), "migrate"))
	w.fails(of(theirs, theChart), "this hook cannot run", "--no-hooks")
	w.absent(configMap("c"))
}

func TestAFailedPostDeleteHookRunsAgainThoughAnInstallRanItToo(t *testing.T) {
	t.Parallel()
	w := worldOn(t, testcluster.Bare(t))
	w.chart(configMap("c"), job(hook("sync", "post-install,post-delete", ""), "sync"))
	applied := w.meanwhile(t.Context(), theChart)
	w.end("sync", completed)
	w.must(applied())
	w.options.WaitTimeout = time.Millisecond
	for range 2 {
		w.refused(w.tryDestroy(), "a delete hook failed")
	}
	w.options.NoHooks = true
	w.destroy()
	w.absent(configMap("c"), job("sync", "sync"))
}
