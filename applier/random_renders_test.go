package applier_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/internal/state"
)

// These histories are about what charts ask the cluster and what they generate. The chart app copies the stack's ConfigMap source,
// names an object after it, tests for the stack's CRD, and generates passwords. The chart client copies from app, and from a ConfigMap outside the stack.
// A policy forbids the text "forbidden" in a copy but not in its source, so only a render on the cluster can break it.
// One of these runs for every twelve of -histories.
func TestRandomHistoriesOfRenders(t *testing.T) {
	t.Parallel()
	for n := range uint64(*histories+11) / 12 {
		seed := *firstSeed + n
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			h := newRenderHistory(t, seed)
			for n := 1; n <= *historyLength; n++ {
				h.edit(n)
				if h.run(); t.Failed() {
					t.Fatalf("step %d breaks the rules:\n%s\nevents of the last run:\n%s\n"+
						"again: go test ./applier -run TestRandomHistoriesOfRenders -histories 1 -first-seed %d -history-length %d",
						n, &h.replay, h.said(), seed, n)
				}
			}
		})
	}
}

const (
	forbiddenText = "forbidden"
	absentText    = "none"
)

type renderHistory struct {
	*world
	random *rand.Rand
	replay strings.Builder

	// source and outside are the texts that the charts copy, and host is a value of app.
	source, outside, host string
	// sourceLast has the source applied after app, which then needs a second render.
	sourceLast, hasCRD bool
	// passwords has the first value seen in each of app's Secrets since the last rotation.
	passwords map[string]string
	// sources has every text that the source has had.
	sources []string
}

func newRenderHistory(t *testing.T, seed uint64) *renderHistory {
	h := &renderHistory{
		world: worldOn(t, testcluster.Bare(t)), random: rand.New(rand.NewPCG(seed, 0)),
		source: "first", outside: absentText, host: "first", passwords: map[string]string{},
	}
	t.Cleanup(func() {
		_ = admin{cluster: h.cluster}.delete(objectID{"CustomResourceDefinition", "", h.expand("widgets.NS.test")})
	}) // if there is one
	h.options.AllowDataLoss = true // app stops rendering its Widget only once the CRD has gone
	h.top += "\npolicies: [./policy]"
	h.file("policy/p.cue", "package policy\n"+`rules: allowed: {match: kind: "ConfigMap", require: data?: copy?: !="`+forbiddenText+`"}`)
	lookup := func(kind, name, key, fallback string) string {
		return fmt.Sprintf(`{{ dig "data" %q (%s) (lookup "v1" %q .Release.Namespace %q) }}`, key, fallback, kind, name)
	}
	copyOf := func(name, source, key string) string {
		return configMap(name, "data: {copy: '"+lookup("ConfigMap", source, key, `"`+absentText+`"`)+"'}")
	}
	h.chart(
		`{{ $password := randAlphaNum 16 }}{{ $served := .Capabilities.APIVersions.Has "NS.test/v1" }}`,
		configMap(upgradeHook),
		copyOf("app", "source", "text"),
		`{{ with (lookup "v1" "ConfigMap" .Release.Namespace "source").data }}`+configMap("'for-{{ .text }}'")+"{{ end }}",
		configMap("api", "data: {served: '{{ $served }}'}"),
		"{{ if $served }}"+widget("v1", "w")+"{{ end }}",
		secret("plain", "stringData: {password: '{{ $password }}', url: 'pg://app:{{ $password }}@{{ .Values.host }}'}"),
		secret("reused", "data: {password: '"+lookup("Secret", "reused", "password", "randAlphaNum 16 | b64enc")+"'}"),
		`{{ if not (lookup "v1" "Secret" .Release.Namespace "once") }}`+secret("once", "stringData: {password: '{{ uuidv4 }}'}")+"{{ end }}",
	)
	h.file("client/Chart.yaml", "{apiVersion: v2, name: client, version: 1.0.0}")
	h.file("client/templates/all.yaml", joinDocuments(of(
		copyOf("client", "app", "copy"),
		copyOf("external", "outside", "text"),
		secret("client", "data: {password: '"+lookup("Secret", "plain", "password", "randAlphaNum 16 | b64enc")+"'}"),
	)))
	return h
}

func (h *renderHistory) oneIn(n int) bool { return h.random.IntN(n) == 0 }

// edit changes the stack's files, and the ConfigMap outside the stack.
func (h *renderHistory) edit(step int) {
	text := func(old string) string {
		if old == forbiddenText {
			return fmt.Sprint("text", step)
		}
		return of(absentText, forbiddenText, fmt.Sprint("text", step))[min(h.random.IntN(6), 2)]
	}
	if h.oneIn(2) {
		h.source = text(h.source)
	}
	h.sources = append(h.sources, h.source)
	if h.oneIn(4) || h.outside == forbiddenText && h.oneIn(2) {
		if h.outside != absentText {
			h.remove(configMap("outside"))
		}
		if h.outside = text(h.outside); h.outside != absentText {
			h.create("someone", configMap("outside", "data: {text: "+h.outside+"}"))
		}
	}
	if h.oneIn(4) {
		h.host = fmt.Sprint("host", step)
	}
	if h.oneIn(5) {
		h.file("chart/README.md", fmt.Sprint(step))
	}
	h.sourceLast, h.hasCRD = h.sourceLast != h.oneIn(5), h.hasCRD != h.oneIn(5)
	fmt.Fprintf(&h.replay, "%d. source %s (last: %t), outside %s, host %s, CRD %t\n", step, h.source, h.sourceLast, h.outside, h.host, h.hasCRD)
}

