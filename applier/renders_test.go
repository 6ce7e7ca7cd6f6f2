package applier_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/applier"
)

const (
	upgradeHook = `hook, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}`
	awaitedApp  = "app: {kind: HelmChart, chart: ./chart, hooks: wait}"
)

// readsSource is a template that copies the ConfigMap source.
var readsSource = configMap("copy", `data: {v: "{{ dig "data" "v" "none" (lookup "v1" "ConfigMap" .Release.Namespace "source") }}"}`)

func source(value string, fields ...string) string {
	return manifest("source", configMap("source", "data: {v: '"+value+"'}"), fields...)
}

func (w *world) settled(resources ...string) {
	w.Helper()
	w.equal("changes", w.apply(resources...).Changes.Empty(), true)
	w.equal("requests of an apply with no change", len(w.proxy.Requests()), 2)
}

func TestAChartFollowsWhatItLooksUp(t *testing.T) {
	for name, order := range map[string][]string{"with no edge": nil, "when the change comes after it": {"dependsOn: [app]"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.chart(readsSource)
			for _, value := range of("one", "two") {
				w.apply(theChart, source(value, order...))
				w.equal("copy", w.live(configMap("copy"), ".data.v"), value)
				w.settled(theChart, source(value, order...))
			}
			w.apply(theChart)
			w.equal("copy of what was deleted", w.live(configMap("copy"), ".data.v"), "none")
			w.settled(theChart)
		})
	}
}

// namedAfterSource is a template whose ConfigMap takes its name from the ConfigMap source.
var namedAfterSource = configMap(`'for-{{ dig "data" "v" "none" (lookup "v1" "ConfigMap" .Release.Namespace "source") }}'`)

func TestAnObjectThatALaterRenderDropsIsDeleted(t *testing.T) {
	w := newWorld(t)
	w.chart(namedAfterSource, `{{ if not (.Capabilities.APIVersions.Has "NS.test/v1") }}`+configMap("fallback")+"{{ end }}")
	w.apply(theChart, source("one"))
	w.apply(theChart, source("two"))
	w.absent(configMap("for-one"))
	w.present(configMap("for-two"), configMap("fallback"))

	stack := of(theChart, source("three"), manifest("crd", crd("v1")))
	w.apply(stack...)
	w.absent(configMap("for-two"), configMap("fallback"))
	w.settled(stack...)
}

func TestALaterRenderIsRefusedLikeTheFirst(t *testing.T) {
	for name, order := range map[string][]string{"when the chart is applied": nil, "in the second pass": {"dependsOn: [app]"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.top += "\nhistory: 1"
			w.chart(namedAfterSource)
			w.apply(theChart, source("one", order...))
			w.options.Refuse = func(changes *applier.Changes) []string {
				if strings.Contains(asJSON(changes), `"action":"delete"`) {
					return of("no deletes")
				}
				return nil
			}
			stack := of(theChart, source("two", order...))
			for _, outcome := range w.fails(stack, "no deletes").Resources {
				w.equal("the failure of "+outcome.ID, outcome.Status == applier.Failed, outcome.ID == "app")
			}
			w.equal("writes", w.writes(), of("PATCH configmaps/source"))
			w.equal("history", w.statuses(), of("1 deployed", "2 failed"))

			w.options.Refuse = nil
			w.apply(theChart, source("three", order...))
			w.absent(configMap("for-one"))
			w.equal("history", w.statuses(), of("3 deployed"))
		})
	}
}

func TestASecondPassThatChangesNothingEndsTheRevision(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap("c", `data: {v: "{{ empty (lookup "v1" "ConfigMap" .Release.Namespace "source") }}"}`))
	w.apply(theChart, source("one", "dependsOn: [app]"))
	w.apply(theChart, source("two", "dependsOn: [app]"))
	w.equal("writes", w.writes(), of("PATCH configmaps/source"))
	w.equal("history", w.statuses(), of("1 deployed", "2 deployed"))
	w.settled(theChart, source("two", "dependsOn: [app]"))
}

