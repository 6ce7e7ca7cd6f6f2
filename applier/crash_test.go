package applier_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// inventory lists the objects of the world's namespace that a stack may have made.
func (w *world) inventory() (found []string) {
	w.Helper()
	for _, name := range of("configmaps.v1.", "secrets.v1.", "services.v1.", "serviceaccounts.v1.", "deployments.v1.apps", "jobs.v1.batch") {
		resource, _ := kubeschema.ParseResourceArg(name)
		list, err := w.cluster.Dynamic.Resource(*resource).Namespace(w.ns).List(w.Context(), metav1.ListOptions{})
		w.must(err)
		for _, o := range list.Items {
			if name := o.GetName(); name != "default" && name != "kube-root-ca.crt" && !strings.HasPrefix(name, "alchemy.") {
				found = append(found, resource.Resource+"/"+name)
			}
		}
	}
	slices.Sort(found)
	return found
}

func names(prefix string, from, to int) (all []string) {
	for n := from; n < to; n++ {
		all = append(all, fmt.Sprint(prefix, n))
	}
	slices.Sort(all)
	return all
}

// cut lets a run make n writes, and then nothing of it reaches the server, as if it were killed.
// If taken, the server takes the next write too, but its answer is lost. It reports whether the run got that far.
func (w *world) cut(n int, taken bool, run func() error) (wasCut bool) {
	var mu sync.Mutex
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		mu.Lock()
		defer mu.Unlock()
		if r.IsWrite() {
			n--
		}
		first := n < 0 && !wasCut
		if wasCut = n < 0; wasCut {
			return testcluster.Fault{Status: http.StatusBadRequest, After: first && taken}
		}
		return testcluster.Fault{}
	})
	err := run()
	w.proxy.Intercept(nil)
	if !wasCut {
		w.must(err)
	}
	return wasCut
}

// expireLease saves the fifteen seconds that a dead run's Lease would last.
func (w *world) expireLease() {
	if w.exists(stateLease) {
		w.edit(stateLease, "spec: {holderIdentity: ''}")
	}
}

func TestACrashAtAnyWrite(t *testing.T) {
	t.Parallel()
	type version struct {
		set       []string
		resources []string
	}
	first := version{of(configMap("a"), service("s", "ports: [{port: 80}]")), of(theSet, manifest("m", configMap("one")))}
	second := version{of(configMap("b"), service("s", "ports: [{port: 81}]")), of(theSet)}
	for name, next := range map[string]*version{
		"create":   &first,
		"update":   &second,
		"replace":  {first.set, of(theSet, manifest("m", configMap("two")))},
		"destroy":  nil,
		"rollback": &first,
	} {
		for _, taken := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, taken %t", name, taken), func(t *testing.T) {
				w := newWorld(t)
				apply := func(v version) error { w.set(v.set...); _, err := w.try(v.resources...); return err }
				crash := func(n int) bool {
					if name != "create" {
						w.must(apply(first))
					}
					if name == "rollback" {
						w.must(apply(second))
					}
					defer w.expireLease()
					return w.cut(n, taken, func() error {
						if next == nil {
							return w.tryDestroy()
						}
						if name == "rollback" {
							_, err := w.tryRollback(applier.RollbackOptions{})
							return err
						}
						return apply(*next)
					})
				}
				destroy := func(n int) {
					w.destroy()
					w.equal(fmt.Sprint("left after a cut at write ", n), w.inventory(), []string{})
					w.absent(stateSecret, stateLease)
					w.equal(fmt.Sprint("revisions left after a cut at write ", n), len(w.blobs()), 0)
				}
				n := 0
				for ; crash(n); n++ {
					// The set is as it first was, so a stale fingerprint would leave it half applied.
					w.must(apply(version{first.set, of(theSet, manifest("other", configMap("three")))}))
					w.equal(fmt.Sprint("objects after a cut at write ", n), w.inventory(), of("configmaps/a", "configmaps/three", "services/s"))
					w.equal("port", w.live(service("s", ""), ".spec.ports[*].port"), 80)
					// That revision is whole, even where it reuses what the run that was cut had set out to store.
					if name == "update" {
						recovered := w.state().History.Last
						w.must(apply(second))
						w.rollback(recovered)
						w.equal(fmt.Sprint("objects rolled back after a cut at write ", n), w.inventory(), of("configmaps/a", "configmaps/three", "services/s"))
					}
					destroy(n)
					crash(n)
					destroy(n)
				}
				w.equal("at least seven writes were cut", n >= 7, true)
			})
		}
	}
}