func (h *renderHistory) resources() []string {
	resources := of("app: {kind: HelmChart, chart: ./chart, hooks: wait, values: {host: "+h.host+"}}", "client: {kind: HelmChart, chart: ./client}")
	if h.source != absentText {
		var order []string
		if h.sourceLast {
			order = of("dependsOn: [app]")
		}
		resources = append(resources, manifest("source", configMap("source", "data: {text: "+h.source+"}"), order...))
	}
	if h.hasCRD {
		resources = append(resources, manifest("crd", crd("v1")))
	}
	return resources
}

// run makes one random run, and checks what it did.
func (h *renderHistory) run() {
	o, plan := &h.options, h.stack(h.resources()...)
	o.Only, o.Rotate, o.Refresh, o.Force = nil, nil, h.oneIn(4), h.oneIn(10)
	isRollback := false
	switch kind := h.random.IntN(10); {
	case kind < 2:
		o.Only = of(plan.Resources[h.random.IntN(len(plan.Resources))].ID)
	case kind < 4:
		isRollback = len(h.passwords) > 0
	case kind < 5:
		o.Rotate = of("app")
	}
	// An unlimited run is one that is never killed.
	const unlimited = 1 << 20
	writes, taken := h.random.IntN(16), h.oneIn(2)
	if !h.oneIn(4) {
		writes = unlimited
	}
	mayViolate := slices.Contains(of(h.source, h.outside, h.live(configMap("source"), ".data.text"), h.live(configMap("app"), ".data.copy")), forbiddenText)

	var err error
	started := time.Now()
	killed := h.cut(writes, taken, func() error {
		if isRollback {
			_, err = h.applier().Rollback(h.Context(), plan.Stack, applier.RollbackOptions{})
		} else {
			_, err = h.applier().Apply(h.Context(), plan)
		}
		return nil
	})
	// On a starved machine a run may lose its lock, which must be as safe as a kill.
	if killed = killed || errors.Is(err, state.ErrLockLost) && time.Since(started) > 10*time.Second; killed {
		h.expireLease()
	}
	fmt.Fprintf(&h.replay, "   rollback %t, only %v, rotate %v, refresh %t, force %t, killed %t\n   wrote: %s\n   error: %v\n",
		isRollback, o.Only, o.Rotate, o.Refresh, o.Force, killed, strings.Join(h.writes(), ", "), err)

	switch {
	case err == nil || killed || errors.Is(err, applier.ErrNoRollbackTarget):
	case isRollback || !mayViolate || !strings.Contains(err.Error(), "breaks the rule allowed"):
		h.Errorf("the run failed: %v", err)
	}
	if !isRollback {
		h.checkPolicy()
	}
	completed := err == nil && !killed
	h.checkPasswords(completed, isRollback)
	if completed && !isRollback && o.Only == nil {
		h.checkCopies()
		o.Rotate, o.Force = nil, false
		_, err = h.applier().Apply(h.Context(), plan)
		h.equal("the error of a second apply", err, nil)
		h.equal("the writes of a second apply", h.allWrites(), of())
	}
}

func (h *renderHistory) checkPolicy() {
	for _, r := range h.proxy.Requests() {
		if r.IsWrite() && strings.Contains(string(r.Body), `"copy":"`+forbiddenText+`"`) {
			h.Errorf("%s breaks the policy", describe(r))
		}
	}
}

func (h *renderHistory) checkPasswords(completed, isRollback bool) {
	for _, name := range of("plain", "reused", "once") {
		before, now := h.passwords[name], h.live(secret(name), ".data.password")
		switch {
		case before == "":
		case isRollback && now == "gone":
			delete(h.passwords, name) // the revision is from before app was installed
		case h.options.Rotate == nil && now != before:
			h.Errorf("the password in %s has changed from %s to %s", name, before, now)
		case h.options.Rotate != nil && completed && now == before:
			h.Errorf("the password in %s was not rotated", name)
		}
		if now != "gone" {
			h.passwords[name] = now
		}
	}
}

func (h *renderHistory) checkCopies() {
	h.equal("app's copy of the source", h.live(configMap("app"), ".data.copy"), h.source)
	h.equal("client's copy of that", h.live(configMap("client"), ".data.copy"), h.source)
	for _, text := range h.sources {
		h.equal("app has an object for the source "+text, h.exists(configMap("for-"+text)), text == h.source && text != absentText)
	}
	password, copied, url := h.secretKey("plain", "password"), h.secretKey("client", "password"), h.secretKey("plain", "url")
	if copied != password || url != "pg://app:"+password+"@"+h.host {
		h.Errorf("the password is %s, but client's copy is %s and the URL is %s", password, copied, url)
	}
	served := h.exists(crd("v1")) // a rollback may have left it in the cluster
	h.equal("the test for the API", h.live(configMap("api"), ".data.served"), served)
	if served {
		h.present(widget("v1", "w"))
	}
	if h.options.Refresh {
		h.equal("client's copy of what is outside the stack", h.live(configMap("external"), ".data.copy"), h.outside)
	}
}
