package applier_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

func TestPruning(t *testing.T) {
	w := newWorld(t)
	w.set(configMap("old"))
	w.apply(theSet, manifest("leaves", configMap("leaves")))
	w.set(configMap("new"))
	w.apply(theSet, manifest("comes", configMap("comes")))
	w.inOrder("DELETE configmaps/old", "PATCH configmaps/new", "DELETE configmaps/leaves")
	w.inOrder("PATCH configmaps/comes", "DELETE configmaps/leaves")
	for _, r := range w.proxy.Requests() {
		if describe(r) == "DELETE configmaps/old" {
			w.contains(string(r.Body), `"uid":"`, `"Background"`)
		}
	}
	w.fails(of(theSet, manifest("bad", service("bad", "ports: [{port: 0}]"))), "port")
	w.present(configMap("comes"))
}

func TestReplacement(t *testing.T) {
	w := newWorld(t)
	user := manifest("user", configMap("user", "data: {name: '${a.name}'}"))
	w.apply(manifest("a", configMap("one")), user)

	w.failOn("PATCH configmaps/two", 422)
	w.fails(of(manifest("a", configMap("two")), user), "not today")
	w.present(configMap("one"))
	w.equal("recorded", w.recorded(), of("a: ConfigMap one", "user: ConfigMap user"))

	w.proxy.Intercept(nil)
	w.apply(manifest("a", configMap("two")), user)
	w.inOrder("PATCH configmaps/two", "PATCH configmaps/user", "DELETE configmaps/one")
	w.contains(summary(w.plan(manifest("a", configMap("three")), user)), "replace a", "create ConfigMap three", "delete ConfigMap two")
}

func TestNeverDeleteWhatIsWanted(t *testing.T) {
	role := doc("rbac.authorization.k8s.io/v1", "ClusterRole", "NS")
	for name, c := range map[string]struct {
		object        string
		chart         []string
		before, after []string
	}{
		"a renamed id":        {object: configMap("x"), before: of(manifest("a", configMap("x"))), after: of(manifest("b", configMap("x")))},
		"another API version": {object: autoscaler("v2"), before: of(manifest("a", autoscaler("v1"))), after: of(manifest("a", autoscaler("v2")))},
		"a namespace on a cluster-scoped object": {object: role, before: of(manifest("a", role)),
			after: of(manifest("a", strings.Replace(role, "name: NS", "name: NS, namespace: elsewhere", 1)))},
		"from a chart to a Manifest": {object: configMap("x"), chart: of(configMap("stays"), "{{ if not .Values.moved }}"+configMap("x")+"{{ end }}"),
			before: of(theChart), after: of("app: {kind: HelmChart, chart: ./chart, values: {moved: true}}", manifest("x", configMap("x"), "dependsOn: [app]"))},
		"to a chart that is pending": {object: configMap("x"), chart: of(configMap("x")), before: of(manifest("x", configMap("x"))),
			after: of(manifest("late", configMap("late")), "app: {kind: HelmChart, chart: ./chart, values: {uid: '${late.uid}'}}")},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.chart(c.chart...)
			w.apply(c.before...)
			uid := w.uid(c.object)
			w.apply(c.after...)
			w.noDeletes()
			w.equal("UID", w.uid(c.object), uid)
			w.equal("changes afterwards", w.plan(c.after...).Empty(), true)
			w.destroy()
			w.absent(c.object)
		})
	}
}

func TestAChartMovesToAnotherNamespace(t *testing.T) {
	w := newWorld(t)
	role := doc("rbac.authorization.k8s.io/v1", "ClusterRole", "NS")
	w.chart(role, configMap("c"))
	w.apply(theChart)
	uid := w.uid(role)
	w.apply("app: {kind: HelmChart, chart: ./chart, namespace: NS-more, createNamespace: true}")
	w.equal("UID", w.uid(role), uid)
	w.present(configMap("c, namespace: NS-more"))
	w.absent(configMap("c"))
}

