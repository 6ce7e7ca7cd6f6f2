package applier_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

const web = "web: {kind: Deployment, image: web, replicas: 2}"

var webDeployment = doc("apps/v1", "Deployment", "web")

func TestOwnership(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("a", configMap("a", "data: {sent: '1', dropped: '1'}")))
	w.edit(configMap("a"), "data: {sent: theirs, other: theirs}")
	w.apply(manifest("a", configMap("a", "data: {sent: '2'}")))
	w.equal("data", w.live(configMap("a"), ".data"), `{"other":"theirs","sent":"2"}`)
	for _, r := range w.proxy.Requests() {
		if describe(r) == "PATCH configmaps/a" {
			w.equal("manager and force", []string{r.Query.Get("fieldManager"), r.Query.Get("force")}, []string{"alchemy", "true"})
		}
	}
	w.inOrder("PATCH configmaps/a")
}

func TestNoMarker(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("a", configMap("a")))
	w.equal("labels and annotations", w.live(configMap("a"), ".metadata.labels")+w.live(configMap("a"), ".metadata.annotations"), "")
}

func TestKindOrder(t *testing.T) {
	w := newWorld(t)
	const rbac = "rbac.authorization.k8s.io/v1"
	w.set(webhook("podtemplates", ""),
		doc(rbac, "RoleBinding", "b", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: r}"), doc(rbac, "Role", "r"), widget("v1", "w"),
		deployment(""), service("s", "ports: [{port: 80}]"), configMap("c"), doc("v1", "ServiceAccount", "a"), crd("v1"), namespace("NS-more"))
	order := of("namespaces/NS-more", "customresourcedefinitions/widgets.NS.test", "roles/r", "rolebindings/b", "services/s",
		"deployments/api", "validatingwebhookconfigurations/NS")
	prefixed := func(method string) (writes []string) {
		for _, object := range order {
			writes = append(writes, method+" "+object)
		}
		return writes
	}
	w.apply(theSet)
	w.inOrder(prefixed("PATCH")...)
	w.inOrder("PATCH serviceaccounts/a", "PATCH configmaps/c", "PATCH deployments/api", "PATCH widgets/w")
	w.destroy()
	slices.Reverse(order)
	w.inOrder(prefixed("DELETE")...)
	w.inOrder("DELETE widgets/w", "DELETE rolebindings/b")
}

// together holds each of the writes until all have arrived, so the run ends only if they are sent in parallel.
func (w *world) together(writes ...string) {
	var arrived sync.WaitGroup
	arrived.Add(len(writes))
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.IsWrite() && slices.Contains(writes, describe(r)) {
			arrived.Done()
			arrived.Wait()
		}
		return testcluster.Fault{}
	})
}

func TestLevelsAndUnrelatedResourcesRunInParallel(t *testing.T) {
	w := newWorld(t)
	w.set(configMap("a"), secret("b"))
	w.together("PATCH configmaps/a", "PATCH secrets/b", "PATCH configmaps/c")
	w.apply(theSet, manifest("c", configMap("c")))
	w.equal("writes", len(w.writes()), 3)
}

func TestParallelBoundsTheRequestsInFlight(t *testing.T) {
	w := newWorld(t)
	var mu sync.Mutex
	var flying, most int
	count := func(change int) {
		mu.Lock()
		defer mu.Unlock()
		flying += change
		most = max(most, flying)
	}
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.Method == http.MethodPatch {
			count(1)
			time.Sleep(20 * time.Millisecond)
			count(-1)
		}
		return testcluster.Fault{}
	})
	w.options.Parallel = 2
	w.apply(configMaps(0, 12)...)
	if most < 1 || most > 2 {
		t.Errorf("%d applies were in flight at once; want at most 2", most)
	}
}

func configMaps(from, to int) (resources []string) {
	for n := from; n < to; n++ {
		resources = append(resources, manifest(fmt.Sprint("c", n), configMap(fmt.Sprint("c", n))))
	}
	return resources
}

func TestGraphOrder(t *testing.T) {
	w := newWorld(t)
	stack := of(
		manifest("a", configMap("a", "data: {uid: '${b.uid}'}")), manifest("b", configMap("b"), "dependsOn: [c]"),
		manifest("c", configMap("c, namespace: NS-more")), manifest("z", namespace("NS-more")))
	w.equal("the first that is shown", w.apply(stack...).Changes.Resources[0].ID, "z")
	w.inOrder("PATCH namespaces/NS-more", "PATCH configmaps/c", "PATCH configmaps/b", "PATCH configmaps/a")
	w.equal("the late UID", w.live(configMap("a"), ".data.uid"), w.uid(configMap("b")))
	w.equal("changes afterwards", w.plan(stack...).Empty(), true)
	w.destroy()
	w.inOrder("DELETE configmaps/a", "DELETE configmaps/b", "DELETE configmaps/c", "DELETE namespaces/NS-more")
}

