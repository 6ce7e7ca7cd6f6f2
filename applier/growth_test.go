package applier_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/applier"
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

func chainOfSecrets(length int) []string {
	resources := of("s0: {kind: Secret, data: {a: b}}")
	for n := 1; n < length; n++ {
		resources = append(resources, fmt.Sprintf(`s%d: {kind: Secret, data: {last: "${s%d.uid}"}}`, n, n-1))
	}
	return resources
}
