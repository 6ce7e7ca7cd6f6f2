package applier_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/schema"
)

func TestAChartIsRenderedAgainstTheCluster(t *testing.T) {
	w := newWorld(t)
	w.create("someone", configMap("theirs", "data: {k: found}"))
	w.chart(configMap("c", `data: {minor: "{{ .Capabilities.KubeVersion.Minor }}", crd: "{{ .Capabilities.APIVersions.Has "NS.test/v1/Widget" }}", `+
		`upgrade: "{{ .Release.IsUpgrade }}", lookup: "{{ (lookup "v1" "ConfigMap" "NS" "theirs").data.k }}", none: "{{ len (lookup "v1" "Pod" "NS" "").items }}"}`))
	w.file("chart/templates/NOTES.txt", "welcome to {{ .Release.Name }}")
	version, err := w.cluster.Client.Discovery().ServerVersion()
	w.must(err)
	result := w.apply(manifest("crd", crd("v1")), "app: {kind: HelmChart, chart: ./chart, dependsOn: [crd]}")
	w.equal("data", w.live(configMap("c"), ".data"), `{"crd":"true","lookup":"found","minor":"`+version.Minor+`","none":"0","upgrade":"false"}`)
	w.equal("notes", result.Resources[1].Notes, "welcome to app")
	w.apply(manifest("crd", crd("v1")), "renamed: {kind: HelmChart, chart: ./chart, releaseName: app}")
	w.equal("IsUpgrade under another id", w.live(configMap("c"), ".data.upgrade"), true)
}

func TestAChartThatFailsWritesNothing(t *testing.T) {
	w := newWorld(t)
	w.chart(`{{ required "give a host" .Values.host }}`)
	w.fails(of(anchor, "app: {kind: HelmChart, chart: ./chart, dependsOn: [anchor]}"), "alchemy.yaml:6", "app", "give a host")
	w.equal("writes", w.allWrites(), []string{})
}

func TestAChartLooksUpWhatThisRunMakes(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap("c", `data: {uid: "{{ (required "no anchor" (lookup "v1" "ConfigMap" "NS" "anchor").metadata).uid }}"}`))
	w.apply(anchor, "app: {kind: HelmChart, chart: ./chart, dependsOn: [anchor]}")
	w.equal("uid", w.live(configMap("c"), ".data.uid"), w.uid(configMap("anchor")))
}

func TestAPendingChartIsGuardedAtItsTurn(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap("c", `data: {uid: "{{ .Values.uid }}"}`), "{{ if not .Values.uid }}"+pvc("data")+"{{ end }}")
	w.apply(theChart)
	stack := of(anchor, "app: {kind: HelmChart, chart: ./chart, values: {uid: '${anchor.uid}'}}")
	w.contains(summary(w.plan(stack...)), "update app pending: true")
	w.fails(stack, "PersistentVolumeClaim NS/data", "--allow-data-loss")
	w.equal("uid", w.live(configMap("c"), ".data.uid"), w.uid(configMap("anchor")))
	w.present(pvc("data"))
	w.fails(stack, "--allow-data-loss")
}

func hook(name, events, rest string) string {
	return name + ", annotations: {helm.sh/hook: '" + events + "', " + rest + "}"
}

func TestHooksRunByDefault(t *testing.T) {
	w := newWorld(t)
	w.chart(deployment(""), secret(hook("install-only", "pre-install", "")), configMap(hook("second", "pre-install,pre-upgrade,post-upgrade", "helm.sh/hook-weight: '2'")),
		configMap(hook("first", "pre-install,pre-upgrade", "helm.sh/hook-weight: '-1', helm.sh/hook-delete-policy: hook-succeeded")),
		configMap(hook("last", "post-install", "")), configMap(hook("tidy", "pre-delete", "")), job(hook("test", "test", ""), "i"))
	w.apply(theChart) // no pod runs here, so this also shows that the Deployment is not awaited
	w.equal("install", w.writes(), of("PATCH configmaps/first", "PATCH secrets/install-only", "PATCH configmaps/second", "DELETE configmaps/first",
		"PATCH deployments/api", "PATCH configmaps/last"))
	w.file("chart/templates/more.yaml", configMap("more"))
	w.apply(theChart)
	w.equal("upgrade", w.writes(), of("PATCH configmaps/first", "DELETE configmaps/second", "PATCH configmaps/second", "DELETE configmaps/first",
		"PATCH configmaps/more", "DELETE configmaps/second", "PATCH configmaps/second"))
	w.present(secret("install-only"))
	w.destroy()
	w.inOrder("PATCH configmaps/tidy", "DELETE deployments/api", "DELETE configmaps/tidy")
	w.equal("what is left", w.inventory(), []string{})
}