func TestACrashAtAnyWriteOfADisksGrowth(t *testing.T) {
	t.Parallel()
	for _, taken := range []bool{false, true} {
		t.Run(fmt.Sprint("taken ", taken), func(t *testing.T) {
			w := newWorld(t)
			w.secrets["PW"] = "hunter2hunter2"
			db := statefulSet("db", "persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}")
			sized := func(size int) string {
				return manifest("db", strings.NewReplacer("1Gi", fmt.Sprint(size, "Gi"), "image: api", "image: api, env: [{name: PW, value: '${secret.PW}'}]").Replace(db))
			}
			w.apply(sized(1))
			w.edit(db, "{metadata: {annotations: {theirs: kept}}, spec: {replicas: 0, template: {metadata: {annotations: {restarted: once}}}}}")
			const unchanged = ".metadata.annotations}{.spec.replicas}{.spec.template"
			before, n := w.live(db, unchanged), 0
			for ; w.cut(n, taken, func() error { _, err := w.try(sized(n + 2)); return err }); n++ {
				w.expireLease()
				if saved := string(w.state().Resources["db"].Objects[0].Replacement); strings.Contains(saved, "hunter2") {
					t.Errorf("the state holds a secret: %s", saved)
				}
				w.apply(sized(n + 2))
				w.equal(fmt.Sprint("the StatefulSet after a cut at write ", n), w.live(db, unchanged), before)
				w.equal("size", w.live(db, ".spec.volumeClaimTemplates[0].spec.resources.requests.storage"), fmt.Sprint(n+2, "Gi"))
				w.equal("how Alchemy manages it", w.live(db, `.metadata.managedFields[?(@.manager=="alchemy")].operation`), "Apply")
			}
			w.equal("at least eight writes were cut", n >= 8, true)
		})
	}
}

func TestWithNoUIDSavedAnObjectIsOursWhileOneFieldIs(t *testing.T) {
	w := newWorld(t)
	partly, wholly := configMap("partly", "data: {a: mine, b: mine}"), configMap("wholly", "data: {a: mine}")
	w.set(partly, wholly)
	var created atomic.Bool
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		switch {
		case !r.IsWrite():
		case strings.HasPrefix(describe(r), "PATCH configmaps/"):
			created.Store(true)
		case created.Load():
			return testcluster.Fault{Status: http.StatusBadRequest}
		}
		return testcluster.Fault{}
	})
	w.fails(of(theSet), "saving the state")
	w.proxy.Intercept(nil)
	w.expireLease()
	w.edit(partly, "data: {a: edited}")
	w.edit(wholly, "data: {a: edited}")
	w.destroy()
	w.absent(partly)
	w.present(wholly)
	w.contains(w.said(), "wholly is left")
}

func TestAFifthOfAllRequestsFail(t *testing.T) {
	w := newWorld(t)
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 2))
	faults := []testcluster.Fault{{Status: 429}, {Status: 500}, {Status: 503}, {Reset: true}}
	w.proxy.Intercept(func(testcluster.Request) (fault testcluster.Fault) {
		mu.Lock()
		defer mu.Unlock()
		if random.IntN(5) == 0 {
			fault = faults[random.IntN(len(faults))]
			fault.After = random.IntN(2) == 0
		}
		return fault
	})
	w.options.RetryTimeout = 3 * time.Minute // the default is enough on an idle machine
	var resources []string
	for n := range 100 {
		resources = append(resources, fmt.Sprintf("w%d: {kind: Deployment, image: web, replicas: 0}", n))
	}
	w.apply(resources...)
	w.equal("objects", w.inventory(), slices.Concat(names("deployments/w", 0, 100), names("serviceaccounts/w", 0, 100), names("services/w", 0, 100)))
	w.equal("recorded", len(w.recorded()), 300)
	w.destroy()
	w.equal("what is left", w.inventory(), []string{})
}

func TestABareNamespaceThatAKilledRunAppliedTwiceIsItsOwn(t *testing.T) {
	w := newWorld(t)
	bare := namespace("NS-more")
	// Only the last save is an update.
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.Method == http.MethodPut && strings.Contains(r.Path, "/secrets/") {
			return testcluster.Fault{Status: http.StatusBadRequest}
		}
		return testcluster.Fault{}
	})
	w.fails(of(manifest("a", bare), manifest("b", bare, "dependsOn: [a]")), "saving the state")
	w.proxy.Intercept(nil)
	w.expireLease()
	w.destroy()
	w.inOrder("DELETE namespaces/" + w.ns + "-more")
}
