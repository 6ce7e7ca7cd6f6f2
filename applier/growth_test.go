package applier_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// These tests hold a run's bytes to the size of its job.

// cost is the bytes that a run moves.
func (w *world) cost(run func()) int {
	run()
	return w.proxy.Bytes()
}

func (w *world) atMost(what string, got, limit int) {
	w.Helper()
	if got > limit {
		w.Errorf("%s: got %d, want at most %d", what, got, limit)
	}
}

func (w *world) foreignConfigMaps(from, to int) {
	for n := from; n < to; n++ {
		w.create("someone", configMap(fmt.Sprint("a-foreign-", n), "data: {text: "+strings.Repeat("x", 8000)+"}"))
	}
}

func TestForeignObjectsAreNotAllRead(t *testing.T) {
	w := newWorld(t)
	resources := configMaps(0, 6)
	w.apply(resources...)
	drift := func() {
		report, err := w.applier().Drift(w.Context(), w.stack(resources...), applier.DriftOptions{})
		w.must(err)
		w.equal("drifted objects", len(report.Objects), 0)
	}
	w.foreignConfigMaps(0, 30)
	besideFew := w.cost(drift)
	w.foreignConfigMaps(30, 120)
	w.atMost("bytes beside four times as many", w.cost(drift), besideFew+8000)

	w.remove(configMap("c4"))
	w.options.Refresh = true
	w.apply(resources...)
	w.equal("writes", w.writes(), of("PATCH configmaps/c4"))
}

// chainOfSets has each set follow the one before, and make a ConfigMap for each suffix.
func (w *world) chainOfSets(length int, suffixes ...string) (resources []string) {
	for n := range length {
		var documents []string
		for _, suffix := range suffixes {
			documents = append(documents, configMap(fmt.Sprintf("s%d-%s", n, suffix)))
		}
		w.file(fmt.Sprintf("s%d.yaml", n), joinDocuments(documents))
		resources = append(resources, fmt.Sprintf("s%d: {kind: ManifestSet, path: s%[1]d.yaml%s}", n, when(n > 0, fmt.Sprintf(", dependsOn: [s%d]", n-1))))
	}
	return resources
}

func TestAChainOfPrunesWritesAndReadsNoStateForEachLink(t *testing.T) {
	w := newWorld(t)
	const links = 30
	w.restricted() // or it would also read the states of the tests beside it
	other := w.neighbour("other")
	other.apply(configMaps(0, 2)...)
	w.apply(w.chainOfSets(links, "a", "b")...)

	// Another stack comes to want the last link's object once that has been marked as leaving.
	var adopted func() error
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.IsWrite() && describe(r) == "DELETE configmaps/s20-b" {
			adopted = other.meanwhile(t.Context(), append(configMaps(0, 2), manifest("late", configMap("s29-b")))...)
			other.eventually("the adoption waits", func() bool { return strings.Contains(other.said(), "to give up") })
		}
		return testcluster.Fault{}
	})
	w.apply(w.chainOfSets(links, "a")...)
	var writes, looks, wholeLists int
	for _, r := range w.proxy.Requests() {
		switch selector := r.Query.Get("labelSelector"); {
		case describe(r) == "PUT secrets/alchemy.shop.default":
			writes++
		case selector == "alchemy/state=head":
			looks++
		case strings.HasPrefix(selector, "alchemy/state") && r.Status == http.StatusOK:
			wholeLists++
		}
	}
	w.atMost("writes of the state", writes, 12)
	w.atMost("lists of whole states", wholeLists, 2)
	w.atMost("prunes, each with a look at the other stacks", links, looks)
	w.must(adopted())
	w.absent(configMap("s0-b"), configMap("s28-b"))
	w.present(configMap("s29-a"), configMap("s29-b"))
}

func TestALongChainProtectsASharedObjectUntilItsTurn(t *testing.T) {
	w := newWorld(t)
	w.apply(w.chainOfSets(15, "a", "b")...)
	other := w.neighbour("other")
	other.apply(manifest("shared", configMap("s14-b")))
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.IsWrite() && describe(r) == "DELETE configmaps/s12-b" {
			other.destroy()
			return testcluster.Fault{Status: http.StatusBadRequest, Message: "not today"}
		}
		return testcluster.Fault{}
	})
	w.fails(w.chainOfSets(15, "a"), "not today")
	w.present(configMap("s13-b"), configMap("s14-b"))
	w.equal("the phase of a prune whose turn never came", w.state().Resources["s13"].Objects[1].Phase, "")
}