func TestAHookThatTwoChartsCleanUpIsNotForgotten(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap(hook("shared", "pre-install", "helm.sh/hook-delete-policy: hook-succeeded")))
	w.apply("one: {kind: HelmChart, chart: ./chart}", "two: {kind: HelmChart, chart: ./chart}")
	w.destroy()
	w.absent(configMap("shared"))
}

func TestAHookThatIsKeptForAResourceWhichFailedIsNotForgotten(t *testing.T) {
	w := newWorld(t)
	w.set(configMap("frozen", "immutable: true", "data: {v: one}"))
	w.apply(theSet)
	w.set(configMap("frozen", "immutable: true", "data: {v: two}"), configMap("shared"))
	w.chart(configMap(hook("shared", "pre-install", "helm.sh/hook-delete-policy: hook-succeeded")))
	w.fails(of(theSet, "app: {kind: HelmChart, chart: ./chart}"), "cannot be changed")
	w.present(configMap("shared"))
	w.destroy()
	w.absent(configMap("shared"))
}

func TestAHookThatIsLeftOutIsRecordedAsAHook(t *testing.T) {
	t.Parallel()
	holder := func(value string) string { return manifest("holder", configMap("shared", "data: {v: "+value+"}")) }
	for name, meanwhile := range map[string]func(*world){
		"it was an ordinary object": func(*world) {},
		"it was to be deleted": func(w *world) {
			w.failOn("PATCH configmaps/other", http.StatusUnprocessableEntity)
			w.fails(of(holder("one"), manifest("app", configMap("other"))), "not today")
			w.proxy.Intercept(nil)
			w.failOn("PATCH configmaps/main", http.StatusUnprocessableEntity)
			w.options.Force = true
			w.fails(of(holder("one"), theChart), "not today")
			w.options.Force = false
			w.proxy.Intercept(nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.chart(configMap("main"), configMap("shared", "data: {v: one}"))
			w.apply(holder("one"), theChart)
			w.chart(configMap("main"), configMap(hook("shared", "pre-install,pre-upgrade", "")))
			meanwhile(w)
			w.apply(holder("one"), theChart)
			w.apply(holder("one"), theChart)
			w.equal("writes of another apply", w.allWrites(), []string(nil))
			w.apply(holder("two"), theChart)
			w.equal("the holder's value", w.live(configMap("shared"), ".data.v"), "two")
		})
	}
}

func TestAnIdleHookDoesNotClashWithTheObjectOfItsName(t *testing.T) {
	w := newWorld(t)
	holder := func(value string) string { return manifest("holder", configMap("shared", "data: {v: "+value+"}")) }
	w.chart(configMap("main"))
	w.apply(holder("one"), theChart)
	w.chart(configMap("main"), configMap(hook("shared", "pre-install", "")))
	w.apply(holder("one"), theChart)
	w.apply(holder("two"), theChart)
	w.equal("the holder's value", w.live(configMap("shared"), ".data.v"), "two")
	w.remove(configMap("shared"))
	w.drift(applier.DriftOptions{Repair: true}, holder("two"), theChart)
	w.equal("the value after a repair", w.live(configMap("shared"), ".data.v"), "two")
}

func TestAHookThatIsLeftOutHoldsNoOldClaimBack(t *testing.T) {
	w := newWorld(t)
	w.neighbour("other").apply(manifest("theirs", configMap("shared"), "retain: true"))
	w.apply(manifest("old", configMap("shared")))
	w.chart(configMap("main"), configMap(hook("shared", "pre-install", "")))
	w.apply(theChart)
	w.equal("resources in the state", len(w.state().Resources), 1)
	w.present(configMap("shared"))
}

func TestAHookThatAChartMakesTwiceIsCleanedUpOnce(t *testing.T) {
	w := newWorld(t)
	weighted := func(name, weight string) string {
		return configMap(hook(name, "pre-install", "helm.sh/hook-delete-policy: hook-succeeded, helm.sh/hook-weight: '"+weight+"'"))
	}
	w.chart(configMap("main"), weighted("twice", "1"), weighted("between", "2"), weighted("twice", "3"))
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if describe(r) == "DELETE configmaps/between" {
			w.create("someone", configMap("twice", "data: {by: someone}"))
		}
		return testcluster.Fault{}
	})
	w.apply("app: {kind: HelmChart, chart: ./chart}")
	w.equal("the object that took its name", w.live(configMap("twice"), ".data.by"), "someone")
}

