package applier_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/schema"
)

func (w *world) tryRollback(o applier.RollbackOptions) (*applier.Result, error) {
	// As from an empty folder: only the name and the state's place.
	stack := w.stack().Stack
	return w.applier().Rollback(w.Context(), schema.Stack{Name: stack.Name, Stage: stack.Stage, State: stack.State}, o)
}

func (w *world) rollback(to int) *applier.Result {
	w.Helper()
	result, err := w.tryRollback(applier.RollbackOptions{To: to})
	w.must(err)
	return result
}

// statuses spells the history as in "1 deployed".
func (w *world) statuses() (statuses []string) {
	w.Helper()
	revisions, err := w.applier().History(w.Context(), w.stack().Stack)
	w.must(err)
	for _, r := range revisions {
		statuses = append(statuses, fmt.Sprint(r.Number, " ", r.Status))
	}
	return statuses
}

func (w *world) blobs() []corev1.Secret {
	w.Helper()
	found, err := w.cluster.Client.CoreV1().Secrets(w.ns).List(w.Context(), metav1.ListOptions{LabelSelector: "alchemy/pack"})
	w.must(err)
	return found.Items
}

func (w *world) applyKeeping(revisions int, resources ...string) error {
	plan := w.stack(resources...)
	plan.History = &revisions
	_, err := w.applier().Apply(w.Context(), plan)
	return err
}

func (w *world) noDrift() {
	w.Helper()
	report, err := w.applier().Drift(w.Context(), &schema.Plan{Stack: w.stack().Stack}, applier.DriftOptions{})
	w.must(err)
	w.equal("drift", report.Objects, []applier.Drift{})
	w.equal("unchecked", len(report.Unchecked), 0)
}

func (w *world) setSecret(value string) {
	w.options.Secret = func(_ context.Context, name string) (string, error) { return map[string]string{"PW": value}[name], nil }
}

func valued(id string, value int) string {
	return manifest(id, configMap(id, fmt.Sprintf("data: {v: '%d'}", value)))
}

func TestRollbackRestoresAndPrunes(t *testing.T) {
	w := newWorld(t)
	w.apply(valued("a", 1), valued("gone", 1), valued("same", 1))
	w.apply(valued("a", 2), valued("later", 1), valued("same", 1))
	w.equal("its revision", w.rollback(0).Revision, 3)
	w.equal("writes", slices.Sorted(slices.Values(w.writes())), of("DELETE configmaps/later", "PATCH configmaps/a", "PATCH configmaps/gone"))
	w.equal("a", w.live(configMap("a"), ".data.v"), "1")
	w.equal("the old files are applied", w.plan(valued("a", 1), valued("gone", 1), valued("same", 1)).Empty(), true)
	_, err := w.tryRollback(applier.RollbackOptions{From: 2})
	w.refused(err, "another run has made revision 3")
	w.destroy()
	w.equal("packs after a destroy", len(w.blobs()), 0)
}

func TestARevisionAfterOnlyIsWhatTheStackIs(t *testing.T) {
	w := newWorld(t)
	w.apply(valued("a", 1), valued("b", 1), valued("departed", 1))
	w.options.Only = of("a")
	w.apply(valued("a", 2), valued("b", 2), valued("new", 2))
	w.options.Only = nil
	w.apply(valued("a", 3), valued("b", 3), valued("new", 3))
	w.rollback(2)
	w.equal("values", of(w.live(configMap("a"), ".data.v"), w.live(configMap("b"), ".data.v"), w.live(configMap("departed"), ".data.v")), of("2", "1", "1"))
	w.absent(configMap("new"))
}

func TestAnUnknownResourceIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	w.must(w.applyKeeping(0, valued("a", 1), valued("b", 1)))
	w.equal("with history 0", len(w.blobs())+len(w.statuses()), 0)
	w.options.Only = of("a")
	w.apply(valued("a", 2), valued("b", 2))
	w.options.Only = nil
	w.apply(valued("a", 3), valued("b", 3))
	w.contains(strings.Join(w.rollback(0).Changes.Warnings, "\n"), "so they are left alone: b")
	w.equal("writes", w.writes(), of("PATCH configmaps/a"))
	w.noDrift()
}

