package applier_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

func TestASharedNamespaceKeepsEveryonesLabels(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap("c"))
	labelled := manifest("ns", namespace("NS-more, labels: {team: shop}"))
	w.apply(labelled)
	w.apply(labelled, "app: {kind: HelmChart, chart: ./chart, namespace: NS-more, createNamespace: true}")
	w.equal("label", w.live(namespace("NS-more"), ".metadata.labels.team"), "shop")
}

// The chart is planned again for the new UID, and then renders the same objects.
func TestAnOwnerThatTurnsOutUnchangedDropsTheLabelsOfOneThatLeft(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap("c"))
	const app = "app: {kind: HelmChart, chart: ./chart, namespace: NS-more, createNamespace: true, values: {unused: '${ns.uid}'}}"
	w.apply(manifest("ns", namespace("NS-more, labels: {team: shop}")), app)
	w.apply(manifest("ns", configMap("other")), app)
	w.equal("labels", w.live(namespace("NS-more"), ".metadata.labels"), asJSON(map[string]string{"kubernetes.io/metadata.name": w.ns + "-more"}))
	w.settled(manifest("ns", configMap("other")), app)
}

// The first owner to send a Namespace sends the labels of all, also of one that then fails.
func TestASharedNamespaceLosesTheLabelsOfAnEditThatFailedAndWasUndone(t *testing.T) {
	t.Parallel()
	first := func(version string) string {
		return manifest("first", namespace("NS-more, labels: {first: "+version+"}"))
	}
	for how, after := range map[string]string{"refused": "first", "skipped": "broken"} {
		for _, isNew := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s, new %t", how, isNew), func(t *testing.T) {
				w := newWorld(t)
				second := "set: {kind: ManifestSet, path: set.yaml, dependsOn: [" + after + "]}"
				good := of(first("two"), manifest("broken", configMap("fine")))
				if !isNew {
					good = append(good, second)
				}
				w.set(namespace("NS-more, labels: {second: stays}"))
				w.apply(append(of(first("one")), good[1:]...)...)

				w.create("someone", configMap("bad")) // so that it is tried before it is adopted
				w.proxy.Intercept(func(r testcluster.Request) (fault testcluster.Fault) {
					if describe(r) == "PATCH configmaps/bad" {
						fault = testcluster.Fault{Status: http.StatusUnprocessableEntity, Message: "not today"}
					}
					return fault
				})
				edited, broken := of(namespace("NS-more, labels: {second: stays, extra: goes}")), configMap("bad")
				if how == "refused" {
					edited, broken = append(edited, broken), configMap("fine")
				}
				w.set(edited...)
				w.fails(of(first("two"), manifest("broken", broken), second), "not today")
				w.equal("the label after the failure", w.live(namespace("NS-more"), ".metadata.labels.extra"), "goes")

				w.proxy.Intercept(nil)
				w.set(namespace("NS-more, labels: {second: stays}"))
				w.apply(good...)
				want := map[string]string{"first": "two", "kubernetes.io/metadata.name": w.ns + "-more"}
				if !isNew {
					want["second"] = "stays"
				}
				w.equal("labels", w.live(namespace("NS-more"), ".metadata.labels"), asJSON(want))
				w.apply(good...)
				w.equal("writes of another apply", w.allWrites(), []string(nil))
			})
		}
	}
}

func TestASharedNamespaceIsSettledOnceAllItsMakersAreApplied(t *testing.T) {
	w := newWorld(t)
	for _, version := range of("one", "two") {
		makers := of(manifest("a", namespace("NS-more, labels: {a: "+version+"}")), manifest("b", namespace("NS-more, labels: {b: "+version+"}")))
		w.apply(makers...)
		w.apply(makers...)
		w.equal("writes of another apply", w.allWrites(), []string(nil))
	}
}

func TestTheNamespaceThatWasCreatedForTheStateIsNotAdopted(t *testing.T) {
	w := newWorld(t)
	w.top = "state: {namespace: NS-states}"
	stack := of(manifest("ns", namespace("NS-states")), anchor)
	w.options.Only = of("anchor")
	w.apply(stack...)
	w.options.Only = nil
	w.apply(stack...)
	w.create("a-controller", configMap("leader, namespace: NS-states"))
	w.destroy()
	w.absent(namespace("NS-states"))
}