// helmRecord stores a revision of the release app, as Helm does.
func (w *world) helmRecord(revision int, status string, values map[string]any, documents ...string) {
	release, err := json.Marshal(map[string]any{
		"name": "app", "version": revision, "info": map[string]any{"status": status}, "manifest": joinDocuments(documents), "config": values,
		"chart": map[string]any{"metadata": map[string]any{"name": "app", "version": "1.0.0"}},
	})
	w.must(err)
	var compressed bytes.Buffer
	zip := gzip.NewWriter(&compressed)
	_, err = zip.Write(release)
	w.must(errors.Join(err, zip.Close()))
	w.create("helm", secret("sh.helm.release.v1.app.v1, labels: {owner: helm, name: app, version: '1'}",
		"stringData: {release: '"+base64.StdEncoding.EncodeToString(compressed.Bytes())+"'}"))
}

func TestTakingOverAHelmReleaseWhoseLastUpgradeFailed(t *testing.T) {
	w := newWorld(t)
	w.create("helm", deployment(""))
	w.create("helm", configMap("dropped"))
	w.helmRecord(4, "failed", nil, deployment(""), configMap("dropped"))
	w.chart(deployment(""), job(hook("seed", "post-install", ""), "i"), configMap("'revision-{{ .Release.Revision }}'"))
	result := w.apply(theChart)
	changes := summary(result.Changes)
	w.contains(changes, "adopt Deployment api", "create ConfigMap revision-5", "ConfigMap dropped", "takes over the release from Helm")
	w.equal("the record to delete", result.Resources[0].HelmRecord.Release, "app")
	w.equal("an install hook runs", strings.Contains(changes, "seed"), false)
	w.equal("generation", w.live(deployment(""), ".metadata.generation"), 1)

	w.file("chart/templates/more.yaml", configMap("more"))
	result = w.apply(theChart)
	w.contains(summary(result.Changes), "Helm still has a record")
	w.equal("the record that is left", result.Resources[0].HelmRecord.Release, "app")
	w.file("chart/templates/more.yaml", configMap("another"))
	w.remove(secret("sh.helm.release.v1.app.v1"))
	w.equal("a warning with no record", strings.Contains(summary(w.plan(theChart)), "Helm still"), false)
}

func TestWhatOnlyTheSecondRenderMakesIsNotDeleted(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap("c"), configMap("x"))
	w.set(configMap("stays"), configMap("moves"))
	w.apply(theChart, theSet)
	uid := w.uid(configMap("x"))
	w.chart(configMap("c"), `{{ if lookup "v1" "ConfigMap" "NS" "anchor" }}`+configMap("x"), configMap("moves")+"{{ end }}")
	w.set(configMap("stays"))
	stack := of(anchor, theSet, "app: {kind: HelmChart, chart: ./chart, dependsOn: [anchor, set]}")
	w.apply(stack...)
	w.noDeletes()
	w.equal("changes afterwards", w.apply(stack...).Changes.Empty(), true)
	w.equal("UID", w.uid(configMap("x")), uid)
}

func TestCompareNamesTheHooksThatAPlanDoes(t *testing.T) {
	t.Parallel()
	w := worldOn(t, testcluster.Bare(t))
	hook := func(name, events, policy string) string {
		return name + ", annotations: {helm.sh/hook: '" + events + "', helm.sh/hook-delete-policy: '" + policy + "'}"
	}
	const both = "pre-install,pre-upgrade"
	staying := of(job(hook("migrate", both, ""), "c"), configMap(hook("cleaned", both, "hook-succeeded")), configMap(hook("in-place", both, "hook-failed")))
	versions := [][]string{
		append(of(configMap("c"), configMap(hook("once", "pre-install", "")), configMap(hook("dropped", both, "")), job(hook("dropped", both, ""), "c"),
			configMap(hook("dropped-and-cleaned", both, "hook-succeeded"))), staying...),
		append(of(configMap("c"), configMap(hook("once", "pre-install", ""), "data: {v: new}"), configMap(hook("new", "post-upgrade", ""))), staying...),
	}
	named := func(changes *applier.Changes) (lines []string) {
		for _, r := range changes.Resources {
			for _, o := range r.Objects {
				if o.Action != applier.None {
					lines = append(lines, fmt.Sprint(o.Action, " ", o.Kind, " ", o.Name))
				}
			}
		}
		return slices.Sorted(slices.Values(lines))
	}
	var before *schema.Plan
	for n, documents := range versions {
		w.chart(documents...)
		after := w.stack(theChart)
		compared, err := applier.Compare(t.Context(), before, after)
		w.must(err)
		w.equal(fmt.Sprint("the changes to version ", n), named(compared), named(w.plan(theChart)))
		if before = after; n == 0 {
			applied := w.meanwhile(t.Context(), theChart)
			for _, name := range of("dropped", "migrate") {
				w.eventually("the hook "+name, func() bool { return w.exists(job(name, "c")) })
				w.edit(job(name, "c"), completed, "status")
			}
			w.must(applied())
		} else {
			w.equal("the changes", named(compared), of("create ConfigMap cleaned", "create ConfigMap new", "delete Job dropped", "recreate Job migrate"))
		}
	}
}