func TestOldRevisionsGo(t *testing.T) {
	w := newWorld(t)
	for n := range 4 {
		w.must(w.applyKeeping(2, valued("a", n)))
	}
	w.equal("kept", w.statuses(), of("3 deployed", "4 deployed"))
	w.equal("packs", len(w.blobs()), 2)
	w.failOn("PATCH configmaps/a", http.StatusBadRequest)
	for n := range 3 {
		w.refused(w.applyKeeping(2, valued("a", 10+n)), "ConfigMap")
	}
	w.equal("the last good one stays", w.statuses(), of("4 deployed", "7 failed"))
	w.proxy.Intercept(nil)
	w.must(w.applyKeeping(1, valued("a", 20)))
	w.equal("packs", len(w.blobs()), 1)
	w.must(w.applyKeeping(0, valued("a", 21)))
	w.equal("packs", len(w.blobs()), 0)
}

func TestAChartIsStoredOnce(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap("c", "data: {v: '{{ .Values.v }}'}"))
	const size = 3 << 20
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	w.file("chart/files/noise", base64.StdEncoding.EncodeToString(noise))
	for n := range 10 {
		w.apply(fmt.Sprintf("app: {kind: HelmChart, chart: ./chart, values: {v: %d}}", n))
	}
	stored := 0
	for _, blob := range w.blobs() {
		stored += len(blob.Data["pack"])
	}
	if stored < size || stored > size*3/2 {
		t.Errorf("ten revisions of %d random bytes take %d", size, stored)
	}
	w.rollback(1)
	w.equal("the first value", w.live(configMap("c"), ".data.v"), "0")
}

func TestADamagedRevisionStopsOnlyItsRollback(t *testing.T) {
	for words, damage := range map[string]func(w *world, name string){
		"it is missing": func(w *world, name string) { w.remove(secret(name)) },
		"it is damaged": func(w *world, name string) { w.edit(secret(name), "data: {pack: AAAA}") },
	} {
		t.Run(words, func(t *testing.T) {
			w := newWorld(t)
			w.apply(valued("a", 1), valued("same", 1))
			name := w.blobs()[0].Name
			damage(w, name)
			w.apply(valued("a", 2), valued("same", 1))
			_, err := w.tryRollback(applier.RollbackOptions{})
			w.refused(err, "revision 1 cannot be read", name, words)
			w.equal("it is still listed", w.statuses(), of("1 deployed", "2 deployed"))

			// What the damaged blob had was stored again.
			w.apply(valued("a", 3))
			w.rollback(0)
			w.present(configMap("same"))
			w.destroy()
			w.equal("packs", len(w.blobs()), 0)
		})
	}
}

func TestAnApplyGoesOnWithoutTheRightsForHistory(t *testing.T) {
	w := newWorld(t)
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if strings.Contains(r.Query.Get("labelSelector"), "alchemy/pack") || strings.HasSuffix(r.Path, "/selfsubjectreviews") {
			return testcluster.Fault{Status: http.StatusForbidden}
		}
		return testcluster.Fault{}
	})
	w.apply(valued("a", 1))
	w.contains(w.said(), "revision 1 was not stored", "will not say who ran it")
	w.apply(valued("a", 2))
	_, err := w.tryRollback(applier.RollbackOptions{})
	w.refused(err, "its run could not store it")
	w.destroy()
}

func TestRollbackRunsNoJobAgain(t *testing.T) {
	w := newWorld(t)
	stack := func(name string, value int) string {
		w.set(job(name, "migrate"), configMap("c", fmt.Sprintf("data: {v: '%d'}", value)))
		return "set: {kind: ManifestSet, path: set.yaml}"
	}
	w.apply(stack("first", 1))
	w.apply(stack("second", 2))
	w.options.Wait = true
	w.contains(summary(w.rollback(0).Changes), "runs no Job again")
	w.noDrift()
	w.options.Wait, w.options.Refresh = false, true
	w.apply(stack("first", 3))
	w.absent(job("first", ""), job("second", ""))

	_, err := w.tryRollback(applier.RollbackOptions{To: 1, RerunJobs: true})
	w.must(err)
	w.present(job("first", ""))
}

func TestRollbackLosesNoData(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("crd", crd("v1")), valued("kept", 1))
	w.apply(manifest("crd", crd("v1", "v2")), manifest("kept", configMap("kept"), "retain: true"), manifest("disk", pvc("disk")))
	w.rollback(1)
	w.equal("writes", w.writes(), of("PATCH configmaps/kept"))
	w.noDrift()
	w.options.AllowDataLoss = true
	w.destroy()
	w.present(configMap("kept"), pvc("disk"))
}