func TestAFailureSkipsOnlyItsDependents(t *testing.T) {
	w := newWorld(t)
	result := w.fails(of(manifest("bad", service("bad", "ports: [{port: 99999}]")),
		manifest("after", configMap("after"), "dependsOn: [bad]"), manifest("free", configMap("free"))),
		"alchemy.yaml:5:", "bad", "spec.ports[0].port")
	statuses := map[string]applier.Status{}
	for _, outcome := range result.Resources {
		statuses[outcome.ID] = outcome.Status
	}
	w.equal("statuses", statuses, "map[after:skipped bad:failed free:done]")
	w.equal("recorded", w.recorded(), of("free: ConfigMap free"))
	// A busy server may answer 429 first, and that is rightly retried.
	refused := slices.DeleteFunc(w.proxy.Requests(), func(r testcluster.Request) bool { return !r.IsWrite() || r.Status != http.StatusUnprocessableEntity })
	w.equal("a 422 is sent once", len(refused), 1)
}

func TestInferredEdgesMakeNoCycle(t *testing.T) {
	w := newWorld(t)
	w.file("a.yaml", joinDocuments(of(namespace("NS-a"), configMap("a, namespace: NS-b"))))
	w.file("b.yaml", joinDocuments(of(namespace("NS-b"), configMap("b, namespace: NS-a"))))
	w.apply("a: {kind: ManifestSet, path: a.yaml}", "b: {kind: ManifestSet, path: b.yaml}")
	w.present(configMap("a, namespace: NS-b"), configMap("b, namespace: NS-a"))
	w.destroy()
	w.absent(namespace("NS-a"), namespace("NS-b"))
}

func TestOnlyOnChange(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap("from-chart", `data: {token: "{{ randAlpha 8 }}"}`))
	w.apply(web, theChart)
	w.edit(webDeployment, "spec: {replicas: 7}", "scale")

	w.dir = t.TempDir()
	w.chart(configMap("from-chart", `data: {token: "{{ randAlpha 8 }}"}`))
	result := w.apply("# a comment", theChart, "web: {replicas: 2, image: web, kind: Deployment}")
	w.equal("changes", result.Changes.Empty(), true)
	w.equal("writes", w.allWrites(), []string{})
	w.equal("requests", len(w.proxy.Requests()), 2)
	w.equal("replicas after an apply", w.live(webDeployment, ".spec.replicas"), 7)

	w.options.Force = true
	w.apply(web, theChart)
	w.equal("replicas after --force", w.live(webDeployment, ".spec.replicas"), 2)
}

func TestALateValueThatChangesAppliesItsUsers(t *testing.T) {
	w := newWorld(t)
	stack := of(`web: {kind: Deployment, image: web, env: {PASSWORD: "${secret.PASSWORD}"}}`)
	w.fails(stack, "PASSWORD", "unset")
	w.equal("writes without the secret", w.allWrites(), []string{})
	w.contains(summary(w.plan(stack...)), "create web", "PASSWORD is not set")

	w.secrets["PASSWORD"] = "first-password"
	w.apply(stack...)
	before := w.live(webDeployment, ".spec.template.metadata.annotations")
	w.equal("changes with the same secret", w.plan(stack...).Empty(), true)
	w.secrets["PASSWORD"] = "second-password"
	w.apply(stack...)
	w.equal("the pods roll", w.live(webDeployment, ".spec.template.metadata.annotations") != before, true)
}

// A controller's write between a read and a dry run costs one more read, so this cluster has none.
func TestRequestCounts(t *testing.T) {
	t.Parallel()
	w := worldOn(t, testcluster.Start(t, testcluster.Options{NoControllers: true}))
	stack := func(image string) (resources []string) {
		for n := range 30 {
			resources = append(resources, fmt.Sprintf("w%d: {kind: Deployment, image: %s, replicas: 0}", n, image))
			image = "same"
		}
		return resources
	}
	count := func() int { // renewals depend on time, and so does how many deletes share a list of PVCs
		return len(slices.DeleteFunc(w.proxy.Requests(), func(r testcluster.Request) bool {
			return r.Method == http.MethodPut && strings.Contains(r.Path, "/leases/") || strings.HasSuffix(r.Path, "/persistentvolumeclaims")
		}))
	}
	w.apply(stack("one")...)
	w.equal("first apply: identity, state, 2 discoveries, 3 lists, lock, intent, 90 objects, state, unlock, and 3 for the revision", count(), 104)
	w.apply(stack("one")...)
	w.equal("nothing changed", count(), 2)
	w.apply(stack("two")...)
	w.equal("one image changed, with a list of the other states", count(), 19)
	w.equal("its writes", w.writes(), of("PATCH deployments/w0"))
	w.destroy()
	w.equal("destroy, with a list and a delete for each of 2 revisions, and twice 7 lists for what uses the ServiceAccounts", count(), 121)
}