func TestAChartFollowsALookupInALaterRun(t *testing.T) {
	w := newWorld(t)
	w.chart(readsSource)
	w.apply(theChart, source("one"))
	w.options.Only = of("source")
	w.apply(theChart, source("two"))
	w.equal("copy outside --only", w.live(configMap("copy"), ".data.v"), "one")
	w.options.Only = nil
	w.equal("causes", w.apply(theChart, source("two")).Changes.Resources[0].Causes, of("lookups"))
	w.equal("copy", w.live(configMap("copy"), ".data.v"), "two")
}

func TestALookupThatChangesNothingRunsNoHook(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap(upgradeHook), configMap("c", `data: {v: "{{ empty (lookup "v1" "ConfigMap" .Release.Namespace "source") }}"}`))
	w.apply(awaitedApp, source("one"))
	w.apply(awaitedApp, source("two"))
	w.equal("writes", w.writes(), of("PATCH configmaps/source"))
	w.settled(awaitedApp, source("two"))
}

func TestAChartFollowsAnAPIThatTheStackInstalls(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap("c"), `{{ if .Capabilities.APIVersions.Has "NS.test/v1" }}`+widget("v1", "w")+"{{ end }}")
	w.apply(theChart)
	w.apply(theChart, manifest("crd", crd("v1")))
	w.present(widget("v1", "w"))
	w.settled(theChart, manifest("crd", crd("v1")))
}

func TestOutsideChangesToALookupShowInDriftAndRefresh(t *testing.T) {
	w := newWorld(t)
	w.chart(readsSource, `{{ if lookup "v1" "ConfigMap" .Release.Namespace "source" }}`+configMap("extra")+"{{ end }}")
	w.apply(theChart)
	w.create("someone", configMap("source", "data: {v: theirs}"))
	w.settled(theChart)
	report, err := w.applier().Drift(w.Context(), w.stack(theChart), applier.DriftOptions{})
	w.must(err)
	w.equal("drift", len(report.Objects), 2)
	w.options.Refresh = true
	w.apply(theChart)
	w.equal("copy", w.live(configMap("copy"), ".data.v"), "theirs")
	w.present(configMap("extra"))
	w.equal("a second refresh", w.plan(theChart).Empty(), true)
}

func TestAnObjectThatAChartCreatesOnlyOnceIsKept(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap("c", "data: {v: '{{ .Values.host }}'}"), `{{ if not (lookup "v1" "Secret" .Release.Namespace "s") }}`+secret("s", "stringData: {a: '{{ randAlpha 9 }}'}")+"{{ end }}")
	w.apply(chartWithHost("one"))
	password := w.secretKey("s", "a")
	for _, w.options.Refresh = range []bool{false, true} {
		w.apply(chartWithHost("two"))
		w.equal("password", w.secretKey("s", "a"), password)
	}
	w.destroy()
	w.absent(secret("s"))
}

func TestTheSameObjectsAreNoChange(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap(upgradeHook), `{{ $pw := dig "data" "a" (randAlpha 9 | b64enc) (lookup "v1" "Secret" .Release.Namespace "s") }}`,
		secret("s", "data: {a: '{{ $pw }}'}"), configMap("c", `data: {at: "{{ now }}", roll: "{{ uuidv4 }}", revision: "{{ .Release.Revision }}"}`))
	w.apply(awaitedApp)
	for n, refresh := range []bool{false, true} {
		w.file("chart/README.md", fmt.Sprint(n))
		w.options.Refresh = refresh
		w.equal("no change", w.plan(awaitedApp).Empty(), true)
		w.equal("revision", w.apply(awaitedApp).Revision, 0)
		w.equal("writes", w.writes(), of())
	}
	w.options.Refresh = false
	w.settled(awaitedApp)
	report, err := w.applier().Drift(w.Context(), w.stack(awaitedApp), applier.DriftOptions{})
	w.must(err)
	w.equal("drift", fmt.Sprint(report.Objects, report.Unapplied, report.Unchecked), "[] [] []")

	retained := strings.Replace(awaitedApp, "}", ", retain: true}", 1)
	w.equal("causes", w.apply(retained).Changes.Resources[0].Causes, of("settings"))
	w.equal("writes for a setting", w.writes(), of())
}