func TestRollbackKeepsTheSizeOfClaimTemplates(t *testing.T) {
	w := newWorld(t)
	database := func(image, size string) string {
		return manifest("db", doc("apps/v1", "StatefulSet", "db", "spec: {replicas: 0, selector: {matchLabels: {app: db}}, "+
			"template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "+image+"}]}}, "+
			"volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: "+size+"}}}}]}"))
	}
	w.apply(database("one", "1Gi"))
	w.options.Recreate = true
	w.apply(database("two", "5Gi"))
	w.options.Recreate = false
	w.contains(summary(w.rollback(0).Changes), "keeps its live size of 5Gi")
	w.equal("the image", w.live(doc("apps/v1", "StatefulSet", "db"), ".spec.template.spec.containers[0].image"), "one")
	w.noDrift()
}

func TestRollbackWithoutASecret(t *testing.T) {
	w := newWorld(t)
	w.chart(secret("s", `stringData: {url: "db://{{ .Values.pw }}", mode: "{{ .Values.mode }}"}`),
		configMap("c", `data: {host: "{{ (urlParse .Values.pw).host }}", mode: "{{ .Values.mode }}"}`))
	stack := func(mode, args string) []string {
		return of("app: {kind: HelmChart, chart: ./chart, values: {pw: '${secret.PW}', mode: "+mode+"}}",
			manifest("web", deployment("args: ["+args+"]")))
	}
	w.setSecret("x://first.example.test")
	w.apply(stack("old", "'--pw=${secret.PW}'")...)
	w.setSecret("x://second.example.test")
	w.apply(stack("new", "--debug, '--pw=${secret.PW}'")...)

	w.setSecret("")
	w.contains(summary(w.rollback(1).Changes), "without ${secret.PW}", "keeps the live value of data.url")
	w.equal("the Secret", w.live(secret("s"), ".data.url"), base64.StdEncoding.EncodeToString([]byte("db://x://second.example.test")))
	w.equal("what is derived", of(w.live(configMap("c"), ".data.host"), w.live(configMap("c"), ".data.mode")), of("second.example.test", "old"))
	w.equal("the list", w.live(deployment(""), ".spec.template.spec.containers[0].args"), `["--pw=x://second.example.test"]`)
	w.noDrift()

	w.remove(secret("s"))
	_, err := w.tryRollback(applier.RollbackOptions{To: 2})
	w.refused(err, "needs the value of ${secret.PW}", "data.url has no live value")
	w.equal("writes", len(w.allWrites()), 0)

	w.setSecret("x://third.example.test")
	w.rollback(2)
	w.equal("with the secret", w.live(configMap("c"), ".data.host"), "third.example.test")
	for _, blob := range w.blobs() {
		zip, err := gzip.NewReader(bytes.NewReader(blob.Data["pack"]))
		w.must(err)
		text, err := io.ReadAll(zip)
		w.must(err)
		w.equal("a secret in "+blob.Name, bytes.Contains(text, []byte("example.test")), false)
	}
}

func TestRollbackHooks(t *testing.T) {
	w := newWorld(t)
	hooked := func(name, event string) string {
		return configMap(name + ", annotations: {helm.sh/hook: " + event + "}")
	}
	w.chart(configMap("c", "data: {v: '{{ .Values.v }}'}"), hooked("up", "pre-upgrade"), hooked("back", "post-rollback"))
	for n := range 3 {
		w.apply(fmt.Sprintf("app: {kind: HelmChart, chart: ./chart, values: {v: %d}}", n))
	}
	w.rollback(2)
	w.equal("writes", w.writes(), of("PATCH configmaps/c", "PATCH configmaps/back"))
}

func TestRefreshWritesOnlyWhatDiffers(t *testing.T) {
	w := newWorld(t)
	stack := of(valued("edited", 1), valued("gone", 1), valued("same", 1), manifest("job", job("job", "job")),
		manifest("user", configMap("user", "data: {uid: '${gone.uid}'}")))
	w.apply(stack...)
	w.options.Refresh = true
	w.apply(stack...)
	w.equal("with no drift", len(w.allWrites()), 0)

	w.edit(configMap("edited"), "data: {v: other}")
	w.remove(configMap("gone"))
	w.remove(job("job", ""))
	w.apply(stack...)
	w.equal("writes", slices.Sorted(slices.Values(w.writes())), of("PATCH configmaps/edited", "PATCH configmaps/gone", "PATCH configmaps/user"))
	w.equal("the new UID", w.live(configMap("user"), ".data.uid"), w.uid(configMap("gone")))
}