func TestNoWaiting(t *testing.T) {
	w := newWorld(t)
	w.apply(web, "job: {kind: Job, image: job}")
	requests := w.proxy.Requests()
	written := slices.IndexFunc(requests, func(r testcluster.Request) bool { return r.IsWrite() && describe(r) == "PATCH deployments/web" })
	if written < 0 {
		t.Fatal("the Deployment was never applied")
	}
	progress := regexp.MustCompile(`/(deployments|replicasets|jobs|pods)\b`)
	for _, r := range requests[written:] {
		if r.Method == http.MethodGet && progress.MatchString(r.Path) {
			t.Errorf("the run looked at %s after its apply", r.Path)
		}
	}
	w.equal("a wait is recorded", w.state().Resources["web"].Unready, false)
}

const balancer = "web: {kind: Deployment, image: web, serviceType: LoadBalancer}"

func (w *world) assignAddress(name, host string) {
	w.Helper()
	w.edit(service(name, ""), "status: {loadBalancer: {ingress: [{hostname: "+host+"}]}}", "status")
}

// applyWithAddress applies a stack that has the balancer, and gives that its address.
func (w *world) applyWithAddress(host string, resources ...string) {
	w.Helper()
	wait := w.meanwhile(w.Context(), resources...)
	w.eventually("the Service is made", func() bool { return w.exists(service("web", "")) })
	w.assignAddress("web", host)
	w.must(wait())
}

func TestRefreshRecordsAChangedAddress(t *testing.T) {
	w := newWorld(t)
	stack := of(balancer, manifest("user", configMap("user", "data: {url: '${web.url}'}")))
	w.applyWithAddress("first.example.test", stack...)
	w.assignAddress("web", "second.example.test")
	w.options.Refresh = true
	result := w.apply(stack...)
	w.equal("the address in use", w.live(configMap("user"), ".data.url"), "http://second.example.test:8080")
	w.equal("the output", string(result.Outputs["web"]["url"]), `"http://second.example.test:8080"`)
	w.equal("changes with --refresh", w.plan(stack...).Empty(), true)
	w.options.Refresh = false
	w.equal("changes without", w.plan(stack...).Empty(), true)
}

func TestLoadBalancerAddress(t *testing.T) {
	w := newWorld(t)
	named, user := manifest("named", configMap("named", "data: {name: '${web.name}'}")), manifest("user", configMap("user", "data: {url: '${web.url}'}"))

	w.options.AddressTimeout = 100 * time.Millisecond
	w.apply(balancer)
	w.contains(w.said(), "warning web Service NS/web has no address")
	w.fails(of(balancer, named, user), "needs the address")
	w.present(configMap("named"))

	w.assignAddress("web", "lb.example.test")
	result := w.apply(balancer, named, user)
	w.equal("the output", string(result.Outputs["web"]["url"]), `"http://lb.example.test:8080"`)
	w.equal("the address, picked up", w.live(configMap("user"), ".data.url"), "http://lb.example.test:8080")
	w.equal("writes", w.writes(), of("PATCH configmaps/user"))

	w.options.AddressTimeout = time.Minute
	wait := w.meanwhile(t.Context(), balancer, "new: {kind: Deployment, image: web, serviceType: LoadBalancer}",
		manifest("after", configMap("after"), "dependsOn: [new]"), manifest("user", configMap("user", "data: {url: '${new.url}/'}")))
	w.eventually("what needs no address is applied", func() bool { return w.exists(configMap("after")) })
	w.assignAddress("new", "lb.example.test")
	w.must(wait())
	w.equal("the address, awaited", w.live(configMap("user"), ".data.url"), "http://lb.example.test:8080/")
}