func TestAMoveToAResourceThatFailsForgetsNothing(t *testing.T) {
	w := newWorld(t)
	w.set(configMap("stays"), configMap("x"))
	w.apply(theSet)
	w.set(configMap("stays"))
	w.fails(of(theSet, manifest("x", configMap("x", "data: {'bad key': v}"))), "bad key")
	w.present(configMap("x"))
	w.apply(theSet)
	w.absent(configMap("x"))
}

func TestAnotherContextForTheSameCluster(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("a", configMap("a")))
	w.top += "\ncluster: {kubeconfig: '" + w.cluster.Kubeconfig + "'}"
	w.equal("changes", w.apply(manifest("a", configMap("a"))).Changes.Empty(), true)
	w.present(configMap("a"))
}

func TestAnObjectMovesBetweenStacks(t *testing.T) {
	a := newWorld(t)
	b := a.neighbour("other")
	x := manifest("x", configMap("x"))
	a.apply(x, manifest("stays", configMap("stays")))
	uid := a.uid(configMap("x"))
	b.contains(summary(b.apply(x).Changes), "adopt ConfigMap x", "stack shop has it")
	a.contains(summary(a.apply(manifest("stays", configMap("stays"))).Changes), "stack other has it")
	a.equal("UID", a.uid(configMap("x")), uid)
	b.destroy()
	b.absent(configMap("x"))
}

func TestAnAdoptionAfterThePlanStillProtects(t *testing.T) {
	a := newWorld(t)
	b := a.neighbour("other")
	a.apply(manifest("x", configMap("x")))
	a.options.Approve = func(*applier.Changes) error { b.apply(manifest("x", configMap("x"))); return nil }
	a.destroy()
	a.present(configMap("x"))
}

func TestAnAdopterWaitsForALeavingClaim(t *testing.T) {
	a := newWorld(t)
	b := a.neighbour("other")
	a.apply(manifest("x", configMap("x")), manifest("stays", configMap("stays")))
	deleting, goOn := make(chan struct{}), make(chan struct{})
	a.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if describe(r) == "DELETE configmaps/x" {
			close(deleting)
			<-goOn
		}
		return testcluster.Fault{}
	})
	pruned := a.meanwhile(t.Context(), manifest("stays", configMap("stays")))
	<-deleting
	adopted := b.meanwhile(t.Context(), manifest("x", configMap("x")))
	b.eventually("the adopter waits", func() bool { return strings.Contains(b.said(), "waiting for stack shop") })
	close(goOn)
	a.must(pruned())
	b.must(adopted())
	b.equal("the recorded UID", b.state().Resources["x"].Objects[0].UID, b.uid(configMap("x")))
}

func TestOnlyWhatIsOurs(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("early", configMap("early")), manifest("late", configMap("late")), manifest("gone", configMap("gone")))
	remake := func(name string) { w.remove(configMap(name)); w.create("someone", configMap(name, "data: {k: v}")) }
	remake("early")
	w.remove(configMap("gone"))
	w.options.Approve = func(*applier.Changes) error { remake("late"); return nil }
	w.destroy()
	w.present(configMap("early"), configMap("late"))
	w.contains(w.said(), "warning early", "warning late", "someone else")
}

func TestAnAdoptionThatWasNeverAppliedIsLetGo(t *testing.T) {
	w := newWorld(t)
	w.create("someone", configMap("x", "data: {k: v}"))
	w.options.RetryTimeout = time.Millisecond
	w.failOn("PATCH configmaps/x", 503)
	w.fails(of(manifest("x", configMap("x", "data: {k: mine}"))), "not today")
	w.destroy()
	w.present(configMap("x"))
}

func TestPreflight(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap("old"), service("s", "ports: [{port: 80}]"))
	w.apply(theChart)
	w.chart(configMap("new"), service("s", "ports: [{port: 99999}]"))
	w.fails(of(theChart), "99999", "--no-preflight")
	w.equal("writes", w.allWrites(), []string{})

	w.options.NoPreflight = true
	w.fails(of(theChart), "99999")
	w.absent(configMap("old"))
}

func TestPrunesWaitForWhatCannotBeTriedYet(t *testing.T) {
	w := newWorld(t)
	w.set(configMap("old"))
	w.apply(theSet)
	w.set(namespace("NS-more"), service("s, namespace: NS-more", "ports: [{port: 99999}]"))
	w.contains(summary(w.plan(theSet)), "create Service s unverified: true")
	w.fails(of(theSet), "99999")
	w.present(configMap("old"))
}