// Each of the revision's requests is answered only together with one of the run's own, so a run that sent them in series would hang.
func TestARevisionAddsNoRoundTripInSeries(t *testing.T) {
	w := newWorld(t)
	w.apply(valued("a", 1))
	var locking, writing sync.WaitGroup
	locking.Add(3)
	writing.Add(2)
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		switch {
		case r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/leases"), strings.HasSuffix(r.Path, "/selfsubjectreviews"), strings.Contains(r.Query.Get("labelSelector"), "alchemy/pack"):
			locking.Done()
			locking.Wait()
		case r.IsWrite() && (describe(r) == "PATCH configmaps/a" || bytes.Contains(r.Body, []byte("alchemy/revision"))):
			writing.Done()
			writing.Wait()
		}
		return testcluster.Fault{}
	})
	w.apply(valued("a", 2))
	w.proxy.Intercept(nil)
	w.rollback(0)
	w.equal("a", w.live(configMap("a"), ".data.v"), "1")
}

func TestRollbackKeepsTheRetainOfAResourceThatItRemoves(t *testing.T) {
	for name, later := range map[string]string{"the other maker is unchanged": "1", "the other maker goes back": "2"} {
		for _, retainer := range of("a", "z") {
			t.Run(name+" beside "+retainer, func(t *testing.T) {
				w := newWorld(t)
				shared := func(value string) string { return configMap("shared", "data: {v: v"+value+"}") }
				w.apply(manifest("m", shared("1")))
				w.apply(manifest("m", shared(later)), manifest(retainer, shared(later), "retain: true"))
				w.rollback(0)
				w.destroy()
				w.equal("the retained object", w.live(shared("1"), ".data.v"), "v1")
			})
		}
	}
}

func TestRollbackKeepsProtectOnAnObjectThatItMoves(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("old", configMap("data")))
	w.apply(manifest("renamed", configMap("data"), "protect: true"))
	w.rollback(0)
	w.refused(w.tryDestroy(), "old is protected")
	w.apply(manifest("old", configMap("data")))
	w.destroy()
}

func TestARepairAfterARollbackKeepsRetain(t *testing.T) {
	w := newWorld(t)
	data := configMap("data", "data: {a: b}")
	w.apply(manifest("a", data))
	w.apply(manifest("a", data, "retain: true"))
	w.rollback(0)
	w.edit(data, "data: {a: edited}")
	_, err := w.applier().Drift(w.Context(), w.stack(manifest("a", data)), applier.DriftOptions{Repair: true, Revert: true})
	w.must(err)
	w.destroy()
	w.equal("the retained object", w.live(data, ".data.a"), "b")
}

func TestAnApplyEndsTheRetainThatARollbackKept(t *testing.T) {
	data := configMap("data")
	for name, retaining := range map[string][]string{
		"its own":            of(manifest("a", data, "retain: true")),
		"another resource's": of(manifest("a", data), manifest("b", data, "retain: true")),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.apply(manifest("a", data))
			w.apply(retaining...)
			w.rollback(0)
			w.apply(manifest("a", data))
			w.settled(manifest("a", data))
			w.destroy()
			w.absent(data)
		})
	}
}

func TestAnApplyEndsTheRetainOfAnUnfinishedRemoval(t *testing.T) {
	w := newWorld(t)
	data := configMap("data")
	w.apply(manifest("a", data))
	w.failOn("PATCH configmaps/other", http.StatusBadRequest)
	w.fails(of(manifest("a", data, "retain: true", "enabled: false"), manifest("other", configMap("other"))), "other")
	w.apply(manifest("a", data))
	w.destroy()
	w.absent(data)
}

func TestRollbackKeepsProtect(t *testing.T) {
	w := newWorld(t)
	w.apply(valued("a", 1))
	w.apply(manifest("a", configMap("a"), "protect: true"))
	w.rollback(0)
	w.noDrift()
	w.refused(w.tryDestroy(), "a is protected")
	w.apply(valued("a", 1))
	w.destroy()
}