func TestAHookSecretWithAPasswordIsNeverDeleted(t *testing.T) {
	w := newWorld(t)
	w.chart(secret(upgradeHook, "stringData: {a: '{{ randAlpha 9 }}', host: '{{ .Values.host }}'}"))
	app := func(host string) string {
		return strings.Replace(chartWithHost(host), "values:", "hooks: wait, values:", 1)
	}
	w.apply(app("one"))
	password := w.secretKey("hook", "a")
	w.apply(app("two"))
	w.noDeletes()
	w.equal("keys", of(w.secretKey("hook", "a"), w.secretKey("hook", "host")), of(password, "two"))
}

func TestAGeneratedNameDoesNotChangeTheDigest(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap("m"), configMap(`"{{ randAlpha 5 | lower }}"`), configMap(`"at-{{ now.UnixNano }}"`))
	w.options.Expect = w.plan(theChart).Digest
	w.apply(theChart)
}

func TestRepeatingAFinishedRotationChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.chart(secret("s", "stringData: {a: '{{ randAlpha 9 }}'}"))
	planStages := func() *applier.StagesPlan {
		w.proxy.Reset()
		return applier.PlanStages(w.Context(), []applier.Stage{{Plan: w.stack(theChart), Options: w.options}}, 1)
	}
	w.options.Expect = w.apply(theChart).Changes.Digest
	w.options.Rotate = of("app")
	_, err := w.try(theChart)
	w.refused(err, "not the expected")

	for _, asStages := range []bool{false, false, true, true} {
		digest, apply := func() string { return w.plan(theChart).Digest }, func() { w.apply(theChart) }
		if asStages {
			digest, apply = func() string { return planStages().Digest() }, func() {
				_, err := planStages().Apply(w.Context(), w.options.Expect, nil)
				w.must(err)
			}
		}
		before := w.secretKey("s", "a")
		w.options.Expect = ""
		w.options.Expect = digest()
		apply()
		w.equal("rotated", w.secretKey("s", "a") != before, true)
		apply()
		w.equal("the writes of a repeat", w.allWrites(), of())
	}
}

func TestALookedUpOrAdoptedSecretFieldIsMasked(t *testing.T) {
	w := newWorld(t)
	w.secrets["PW"] = "first-password"
	w.apply(source("pg://u:${secret.PW}@db"))
	other := w.neighbour("other")
	other.chart(readsSource)
	for _, resource := range of(theChart, source("plain")) {
		shown := asJSON(other.plan(resource))
		if other.contains(shown, "(secret)"); strings.Contains(shown, "first-password") {
			t.Error(shown)
		}
	}
}

func TestPoliciesCheckWhatIsSent(t *testing.T) {
	w := newWorld(t)
	w.top += "\npolicies: [./policy]"
	w.file("policy/p.cue", "package policy\n"+`rules: good: {match: kind: "ConfigMap", require: data?: v?: !~"^bad"}`)
	w.secrets["PW"] = "bad-password"
	w.chart(configMap("c", "data: {host: '{{ .Values.host }}'}"), "{{ if .Release.IsUpgrade }}"+configMap(upgradeHook, "data: {v: bad}")+"{{ end }}")
	w.apply(chartWithHost("one"))
	w.fails(of(chartWithHost("two")), "ConfigMap hook breaks the rule good")
	w.equal("writes", w.writes(), of())

	_, err := w.try(chartWithHost("one"), source("${secret.PW}"))
	if w.refused(err, "ConfigMap source breaks the rule good"); strings.Contains(err.Error(), "bad-password") {
		t.Error(err)
	}
	w.fails(of(chartWithHost("one"), anchor, source("bad-${anchor.uid}")), "ConfigMap source breaks the rule good")
	w.absent(configMap("source"))

	plan := w.stack(chartWithHost("one"))
	plan.CheckPolicies = nil
	_, err = w.applier().Apply(w.Context(), plan)
	w.refused(err, "no CheckPolicies")
}