func TestRetries(t *testing.T) {
	w := newWorld(t)
	faults := []testcluster.Fault{{Status: 500}, {Status: 503}, {Status: 401}, {Status: 403}, {Reset: true}, {Status: 429, RetryAfter: 1}}
	var sent []time.Time
	w.proxy.Intercept(func(r testcluster.Request) (fault testcluster.Fault) {
		if describe(r) == "PATCH configmaps/a" {
			if sent = append(sent, time.Now()); len(sent) <= len(faults) {
				fault = faults[len(sent)-1]
				fault.Message = fmt.Sprint("fault ", len(sent))
			}
		}
		return fault
	})
	w.apply(manifest("a", configMap("a")))
	w.equal("attempts", len(sent), len(faults)+1)
	w.equal("Retry-After is heeded", sent[6].Sub(sent[5]) >= time.Second, true)
	w.contains(w.said(), "retrying: fault 1", "retrying: fault 4")

	w.options.RetryTimeout = 300 * time.Millisecond
	w.failOn("PATCH configmaps/b", 503)
	w.fails(of(manifest("a", configMap("a")), manifest("b", configMap("b"))), "not today", "retried for 300ms")
}

func TestOnly(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("old", configMap("old")))
	w.options.Only = of("b")
	w.apply(manifest("a", configMap("a")), manifest("b", configMap("b, namespace: NS-more"), "dependsOn: [a]"),
		manifest("c", configMap("c")), manifest("ns", namespace("NS-more")))
	w.equal("recorded", w.recorded(), of("a: ConfigMap a", "b: ConfigMap b", "ns: Namespace NS-more", "old: ConfigMap old"))
	w.options.Only = of("nope")
	w.fails(of(manifest("a", configMap("a"))), "--only nope", "it has: a")
}

func TestDuplicatesAndSharing(t *testing.T) {
	w := newWorld(t)
	a, b := manifest("a", configMap("x", "data: {k: v}")), manifest("b", configMap("x", "data: {k: v}"))
	w.apply(a)
	w.fails(of(a, manifest("b", configMap("x", "data: {k: other}"))), "declared twice", "alchemy.yaml:5", "alchemy.yaml:6")
	w.equal("writes", w.allWrites(), []string{})
	w.apply(a, b)
	w.apply(b)
	w.noDeletes()
	w.apply(manifest("c", configMap("c")))
	w.absent(configMap("x"))
}

func TestPlanAndExpect(t *testing.T) {
	w := newWorld(t)
	w.apply(web)
	next := "web: {kind: Deployment, image: web2, replicas: 4}"
	changes := w.plan(next)
	w.contains(summary(changes), "update web", "none Service web", "spec.replicas: 2 -> 4", `spec.template.spec.containers[web].image: "web" -> "web2"`)
	rollout := changes.Resources[0].Objects[2].Rollout
	w.equal("prediction", []any{rollout.Effect, *rollout.MaxPods, *rollout.MinAvailable, rollout.Causes}, "[rollout 5 3 [spec.template.spec.containers[web].image]]")

	w.options.Expect = changes.Digest
	w.fails(of("web: {kind: Deployment, image: web3, replicas: 4}"), "digest")
	w.equal("writes", w.allWrites(), []string{})
	w.apply(next)
}

func TestAJobIsNewForANewSpecAndRecreatedForANewLateValue(t *testing.T) {
	w := newWorld(t)
	migrate := func(image string) string {
		return "migrate: {kind: Job, image: " + image + ", env: {P: '${secret.P}'}}"
	}
	w.secrets["P"] = "first-password"
	w.apply(migrate("one"))
	w.secrets["P"] = "second-password"
	w.contains(summary(w.apply(migrate("one")).Changes), "update Secret migrate-env", "recreate Job migrate-")
	w.contains(summary(w.apply(migrate("two")).Changes), " create Job migrate-", "delete Job migrate-")
}

func TestTheServersWarningsAreShownOnce(t *testing.T) {
	w := newWorld(t)
	ingress := func(name string) string {
		return manifest(name, doc("networking.k8s.io/v1", "Ingress", name+", annotations: {kubernetes.io/ingress.class: old}",
			"spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}"))
	}
	w.apply(ingress("a"), ingress("b"))
	w.equal("warnings", strings.Count(w.said(), `"kubernetes.io/ingress.class" is deprecated`), 1)
}

func TestAPruneThatOnlyHeldBackIsMadeLater(t *testing.T) {
	w := newWorld(t)
	w.set(configMap("stays"), configMap("old"))
	w.apply(theSet)
	w.set(configMap("stays"))
	w.chart(configMap("c"))
	w.options.Only = of("set")
	w.contains(summary(w.apply(theSet, theChart).Changes), "stay until an apply without --only")
	w.present(configMap("old"))
	w.options.Only = nil
	w.apply(theSet, theChart)
	w.absent(configMap("old"))
}