func TestANodePortPassesToAnotherService(t *testing.T) {
	w := newWorld(t)
	const spec = "type: NodePort, ports: [{port: 80, nodePort: 30017}]"
	w.chart(service("one", spec))
	w.apply(theChart)
	w.chart(service("two", spec+", sessionAffinity: Nonsense"))
	w.fails(of(theChart), "Nonsense")
	w.present(service("one", ""))
	w.chart(service("two", spec))
	w.apply(theChart)
	w.apply(manifest("three", service("three", spec)))
	w.inOrder("DELETE services/two", "PATCH services/three")
}

func TestAQuotaThatTheOldObjectHoldsDoesNotBlock(t *testing.T) {
	w := newWorld(t)
	quota := doc("v1", "ResourceQuota", "q", "spec: {hard: {services: '1'}}")
	w.set(service("one", "ports: [{port: 80}]"))
	w.apply(theSet)
	w.create("someone", quota)
	w.edit(quota, "status: {hard: {services: '1'}, used: {services: '1'}}", "status")
	w.set(service("two", "ports: [{port: 80}]"))
	wait := w.meanwhile(t.Context(), theSet)
	w.eventually("the old one is pruned", func() bool { return !w.exists(service("one", "")) })
	w.edit(quota, "status: {used: {services: '0'}}", "status")
	w.must(wait())
}

// blocked waits until the world's webhook is in force.
func (w *world) blocked(document string) {
	api, o := w.api(document)
	w.eventually("the webhook is called", func() bool {
		_, err := api.Create(w.Context(), o, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil
	})
}

func TestADepartingWebhookGoesFirst(t *testing.T) {
	w := newWorld(t)
	account := doc("v1", "ServiceAccount", "a")
	w.set(webhook("serviceaccounts", ""), configMap("old"))
	w.apply(theSet)
	w.blocked(account)
	w.set(account)
	w.apply(theSet)
	w.inOrder("DELETE validatingwebhookconfigurations/NS", "DELETE configmaps/old", "PATCH serviceaccounts/a")

	w.apply(manifest("hook", webhook("serviceaccounts", "")))
	w.blocked(account)
	w.apply(manifest("a", account))
	w.inOrder("DELETE validatingwebhookconfigurations/NS", "PATCH serviceaccounts/a")
}

func TestKeep(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("a", configMap("a"), "retain: true"), manifest("b", configMap("b, annotations: {helm.sh/resource-policy: keep}")),
		manifest("c", configMap("c")), manifest("builtin", namespace("kube-public")))
	w.edit(configMap("c"), "metadata: {annotations: {helm.sh/resource-policy: keep}}")
	w.destroy()
	w.noDeletes()
	w.absent(secret("alchemy.shop.default"))
}

func TestEmptyIsSuspect(t *testing.T) {
	w := newWorld(t)
	w.chart("{{ if .Values.enabled }}" + configMap("c") + "{{ end }}")
	w.apply("app: {kind: HelmChart, chart: ./chart, values: {enabled: true}}")
	typo := "app: {kind: HelmChart, chart: ./chart, values: {enbaled: true}}"
	w.fails(of(typo), "app had 1 objects", "--allow-empty")
	w.fails(nil, "stack shop had", "--allow-empty")
	w.equal("writes", w.allWrites(), []string{})
	w.options.AllowEmpty = true
	w.apply(typo)
	w.absent(configMap("c"))
	w.equal("changes afterwards", w.plan(typo).Empty(), true)
}

func TestTerminating(t *testing.T) {
	w := newWorld(t)
	held, other := manifest("a", configMap("a, finalizers: [example.test/hold]")), manifest("b", configMap("b"))
	w.apply(held, other)
	uid := w.uid(configMap("a"))
	w.options.RetryTimeout = 300 * time.Millisecond
	w.fails(of(other), "example.test/hold")
	w.equal("recorded", w.recorded(), of("a: ConfigMap a", "b: ConfigMap b"))

	w.options.RetryTimeout = time.Minute
	wait := w.meanwhile(t.Context(), held, other)
	w.eventually("the apply waits", func() bool { return strings.Contains(w.said(), "waiting for ConfigMap a to go") })
	w.edit(configMap("a"), "metadata: {finalizers: null}")
	w.must(wait())
	w.equal("it is a new object", w.uid(configMap("a")) != uid, true)
	w.present(configMap("a"))
}

