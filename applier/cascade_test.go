package applier_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	moreNamespace = manifest("ns", namespace("NS-more"))
	anchor        = manifest("anchor", configMap("anchor"))
)

// refusesDataLoss wants the apply refused with no write, and then done with the flag.
func (w *world) refusesDataLoss(resources []string, words ...string) {
	w.Helper()
	w.fails(resources, append(words, "--allow-data-loss")...)
	w.equal("writes", w.allWrites(), []string{})
	w.options.AllowDataLoss = true
	w.apply(resources...)
}

func TestANamespaceWithAForeignClaimIsNotDeleted(t *testing.T) {
	w := newWorld(t)
	w.apply(moreNamespace, anchor)
	w.create("someone", pvc("theirs, namespace: NS-more"))
	w.create("someone", configMap("note, namespace: NS-more"))
	w.contains(summary(w.plan(anchor)), "[ConfigMap NS-more/note PersistentVolumeClaim NS-more/theirs]")
	w.refused(w.tryDestroy(), "PersistentVolumeClaim NS-more/theirs")
	w.refusesDataLoss(of(anchor), "PersistentVolumeClaim NS-more/theirs")
	w.absent(namespace("NS-more"))
}

func TestANamespaceWithAnotherStacksObjectIsNotDeleted(t *testing.T) {
	w := newWorld(t)
	w.apply(moreNamespace, anchor)
	w.neighbour("guest").apply(manifest("c", configMap("c, namespace: NS-more")))
	worldIn(t, w.cluster, "tenant", w.ns+"-more").apply(anchor)
	w.refusesDataLoss(of(anchor), "ConfigMap NS-more/c of stack guest", "the state alchemy.tenant.default")
}

func TestNothingIsDeletedFromUnderWhatStays(t *testing.T) {
	w := newWorld(t)
	wanted := manifest("wanted", configMap("wanted, namespace: NS-more"))
	w.apply(moreNamespace, wanted, manifest("kept", configMap("kept, namespace: NS-more"), "retain: true"))
	w.options.AllowDataLoss = true
	w.contains(summary(w.plan(wanted)), "delete Namespace NS-more unverified: false  [ConfigMap NS-more/wanted]", "delete ConfigMap kept unverified: false it goes with Namespace NS-more")
	w.options.AllowDataLoss = false
	w.contains(summary(w.apply(wanted).Changes), "none Namespace NS-more unverified: false kept: deleting it would take ConfigMap NS-more/kept, which stays")
	w.noDeletes()
	w.equal("recorded", w.recorded(), of("wanted: ConfigMap wanted"))
}

func TestACRDWithForeignInstancesIsNotDeleted(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("crd", crd("v1")), manifest("w", widget("v1", "ours")), anchor)
	w.create("someone", widget("v1", "theirs"))
	w.create("operator", widget("v1", "child, ownerReferences: [{apiVersion: NS.test/v1, kind: Widget, name: ours, uid: '"+w.uid(widget("v1", "ours"))+"'}]"))
	w.refusesDataLoss(of(anchor), "not this stack's: Widget NS/theirs (")
}

func TestAClusterScopedInstanceIsTracedToItsNamespacedOwner(t *testing.T) {
	w := newWorld(t)
	w.apply(manifest("crd", strings.Replace(crd("v1"), "Namespaced", "Cluster", 1)), anchor)
	w.create("someone", configMap("theirs"))
	widgets := w.cluster.Dynamic.Resource(kubeschema.GroupVersionResource{Group: w.ns + ".test", Version: "v1", Resource: "widgets"})
	for _, owner := range of("anchor", "theirs") {
		_, child := w.api(widget("v1", "of-"+owner+", ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: "+owner+", uid: '"+w.uid(configMap(owner))+"'}]"))
		_, err := widgets.Create(t.Context(), child, metav1.CreateOptions{})
		w.must(err)
	}
	w.refusesDataLoss(of(anchor), "not this stack's: Widget of-theirs (")
}

func statefulSet(name, rest string) string {
	return doc("apps/v1", "StatefulSet", name, "spec: {serviceName: db, "+podTemplate("db", "")+
		", volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], "+rest+"}")
}

func TestAnApplyDeletesNoVolumeClaim(t *testing.T) {
	for name, c := range map[string]struct{ before, after []string }{
		"directly":            {of(manifest("v", pvc("data-db-1"))), nil},
		"through whenDeleted": {of(manifest("db", statefulSet("db", "replicas: 0, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}"))), nil},
		"through whenScaled": {
			of(manifest("db", statefulSet("db", "replicas: 2, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}"))),
			of(manifest("db", statefulSet("db", "replicas: 1, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}")))},
		"through a later first ordinal": {
			of(manifest("db", statefulSet("db", "replicas: 2, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}"))),
			of(manifest("db", statefulSet("db", "replicas: 2, ordinals: {start: 2}, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}")))},
		"through a first ordinal that is no longer sent": {
			of(manifest("db", statefulSet("db", "replicas: 1, ordinals: {start: 1}, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}"))),
			of(manifest("db", statefulSet("db", "replicas: 1, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}")))},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.create("controller", pvc("data-db-1"))
			w.apply(append(c.before, anchor)...)
			w.refusesDataLoss(append(c.after, anchor), "PersistentVolumeClaim NS/data-db-1")
		})
	}
}

func TestHandingTheCountToAnAutoscalerIsNoScaleDown(t *testing.T) {
	w := newWorld(t)
	const policy = "persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}"
	w.create("controller", pvc("data-db-1"))
	w.apply(manifest("db", statefulSet("db", "replicas: 2, "+policy)))
	uncounted := manifest("db", statefulSet("db", "minReadySeconds: 5, "+policy))
	w.fails(of(uncounted), "scaling down", "PersistentVolumeClaim NS/data-db-1")

	w.apply(uncounted, manifest("scaler", doc("autoscaling/v2", "HorizontalPodAutoscaler", "db",
		"spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}}")))
	w.equal("replicas", w.live(statefulSet("db", policy), ".spec.replicas"), "2")
}

func TestDestroyDeletesTheStacksOwnClaimsAndListsThem(t *testing.T) {
	w := newWorld(t)
	w.apply(moreNamespace, anchor, manifest("db", statefulSet("db, namespace: NS-more", "replicas: 0")), "web: {kind: Deployment, image: web, namespace: NS-more}")
	w.create("controller", pvc("data-db-0, namespace: NS-more"))
	w.fails(of(anchor), "would lose the data of PersistentVolumeClaim NS-more/data-db-0")

	// The first destroy gets only as far as the StatefulSet.
	w.failOn("DELETE namespaces/"+w.ns+"-more", 400)
	w.refused(w.tryDestroy(), "not today")
	w.absent(statefulSet("db, namespace: NS-more", "replicas: 0"))
	w.proxy.Intercept(nil)
	result, err := w.applier().Destroy(t.Context(), w.stack())
	w.must(err)
	w.contains(summary(result.Changes), "[PersistentVolumeClaim NS-more/data-db-0]")
}

func TestWhatWentWithItsNamespaceOrCRDIsAppliedAgain(t *testing.T) {
	for name, c := range map[string]struct{ container, inside string }{
		"Namespace": {namespace("NS-more"), configMap("inside, namespace: NS-more")},
		"CRD":       {crd("v1"), widget("v1", "inside")},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			container, inside := manifest("container", c.container), manifest("inside", c.inside)
			w.apply(container, inside)
			w.options.AllowDataLoss = true
			w.apply(inside)
			w.eventually("it is gone", func() bool { return !w.exists(c.container) })
			w.apply(container, inside)
			w.present(c.inside)
		})
	}
}
