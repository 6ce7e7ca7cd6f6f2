package applier_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

var resourcePath = regexp.MustCompile(`^/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/[^/]+)?/([^/]+)(/[^/]+)?$`)

// kindOfRead is the same for the reads that serve one purpose, in any world. It is empty for a write.
func kindOfRead(r testcluster.Request) string {
	path := resourcePath.FindStringSubmatch(r.Path)
	switch {
	case r.IsWrite():
		return ""
	case path == nil:
		return "discovery " + r.Path
	case r.Method != http.MethodGet:
		return "dry run " + path[1]
	case path[2] == "":
		return "list " + path[1] + " " + r.Query.Get("labelSelector")
	case strings.HasPrefix(path[2], "/alchemy."):
		return "get the state's " + path[1]
	}
	return "get " + path[1]
}

// upgradeScenario is a deployed stack, and an upgrade of it whose result depends on many reads.
type upgradeScenario struct {
	*world
	next     []string
	password string
}

func newUpgradeScenario(t *testing.T) upgradeScenario {
	w := worldOn(t, testcluster.Bare(t))
	w.create("someone", configMap("source", "data: {v: found}"))
	w.create("someone", autoscaler("v2"))
	w.create("someone", configMap("adopted", "data: {theirs: kept}"))
	w.chart(secret("generated", "stringData: {pw: '{{ randAlpha 12 }}', v: '{{ .Values.v }}'}"),
		configMap("looked-up", `data: {v: "{{ dig "data" "v" "missed" (lookup "v1" "ConfigMap" .Release.Namespace "source") }}-{{ .Values.v }}"}`),
		configMap(hook("upgraded", "pre-upgrade", "")), configMap(hook("installed", "pre-install", "helm.sh/hook-delete-policy: hook-succeeded")))
	w.file("old/Chart.yaml", "{apiVersion: v2, name: old, version: 1.0.0}")
	w.file("old/templates/all.yaml", joinDocuments(of(configMap("uninstalled"), configMap(hook("farewell", "pre-delete", "helm.sh/resource-policy: keep")))))
	w.apply("app: {kind: HelmChart, chart: ./chart, values: {v: one}}", "old: {kind: HelmChart, chart: ./old}",
		manifest("api", deployment("", "replicas: 3")), manifest("pruned", configMap("pruned")), manifest("kept", configMap("kept")))
	w.edit(configMap("kept"), "metadata: {annotations: {helm.sh/resource-policy: keep}}")
	next := of("app: {kind: HelmChart, chart: ./chart, values: {v: two}}", manifest("api", deployment("")), manifest("adopted", configMap("adopted", "data: {v: ours}")))
	return upgradeScenario{w, next, w.live(secret("generated"), ".data.pw")}
}

func (s upgradeScenario) outcome() (facts []string) {
	for _, name := range of("looked-up", "adopted", "upgraded", "installed", "uninstalled", "farewell", "pruned", "kept") {
		facts = append(facts, name+"="+s.live(configMap(name), ".data"))
	}
	return append(facts, "replicas="+s.live(deployment(""), ".spec.replicas"), "v="+s.live(secret("generated"), ".data.v"),
		fmt.Sprint("same password=", s.live(secret("generated"), ".data.pw") == s.password))
}

// A failed read is never taken for an empty answer.
func TestAFailedReadFailsTheRunOrChangesNothingInItsResult(t *testing.T) {
	t.Parallel()
	clean := newUpgradeScenario(t)
	clean.apply(clean.next...)
	want := clean.outcome()
	clean.equal("the outcome with no fault", strings.Join(want, " "),
		`looked-up={"v":"found-two"} adopted={"theirs":"kept","v":"ours"} upgraded= installed=gone uninstalled=gone farewell= pruned=gone kept= replicas=3 v=dHdv same password=true`)
	var kinds []string
	for _, r := range clean.proxy.Requests() {
		if kind := kindOfRead(r); kind != "" && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	t.Logf("%d kinds of read: %s", len(kinds), strings.Join(kinds, "; "))
	s := newUpgradeScenario(t)
	for _, kind := range kinds {
		for _, status := range []int{http.StatusForbidden, http.StatusTooManyRequests, http.StatusInternalServerError} {
			s.options.RetryTimeout = time.Millisecond
			s.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
				if kindOfRead(r) == kind {
					return testcluster.Fault{Status: status}
				}
				return testcluster.Fault{}
			})
			_, err := s.try(s.next...)
			if err == nil {
				s.equal(fmt.Sprint("the outcome when ", kind, " answers ", status), s.outcome(), want)
			}
			if len(s.allWrites()) > 0 {
				s = newUpgradeScenario(t)
			}
		}
	}
}