func TestAClaimInUseDoesNotHoldUpItsWorkload(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("api", deployment("")), manifest("data", pvc("data, finalizers: [example.test/in-use]"), "dependsOn: [api]"))
	// The delete may be sent again, and the claim is gone by then.
	release := sync.OnceFunc(func() { w.edit(pvc("data"), "metadata: {finalizers: null}") })
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if describe(r) == "DELETE deployments/api" {
			release()
		}
		return testcluster.Fault{}
	})
	w.destroy()
	w.inOrder("DELETE persistentvolumeclaims/data", "DELETE deployments/api")
}

func TestCustomResourcesGoBeforeTheirController(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("crd", crd("v1")), manifest("w", widget("v1", "w, finalizers: [example.test/operator]")), manifest("operator", deployment("")))
	w.options.RetryTimeout = 300 * time.Millisecond
	w.refused(w.tryDestroy(), "example.test/operator")
	w.present(deployment(""), crd("v1"))
	w.edit(widget("v1", "w"), "metadata: {finalizers: null}")
	w.options.RetryTimeout = time.Minute
	w.destroy()
	w.absent(deployment(""))
}

func TestASharedObjectIsKeptIfEitherLeaverRetainsIt(t *testing.T) {
	w := newWorld(t)
	w.set(configMap("x"), deployment(""))
	w.apply(theSet, manifest("keeper", configMap("x"), "retain: true", "dependsOn: [set]"))
	w.failOn("DELETE deployments/api", 400)
	w.refused(w.tryDestroy(), "not today")
	w.proxy.Intercept(nil)
	w.destroy()
	w.present(configMap("x"))
}

func TestAnObjectThatAPendingChartAndAnotherResourceBothGiveUp(t *testing.T) {
	// The ids decide which of the two lets go last.
	for _, other := range of("aa", "zz") {
		for _, setting := range of("retain: false", "retain: true", "protect: true") {
			t.Run(other+" with "+setting, func(t *testing.T) {
				w := newWorld(t)
				w.chart(configMap("stays"), "{{ if not .Values.uid }}"+configMap("x")+"{{ end }}")
				w.apply(theChart, manifest(other, configMap("x"), setting))
				after := of(manifest("late", configMap("late")), "app: {kind: HelmChart, chart: ./chart, values: {uid: '${late.uid}'}}")
				if setting == "protect: true" {
					w.fails(after, "protect")
				} else {
					w.apply(after...)
					w.equal("changes afterwards", w.plan(after...).Empty(), true)
				}
				w.equal("it stays", w.exists(configMap("x")), setting != "retain: false")
			})
		}
	}
}

func TestRetainInTheFileStopsAnotherResourcesRecreate(t *testing.T) {
	w := newWorld(t)
	frozen := func(value string) string { return configMap("frozen", "immutable: true", "data: {k: "+value+"}") }
	w.apply(manifest("old", frozen("first")))
	w.options.Recreate = true
	w.fails(of(manifest("old", frozen("first"), "retain: true", "enabled: false"), manifest("new", frozen("second"))), "retained by old")
	w.equal("its content", w.live(configMap("frozen"), ".data.k"), "first")
}

func TestAMakerThatReturnsAfterAFailedRunGetsItsLabelsBack(t *testing.T) {
	w := newWorld(t)
	labelled := manifest("labelled", namespace("NS-more, labels: {team: shop}"))
	w.apply(labelled, moreNamespace)
	w.failOn("PATCH configmaps/anchor", 400)
	w.fails(of(moreNamespace, anchor), "not today")
	w.equal("the label, dropped", w.live(namespace("NS-more"), ".metadata.labels.team"), "")
	w.apply(labelled, moreNamespace)
	w.equal("the label", w.live(namespace("NS-more"), ".metadata.labels.team"), "shop")
}
