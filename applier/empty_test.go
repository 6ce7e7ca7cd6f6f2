package applier_test

import (
	"strings"
	"testing"

	"github.com/alchemy/alchemy/applier"
)

// widgetWith is a Widget with the spec, and a CRD that gives its fields types.
func widgetWith(spec string) []string {
	const typed = "properties: {spec: {type: object, properties: {size: {type: integer}, maybe: {type: string, nullable: true}, " +
		"tags: {type: object, additionalProperties: {type: string}}, set: {type: array, x-kubernetes-list-type: set, items: {type: string}}}}}"
	definition := strings.ReplaceAll(crd("v1"), "x-kubernetes-preserve-unknown-fields: true", typed)
	return of(manifest("crd", definition), manifest("w", doc("NS.test/v1", "Widget", "w", "spec: "+spec)))
}

func TestANullStaysOnlyWhereTheSchemaTakesIt(t *testing.T) {
	w := newWorld(t)
	w.apply(widgetWith("{size: null, maybe: null, tags: {a: null, b: c}}")...)
	w.equal("spec", w.live(widget("v1", "w"), ".spec"), `{"maybe":null,"tags":{"b":"c"}}`)
	w.noDrift()
	w.fails(widgetWith("{size: null, set: [null]}"), "spec.set")
}

func TestEmptyingACustomResourcesMapAndList(t *testing.T) {
	w := newWorld(t)
	w.apply(widgetWith("{size: 1, tags: {a: b}, set: [a]}")...)
	w.contains(summary(w.apply(widgetWith("{size: 2, tags: {}, set: []}")...).Changes), "first empties spec.set, spec.tags", `spec.tags.a: "b" -> `)
	w.equal("spec", w.live(widget("v1", "w"), ".spec"), `{"set":[],"size":2,"tags":{}}`)
	w.noDrift()

	w.apply(widgetWith("{size: 2, set: [b]}")...)
	w.equal("spec once the map is dropped", w.live(widget("v1", "w"), ".spec"), `{"set":["b"],"size":2}`)
}

func TestEmptyingLeavesTheEntriesOfOthers(t *testing.T) {
	w := newWorld(t)
	w.apply(widgetWith("{tags: {a: b}}")...)
	w.edit(widget("v1", "w"), "spec: {tags: {theirs: c}}")
	w.apply(widgetWith("{tags: {}}")...)
	w.equal("writes", w.writes(), of("PATCH widgets/w"))
	w.equal("tags", w.live(widget("v1", "w"), ".spec.tags"), `{"theirs":"c"}`)
}

func TestAnEmptyMapIsDriftOnlyIfSomeoneRemovedIt(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("api", deployment("securityContext: {runAsUser: 1}")))
	w.apply(manifest("api", deployment("securityContext: {}")))
	w.equal("writes", w.writes(), of("PATCH deployments/api"))
	w.noDrift()

	budget := doc("policy/v1", "PodDisruptionBudget", "all", "spec: {selector: {}}")
	w.apply(manifest("all", budget))
	w.edit(budget, "spec: {selector: null}")
	w.contains(w.drift(applier.DriftOptions{}, manifest("all", budget)), "spec.selector")
}

func TestAStructThatLosesItsLastFieldRollsThePodsOnce(t *testing.T) {
	w := newWorld(t)
	api := func(container, annotations string) string {
		return manifest("api", strings.Replace(deployment(container), "name: api", "name: api, annotations: {"+annotations+"}", 1))
	}
	const emptied, container = "securityContext: {}, resources: {limits: {}}", ".spec.template.spec.containers[0]"
	w.apply(api("securityContext: {runAsUser: 1, capabilities: {drop: [ALL]}}, resources: {limits: {cpu: 1}}", ""))
	w.apply(api(emptied, ""))
	w.equal("writes", w.writes(), of("PATCH deployments/api"))
	w.equal("the fields", w.live(deployment(""), container+".securityContext}{"+container+".resources"), "{}{}")
	template := w.live(deployment(""), ".spec.template")
	for _, annotation := range of("a: one", "a: two") {
		w.equal("changed fields", len(w.apply(api(emptied, annotation)).Changes.Resources[0].Objects[0].Fields), 1)
		w.equal("the template", w.live(deployment(""), ".spec.template"), template)
		w.noDrift()
	}
	w.apply(api("", ""))
	w.equal("a struct that is no longer sent", w.live(deployment(""), container+".securityContext"), "")
}
