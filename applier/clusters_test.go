package applier_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// These share a second cluster, which they stop and disturb, so they take turns.
func TestSeveralClusters(t *testing.T) {
	t.Parallel()
	far := testcluster.Start(t, testcluster.Options{NoControllers: true})
	onFar := fmt.Sprintf("cluster: {kubeconfig: '%s'}", far.Kubeconfig)
	both := func(t *testing.T) (near, there *world) {
		near = worldOn(t, testcluster.Shared(t))
		near.options.RetryTimeout = 300 * time.Millisecond
		there = worldIn(t, far, "shop", near.ns)
		there.create("admin", namespace("NS"))
		return near, there
	}

	t.Run("a move", func(t *testing.T) {
		w, there := both(t)
		w.apply(manifest("a", configMap("a")))
		renamed := filepath.Join(w.dir, "far")
		content, err := os.ReadFile(far.Kubeconfig)
		w.must(err)
		w.must(os.WriteFile(renamed, regexp.MustCompile(`(?m): test$`).ReplaceAll(content, []byte(": far")), 0o600))
		changes := w.apply(manifest("a", configMap("a"), "cluster: {kubeconfig: far}")).Changes
		w.contains(summary(changes), "replace a")
		clusters := map[applier.Action]string{}
		for _, o := range changes.Resources[0].Objects {
			clusters[o.Action] = o.Cluster
		}
		w.equal("the delete names the cluster that it leaves", clusters, map[applier.Action]string{applier.Create: "", applier.Delete: testcluster.Context})
		w.absent(configMap("a"))
		there.present(configMap("a"))
		w.destroy()
		there.absent(configMap("a"))
	})

	t.Run("drift names the cluster", func(t *testing.T) {
		w, there := both(t)
		resources := of(manifest("a", configMap("a")), manifest("b", configMap("a"), onFar))
		planned := w.apply(resources...).Changes.Resources
		w.remove(configMap("a"))
		there.remove(configMap("a"))
		report, err := w.applier().Drift(t.Context(), w.stack(resources...), applier.DriftOptions{})
		w.must(err)
		w.equal("drifted objects", len(report.Objects), 2)
		w.equal("two contexts with one name look alike", planned[0].Cluster == planned[1].Cluster, false)
		for i, found := range report.Objects {
			w.equal("it is named", found.Cluster != "", true)
			w.equal("the cluster of "+found.Resource, found.Cluster, planned[i].Cluster)
		}
	})

	t.Run("cluster.id", func(t *testing.T) {
		w, there := both(t)
		id := there.uid(namespace("kube-system"))
		w.fails(of(manifest("a", configMap("a"), "cluster: {id: '"+id+"'}")), "this is another cluster")
		w.equal("writes", w.allWrites(), []string{})
		w.apply(manifest("a", configMap("a"), fmt.Sprintf("cluster: {kubeconfig: '%s', id: '%s'}", far.Kubeconfig, id)))
	})

	t.Run("a stored connection that leads elsewhere", func(t *testing.T) {
		w, there := both(t)
		point := func(at *testcluster.Cluster) {
			content, err := os.ReadFile(at.Kubeconfig)
			w.must(err)
			w.must(os.WriteFile(filepath.Join(w.dir, "kubeconfig"), content, 0o600))
		}
		point(far)
		w.apply(manifest("a", configMap("a"), "cluster: {kubeconfig: kubeconfig}"))
		w.create("someone", configMap("a"))
		point(w.cluster)
		w.refused(w.tryDestroy(), "now leads to another cluster")
		w.present(configMap("a"))
		there.present(configMap("a"))
	})

	t.Run("unreachable", func(t *testing.T) {
		w, there := both(t)
		moved, manifests := w.neighbour("moved"), w.neighbour("manifests")
		moved.options.RetryTimeout, manifests.options.RetryTimeout = w.options.RetryTimeout, w.options.RetryTimeout
		w.apply("web: {kind: Deployment, image: web, "+onFar+"}", anchor)
		moved.apply(manifest("a", configMap("a"), onFar))
		manifests.apply(manifest("b", configMap("b"), onFar))
		far.Stop()

		w.destroy()
		w.contains(w.said(), "warning web", "stay recorded")
		w.equal("recorded", w.recorded(), of("web: Deployment web", "web: Service web", "web: ServiceAccount web"))
		manifests.refused(manifests.tryDestroy(), "unreachable")
		moved.apply(manifest("a", configMap("a")))
		moved.contains(moved.said(), "state forget a --old")
		moved.equal("recorded", moved.recorded(), of("a: ConfigMap a", "a: ConfigMap a"))
		_, err := moved.applier().Forget(t.Context(), moved.stack().Stack, "a", true)
		moved.must(err)
		moved.equal("recorded after forget --old", moved.recorded(), of("a: ConfigMap a"))
		moved.equal("changes", moved.plan(manifest("a", configMap("a"))).Empty(), true)

		far.Restart()
		w.options.RetryTimeout, manifests.options.RetryTimeout = 0, 0
		w.destroy()
		manifests.destroy()
		there.equal("what is left", there.inventory(), of("configmaps/a"))
	})

	t.Run("refused credentials are not unreachable", func(t *testing.T) {
		w, _ := both(t)
		door := far.Proxy(t)
		w.apply("web: {kind: Deployment, image: web, cluster: {kubeconfig: '" + door.Kubeconfig + "'}}")
		door.Intercept(func(testcluster.Request) testcluster.Fault { return testcluster.Fault{Status: 401, Message: "expired"} })
		w.refused(w.tryDestroy(), "expired")
	})

	t.Run("partial discovery", func(t *testing.T) {
		w := worldOn(t, far)
		instance := manifest("w", widget("v1", "w"))
		w.create("admin", crd("v1"))
		w.eventually("the kind is served", func() bool { _, err := w.try(instance); return err == nil })
		api := doc("apiregistration.k8s.io/v1", "APIService", "v1.NS.test")
		w.edit(api, "{metadata: {labels: null}, spec: {insecureSkipTLSVerify: true, service: {namespace: default, name: nowhere}}}")
		w.eventually("the API is down", func() bool {
			changes, err := w.applier().Plan(t.Context(), w.stack(anchor))
			return err == nil && strings.Contains(summary(changes), "is down")
		})
		w.apply(instance, anchor)
		w.fails(of(anchor), "the API NS.test is down")
		w.equal("recorded", w.recorded(), of("anchor: ConfigMap anchor", "w: Widget w"))
	})
}