func TestPoliciesSeeASecretAsWritten(t *testing.T) {
	w := newWorld(t)
	w.top = "policies: [./policy]"
	w.file("policy/p.cue", "package policy\n"+`rules: good: {match: kind: "Secret", require: {stringData: a: !~"^bad", data: b: "Yg=="}}`)
	resource := manifest("s", secret("s", "stringData: {a: '${secret.PW}'}", "data: {b: Yg==}"))
	w.secrets["PW"] = "good-password"
	w.apply(resource)
	w.secrets["PW"] = "bad-password"
	_, err := w.try(resource)
	if w.refused(err, "Secret s breaks the rule good", "stringData.a"); strings.Contains(err.Error(), "bad-password") {
		t.Error(err)
	}
}

func TestTheTextAroundAPasswordDrifts(t *testing.T) {
	w := newWorld(t)
	w.chart(`{{ $pw := randAlphaNum 16 }}{{ $host := dig "data" "v" "none" (lookup "v1" "ConfigMap" .Release.Namespace "source") }}`,
		secret("s", "stringData: {a: '{{ $pw }}'}"), configMap("c", "data: {url: '{{ $pw }}@{{ $host }}'}"))
	w.apply(theChart)
	password := w.secretKey("s", "a")
	repairs := func(host string) {
		report, err := w.applier().Drift(w.Context(), w.stack(theChart), applier.DriftOptions{})
		w.must(err)
		if w.equal("drift", len(report.Objects), 1); strings.Contains(asJSON(report), password) {
			t.Error(asJSON(report))
		}
		w.options.Refresh = true
		w.apply(theChart)
		w.equal("URL", w.live(configMap("c"), ".data.url"), password+"@"+host)
		w.equal("a second refresh", w.plan(theChart).Empty(), true)
	}
	w.edit(configMap("c"), "data: {url: '"+password+"@edited'}")
	repairs("none")
	w.create("someone", configMap("source", "data: {v: theirs}"))
	repairs("theirs")
}

func TestWhatIsDerivedFromAPasswordFollowsIt(t *testing.T) {
	w := newWorld(t)
	w.chart(`{{ $pw := randAlphaNum 16 }}`, secret("s", "stringData: {a: '{{ $pw }}', b: '{{ .Values.secret }}'}"),
		configMap("c", "data: {url: '{{ $pw }}@{{ .Values.host }}', sum: '{{ sha256sum $pw }}'}"))
	at := func(host string) string {
		return "app: {kind: HelmChart, chart: ./chart, values: {secret: '${secret.PW}', host: " + host + "}}"
	}
	holds := func(host string) {
		password := w.secretKey("s", "a")
		w.equal("URL", w.live(configMap("c"), ".data.url"), password+"@"+host)
		w.equal("digest", w.live(configMap("c"), ".data.sum"), fmt.Sprintf("%x", sha256.Sum256([]byte(password))))
	}
	w.setSecret("some-secret")
	w.apply(at("old"))
	w.apply(at("new"))
	w.setSecret("")
	w.rollback(1)
	holds("old")

	w.setSecret("some-secret")
	w.apply(at("old"))
	w.remove(secret("s"))
	w.options.Refresh = true
	w.apply(at("old"))
	holds("old")
	w.equal("a second refresh", w.plan(at("old")).Empty(), true)
}
