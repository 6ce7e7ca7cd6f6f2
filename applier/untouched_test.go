package applier_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// dryRuns lists the dry runs that the server received.
func (w *world) dryRuns() (tried []string) {
	for _, r := range w.proxy.Requests() {
		if r.Query.Has("dryRun") {
			tried = append(tried, describe(r))
		}
	}
	slices.Sort(tried)
	return slices.Compact(tried)
}

func TestAnUntouchedObjectIsNeitherFetchedNorTried(t *testing.T) {
	w := newWorld(t)
	const size = 200_000
	db := statefulSet("db", "replicas: 0")
	version := func(n string) {
		w.set(configMap("large", "data: {text: "+strings.Repeat("x", size)+"}"), db, configMap("version", "data: {v: v"+n+"}"))
	}
	version("1")
	w.apply(theSet)
	w.edit(db, "status: {collisionCount: 1}", "status")

	version("2")
	// The other tests' states would count too.
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.Path == "/api/v1/secrets" {
			return testcluster.Fault{Status: http.StatusForbidden}
		}
		return testcluster.Fault{}
	})
	w.atMost("bytes of a plan", w.cost(func() { w.plan(theSet) }), size/4)
	w.apply(theSet)
	w.equal("dry runs", w.dryRuns(), of("PATCH configmaps/version"))
	w.equal("writes", w.writes(), of("PATCH configmaps/version"))

	w.options.Refresh = true
	w.plan(theSet)
	w.equal("dry runs of a refresh", len(w.dryRuns()), 3)
}

func TestAChartsCRDIsReadOnceAndPutBackIfItWasEdited(t *testing.T) {
	w := newWorld(t)
	w.chart(crd("v1"), configMap("c", "data: {host: '{{ .Values.host }}'}"))
	w.apply(chartWithHost("one"))
	w.apply(chartWithHost("two"))
	reads := 0
	for _, r := range w.proxy.Requests() {
		if strings.Contains(r.Path, "/customresourcedefinitions") {
			reads++
		}
	}
	w.equal("requests for the CRD", reads, 1)

	w.edit(crd("v1"), "spec: {versions: [{name: v1, served: false, storage: true, schema: {openAPIV3Schema: {type: object}}}]}")
	w.apply(chartWithHost("three"))
	w.equal("served", w.live(crd("v1"), ".spec.versions[0].served"), "true")
}

func TestAnyWriteMakesAnObjectTouched(t *testing.T) {
	gadget := doc("NS.test/v1", "Widget", "w", "spec: {size: small}")
	labelled := "{apiVersion: NS.test/v1, kind: Widget, metadata: {name: w, labels: {team: a}, finalizers: [example.test/hold]}}"
	for name, c := range map[string]struct {
		document, patch, field, want string
		subresource                  []string
	}{
		"data":      {document: configMap("c", "data: {a: b}"), patch: "data: {a: edited}", field: ".data.a", want: "b"},
		"a spec":    {document: gadget, patch: "spec: {size: null}", field: ".spec.size", want: "small"},
		"a label":   {document: labelled, patch: "metadata: {labels: null}", field: ".metadata.labels.team", want: "a"},
		"finalizer": {document: labelled, patch: "metadata: {finalizers: null}", field: ".metadata.finalizers[0]", want: "example.test/hold"},
		"the scale": {document: deployment("", "replicas: 0"), patch: "spec: {replicas: 1}", subresource: of("scale"), field: ".spec.replicas", want: "0"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			version := func(n string) { w.set(crd("v1"), c.document, configMap("version", "data: {v: v"+n+"}")) }
			version("1")
			w.apply(theSet)
			w.edit(c.document, c.patch, c.subresource...)
			version("2")
			w.apply(theSet)
			w.equal(c.field, w.live(c.document, c.field), c.want)
		})
	}
}

func TestAnUntouchedCopyDoesNotHideTheLiveBodyFromAnother(t *testing.T) {
	w := newWorld(t)
	version := func(n string) {
		w.set(configMap("shared", "data: {plain: same, token: abc}"), configMap("version", "data: {v: v"+n+"}"))
	}
	withSecret := manifest("first", configMap("shared", "data: {plain: same, token: '${secret.TOKEN}'}"))
	version("1")
	w.apply(theSet)

	version("2")
	shared := w.plan(withSecret, theSet).Resources[0].Objects[0]
	w.equal("the fields that change", list.Map(shared.Fields, func(f applier.FieldChange) string { return f.Path }), of("data.token"))
}

func TestWhatNeedsNoCRDGoesBeforeItIsServed(t *testing.T) {
	w := newWorld(t)
	w.set(crd("v1"), configMap("c"), deployment(""), widget("v1", "w"))
	w.apply(theSet)
	var order []string
	for _, r := range w.proxy.Requests() {
		if r.Method == http.MethodGet && r.Path == "/apis" {
			order = append(order, "discovery")
		} else if r.IsWrite() && !isBookkeeping(describe(r)) {
			order = append(order, describe(r))
		}
	}
	w.equal("requests", slices.Compact(order)[:5],
		of("discovery", "PATCH customresourcedefinitions/widgets.NS.test", "PATCH configmaps/c", "discovery", "PATCH deployments/api"))
}
