package applier_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// These tests are about what a delete takes with it. Their server has no garbage collector: random_graphs_test.go has one.

func bareWorld(t *testing.T) *world {
	t.Parallel()
	return worldOn(t, testcluster.Bare(t))
}

// ownedBy is the metadata that gives an object these owners.
func (w *world) ownedBy(owners ...string) string {
	var refs []string
	for _, owner := range owners {
		_, o := w.api(owner)
		refs = append(refs, fmt.Sprintf("{apiVersion: %s, kind: %s, name: %s, uid: '%s'}", o.GetAPIVersion(), o.GetKind(), o.GetName(), w.uid(owner)))
	}
	return "ownerReferences: [" + strings.Join(refs, ", ") + "]"
}

func (w *world) own(document string, owners ...string) {
	w.edit(document, "metadata: {"+w.ownedBy(owners...)+"}")
}

var (
	theWidgetCRD = manifest("crd", crd("v1"))
	database     = widget("v1", "db")
)

func TestAPVCIsTracedThroughItsOwners(t *testing.T) {
	w := bareWorld(t)
	w.apply(theWidgetCRD, manifest("db", database), anchor)
	w.create("operator", configMap("between, "+w.ownedBy(database)))
	w.create("operator", pvc("data, "+w.ownedBy(configMap("between"))))
	w.create("operator", pvc("shared, "+w.ownedBy(database, configMap("anchor"))))
	w.create("operator", doc("v1", "Pod", "db-0, "+w.ownedBy(database), "spec: {containers: [{name: c, image: i}]}"))
	w.create("operator", pvc("db-0-scratch, "+w.ownedBy(doc("v1", "Pod", "db-0"))))
	w.contains(summary(w.plan(theWidgetCRD, anchor)), "[PersistentVolumeClaim NS/data PersistentVolumeClaim NS/db-0-scratch]")
	w.refusesDataLoss(of(theWidgetCRD, anchor), "deleting Widget NS/db would also delete PersistentVolumeClaim NS/data (")
}

func TestAPVCThatGainsAnOwnerAfterThePlanIsSafe(t *testing.T) {
	w := bareWorld(t)
	w.apply(manifest("c", configMap("c")), anchor)
	w.options.Approve = func(*applier.Changes) error {
		w.create("operator", pvc("data, "+w.ownedBy(configMap("c"))))
		return nil
	}
	w.fails(of(anchor), "as it is now, deleting ConfigMap NS/c would also delete PersistentVolumeClaim NS/data")
	w.noDeletes()
}

func TestEachDeleteOfAChainAsksAgain(t *testing.T) {
	w := bareWorld(t)
	w.apply(manifest("last", configMap("last")), manifest("first", configMap("first"), "dependsOn: [last]"), anchor)
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if describe(r) == "DELETE configmaps/first" {
			w.create("operator", pvc("data, "+w.ownedBy(configMap("last"))))
		}
		return testcluster.Fault{}
	})
	w.fails(of(anchor), "deleting ConfigMap NS/last would also delete PersistentVolumeClaim NS/data")
	w.present(configMap("last"))
}

func TestWhatStaysIsReleasedFromItsOwner(t *testing.T) {
	w := bareWorld(t)
	w.apply(manifest("c", configMap("c")), manifest("kept", pvc("kept"), "retain: true"), anchor)
	w.own(pvc("kept"), configMap("c"))
	w.own(configMap("anchor"), configMap("c"))
	w.contains(summary(w.apply(anchor).Changes), "it is first removed as an owner of ", "PersistentVolumeClaim NS/kept", "ConfigMap NS/anchor")
	w.inOrder("PATCH persistentvolumeclaims/kept", "DELETE configmaps/c")
	w.equal("owners", w.live(pvc("kept"), ".metadata.ownerReferences")+w.live(configMap("anchor"), ".metadata.ownerReferences"), "")
}

func TestARetainedPVCOutlivesARetentionPolicy(t *testing.T) {
	w := bareWorld(t)
	db := func(replicas int) string {
		return manifest("db", statefulSet("db", fmt.Sprintf("replicas: %d, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}", replicas)))
	}
	kept := manifest("kept", pvc("data-db-0"), "retain: true")
	w.apply(db(1), kept)
	w.own(pvc("data-db-0"), statefulSet("db", ""))
	w.options.AllowDataLoss = true
	w.fails(of(db(0), kept), "data-db-0, which is retained: set whenScaled to Retain")
	w.options.AllowDataLoss = false
	w.apply(kept)
	w.inOrder("PATCH statefulsets/db", "PATCH persistentvolumeclaims/data-db-0", "DELETE statefulsets/db")
}

func TestNoFlagTakesAProtectedObjectWithItsOwner(t *testing.T) {
	w := bareWorld(t)
	disk := manifest("disk", pvc("disk"), "protect: true")
	w.apply(manifest("c", configMap("c")), disk)
	w.own(pvc("disk"), configMap("c"))
	w.options.AllowDataLoss = true
	w.fails(of(disk), "disk is protected, and this would delete ConfigMap NS/c, and PersistentVolumeClaim NS/disk with it")
	w.equal("writes", w.allWrites(), []string{})
}

func TestAVolumeAndItsPVCStayForEachOther(t *testing.T) {
	w := bareWorld(t)
	volume := doc("v1", "PersistentVolume", "NS", "spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], persistentVolumeReclaimPolicy: Delete, csi: {driver: none.test, volumeHandle: h}}")
	data := manifest("data", pvc("data"))
	w.apply(manifest("pv", volume), data)
	w.edit(volume, w.expand("spec: {claimRef: {namespace: NS, name: data, uid: '"+w.uid(pvc("data"))+"'}}"))
	w.edit(volume, "status: {phase: Bound}", "status")
	w.fails(of(data), "deleting PersistentVolume NS would lose its data")
	w.apply(manifest("pv", volume, "retain: true"), data)
	w.destroy()
	w.contains(w.said(), "NS/data kept: deleting it would take PersistentVolume NS, which stays")
	w.present(volume, pvc("data"))
}

func TestRecreatingACustomResourceWithAFinalizer(t *testing.T) {
	w := bareWorld(t)
	definition := manifest("crd", strings.ReplaceAll(crd("v1"), "x-kubernetes-preserve-unknown-fields: true",
		"properties: {size: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf, message: is immutable}]}}"))
	w.apply(definition, manifest("db", doc("NS.test/v1", "Widget", "db", "size: 1")))
	w.edit(database, "metadata: {finalizers: [example.test/disks]}")
	w.options.Recreate = true
	w.fails(of(definition, manifest("db", doc("NS.test/v1", "Widget", "db", "size: 2"))), "its finalizer example.test/disks", "--allow-data-loss")
	w.equal("writes", w.allWrites(), []string{})
}

func TestARoleThatCannotListPVCs(t *testing.T) {
	w := bareWorld(t)
	const rbac = "rbac.authorization.k8s.io"
	w.create("admin", doc(rbac+"/v1", "Role", "some", "rules: [{apiGroups: ['', apps, coordination.k8s.io], resources: [secrets, leases, configmaps, services, serviceaccounts, deployments, statefulsets], verbs: ['*']}]"))
	w.create("admin", doc(rbac+"/v1", "RoleBinding", "some", "roleRef: {apiGroup: "+rbac+", kind: Role, name: some}, subjects: [{kind: User, name: NS}]"))
	w.proxy = w.cluster.User(t, w.ns).Proxy(t)
	w.options.Kubeconfig = w.proxy.Kubeconfig
	db := manifest("db", statefulSet("db", "replicas: 0"))
	w.apply(db, web, manifest("c", configMap("c")), anchor)
	w.apply(db, anchor)
	w.absent(webDeployment, configMap("c"))
	w.refusesDataLoss(of(anchor), "needs `list` on persistentvolumeclaims in the namespace NS")
}

func crdWithFields(fields string) string {
	return strings.ReplaceAll(crd("v1"), "x-kubernetes-preserve-unknown-fields: true", "properties: {spec: {type: object, properties: {"+fields+"}}}")
}

func TestACRDLosesNoFieldThatOthersHaveSet(t *testing.T) {
	w := bareWorld(t)
	ours := manifest("ours", doc("NS.test/v1", "Widget", "ours", "spec: {a: x}"))
	w.apply(manifest("crd", crdWithFields("a: {type: string}, b: {type: string}, c: {type: string, default: x}")), ours)
	w.create("someone", doc("NS.test/v1", "Widget", "theirs", "spec: {b: x}"))
	w.apply(manifest("crd", crdWithFields("b: {type: string}")), ours)
	narrow := of(manifest("crd", crdWithFields("d: {type: string}")), ours)
	w.contains(summary(w.plan(narrow...)), "this removes spec.b of Widget NS/theirs")
	w.refusesDataLoss(narrow, "would remove spec.b of Widget NS/theirs (")
}

func TestWhatAChartFoundInTheClusterIsLeftAsItWas(t *testing.T) {
	w := bareWorld(t)
	w.create("someone", namespace("NS-more"))
	w.create("someone", crdWithFields("a: {type: string}, b: {type: string}"))
	w.chart(configMap("c"))
	w.file("chart/crds/widget.yaml", crdWithFields("a: {type: string}"))
	app := "app: {kind: HelmChart, chart: ./chart, namespace: NS-more, createNamespace: true}"
	w.contains(summary(w.apply(app).Changes), "would remove a field or a version from a CRD that the stack did not create")
	w.contains(w.live(crd("v1"), ".spec.versions"), `"b"`)
	w.equal("changes", w.plan(app).Empty(), true)
	w.destroy()
	w.present(namespace("NS-more"), crd("v1"))
	w.absent(configMap("c, namespace: NS-more"), stateSecret)
}

func TestOthersObjectsCountOnlyInANamespaceThatWasAdopted(t *testing.T) {
	w := bareWorld(t)
	w.create("someone", namespace("NS-more"))
	preview := manifest("preview", namespace("NS-preview"))
	w.apply(moreNamespace, preview, anchor)
	w.create("someone", secret("key, namespace: NS-more"))
	w.create("someone", secret("certificate, namespace: NS-preview"))
	w.apply(moreNamespace, anchor)
	w.absent(namespace("NS-preview"))
	w.refusesDataLoss(of(anchor), "not this stack's: Secret NS-more/key (")
}

func TestConfigThatIsInUseWaitsInTheState(t *testing.T) {
	w := bareWorld(t)
	version := func(config string) {
		w.set(configMap(config), deployment("envFrom: [{configMapRef: {name: "+config+"}}]"))
		w.apply(theSet)
	}
	version("one")
	version("two")
	w.inOrder("PATCH deployments/api", "DELETE configmaps/one")

	pod := doc("v1", "Pod", "api-1, "+w.ownedBy(deployment("")), "spec: {containers: [{name: c, image: i, envFrom: [{configMapRef: {name: two}}]}]}")
	w.create("controller", pod)
	version("three")
	w.equal("recorded", w.recorded(), of("set: ConfigMap three", "set: ConfigMap two", "set: Deployment api"))
	w.contains(summary(w.plan(theSet)), "none set", "kept until no pod or pod template uses it, as Pod NS/api-1 does")

	changes, err := w.applier().PreviewDestroy(t.Context(), w.stack())
	w.must(err)
	w.contains(summary(changes), "delete ConfigMap two")

	w.edit(pod, "status: {phase: Succeeded}", "status")
	w.apply(theSet)
	w.equal("writes", w.writes(), of("DELETE configmaps/two"))
}

func TestTheEndOfAWaitDeletesWhatIsNoLongerUsed(t *testing.T) {
	w := bareWorld(t)
	account := doc("v1", "ServiceAccount", "a")
	pod := doc("v1", "Pod", "user", "spec: {serviceAccountName: a, containers: [{name: c, image: i}]}")
	w.apply(manifest("account", account), anchor)
	w.create("someone", pod)
	w.apply(anchor)
	w.equal("writes", w.allWrites(), []string{})

	w.options.Wait = true
	w.options.Events = func(e applier.Event) {
		if e.Resource == "anchor" {
			w.edit(pod, "status: {phase: Succeeded}", "status")
		}
	}
	w.apply(anchor)
	w.absent(account)
	w.equal("recorded", w.recorded(), of("anchor: ConfigMap anchor"))
}

func TestAHookThatIsNoLongerRenderedStaysWithItsRelease(t *testing.T) {
	w := bareWorld(t)
	w.chart(secret("once, annotations: {helm.sh/hook: pre-install}"), configMap("one"))
	w.apply(theChart)
	w.chart(configMap("two"))
	w.apply(theChart)
	w.apply("renamed: {kind: HelmChart, chart: ./chart, releaseName: app}")
	w.present(secret("once"))
	w.destroy()
	w.absent(secret("once"))
}

func TestAPasswordStaysWhileItsChartsPVCsDo(t *testing.T) {
	w := bareWorld(t)
	w.chart(secret("password", "stringData: {p: '{{ randAlphaNum 20 }}'}"), secret("plain", "stringData: {p: fixed}"), statefulSet("db", "replicas: 1"))
	w.apply(theChart, anchor)
	w.apply(anchor)
	w.absent(secret("password"))

	w.apply(theChart, anchor)
	w.create("controller", pvc("data-db-0"))
	password := w.live(secret("password"), ".data.p")
	w.contains(summary(w.apply(anchor).Changes), "the data in PersistentVolumeClaim NS/data-db-0 may need its generated values")
	w.absent(secret("plain"))
	w.apply(theChart, anchor)
	w.equal("the password", w.live(secret("password"), ".data.p"), password)
}

func TestAnObjectThatIsInItsReplacementsWayGoesFirst(t *testing.T) {
	w := bareWorld(t)
	named := func(name string) string { return service(name, "ports: [{port: 80}]") }
	w.apply(manifest("s", named("old")))
	w.edit(named("old"), "metadata: {annotations: {theirs: kept}}")
	refuses := func(always bool) {
		w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
			if describe(r) == "PATCH services/new" && (always || w.exists(named("old"))) {
				return testcluster.Fault{Status: 400, Message: "the host is taken"}
			}
			return testcluster.Fault{}
		})
	}
	refuses(true)
	w.fails(of(manifest("s", named("new"))), "the host is taken")
	w.inOrder("DELETE services/old", "PATCH services/new", "POST NS/services")
	w.equal("what someone else had set", w.live(named("old"), ".metadata.annotations.theirs"), "kept")

	refuses(false)
	w.create("operator", pvc("data, "+w.ownedBy(named("old"))))
	w.options.AllowDataLoss = true
	w.fails(of(manifest("s", named("new"))), "Service NS/old is in its way, and is not deleted first")
	w.noDeletes()

	w.edit(pvc("data"), "metadata: {ownerReferences: null}")
	w.apply(manifest("s", named("new")))
	w.equal("writes", w.writes(), of("DELETE services/old", "PATCH services/new"))
	w.equal("recorded", w.recorded(), of("s: Service new"))
}

func TestDestroyCostsInProportionToItsCharts(t *testing.T) {
	t.Parallel()
	cost := func(charts int) (requests, bytes int) {
		w := worldOn(t, testcluster.Bare(t))
		w.chart(configMap("'{{ .Release.Name }}'"))
		var resources []string
		for n := range charts {
			resources = append(resources, fmt.Sprintf("r%d: {kind: HelmChart, chart: ./chart, namespace: NS-more, createNamespace: true}", n))
		}
		w.apply(resources...)
		w.destroy()
		lists := 0
		for _, r := range w.proxy.Requests() {
			lists += strings.Count(r.Path, "/persistentvolumeclaims")
		}
		w.atMost("lists of PVCs", lists, 25) // how many deletes share one depends on timing
		return len(w.proxy.Requests()), w.proxy.Bytes()
	}
	fewRequests, fewBytes := cost(5)
	requests, bytes := cost(50)
	if requests > 12*fewRequests || bytes > 12*fewBytes {
		t.Errorf("ten times the charts took %d requests and %d bytes, against %d and %d", requests, bytes, fewRequests, fewBytes)
	}
}

func TestAnApplyThatDeletesNothingAsksAboutNoDelete(t *testing.T) {
	w := bareWorld(t)
	for n := range 2 {
		w.apply(manifest("crd", crdWithFields("a: {type: string}"+when(n > 0, ", b: {type: string}"))), manifest("db", statefulSet("db", fmt.Sprint("replicas: ", 2-n))), moreNamespace)
		for _, r := range w.proxy.Requests() {
			if strings.HasSuffix(r.Path, "/persistentvolumeclaims") || strings.HasSuffix(r.Path, "/pods") || strings.HasSuffix(r.Path, "/widgets") {
				t.Errorf("a needless request: %s %s", r.Method, r.Path)
			}
		}
	}
}

func TestAPasswordThatItsChartLooksUpStaysAfterAnUpgrade(t *testing.T) {
	w := bareWorld(t)
	w.chart(`{{ $p := dig "data" "p" "" (lookup "v1" "Secret" .Release.Namespace "password") }}{{ if not $p }}{{ $p = randAlphaNum 20 | b64enc }}{{ end }}`,
		secret("password", "data: {p: '{{ $p }}'}"), configMap("c", "data: {v: '{{ .Values.v }}'}"), statefulSet("db", "replicas: 1"))
	w.apply(theChart)
	w.create("controller", pvc("data-db-0"))
	w.apply("app: {kind: HelmChart, chart: ./chart, values: {v: two}}")
	w.destroy()
	w.present(secret("password"))
}

func TestAPasswordStaysAfterAMoveToAnotherDigestKey(t *testing.T) {
	w := bareWorld(t)
	other := w.neighbour("other")
	w.chart(secret("password", "stringData: {p: '{{ randAlphaNum 20 }}'}"), statefulSet("db", "replicas: 1"))
	w.apply(theChart)
	w.create("controller", pvc("data-db-0"))
	other.apply(anchor)
	_, err := other.applier().Move(t.Context(), other.stack().Stack, applier.MoveOptions{Stack: w.name})
	w.must(err)
	other.destroy()
	w.present(secret("password"))
}

func TestNoFlagTakesWhatAnotherStackProtects(t *testing.T) {
	scaled := func(replicas string) string {
		return manifest("db", statefulSet("db", "replicas: "+replicas+", persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}"))
	}
	for name, c := range map[string]struct{ before, after, theirs, owner string }{
		"with a Namespace":  {before: moreNamespace, after: withValue("x", "x"), theirs: pvc("data, namespace: NS-more")},
		"with a scale-down": {before: scaled("2"), after: scaled("1"), theirs: pvc("data-db-1")},
		"with its owner":    {before: withValue("owner", "x"), after: withValue("x", "x"), theirs: configMap("theirs"), owner: configMap("owner")},
	} {
		t.Run(name, func(t *testing.T) {
			w := bareWorld(t)
			w.apply(c.before)
			w.neighbour("other").apply(manifest("data", c.theirs, "protect: true"))
			if c.owner != "" {
				w.own(c.theirs, c.owner)
			}
			w.options.AllowDataLoss, w.options.TakeOver = true, true
			w.fails(of(c.after), "data of stack other is protected")
			w.equal("writes", w.allWrites(), []string{})
		})
	}
}

func TestWhatAnotherStackRetainsSurvives(t *testing.T) {
	w := bareWorld(t)
	w.apply(moreNamespace, withValue("owner", "x"))
	w.neighbour("other").apply(manifest("a", configMap("owned"), "retain: true"), manifest("b", configMap("inside, namespace: NS-more"), "retain: true"))
	w.own(configMap("owned"), configMap("owner"))
	w.destroy()
	w.present(namespace("NS-more"))
	w.equal("its owners", w.live(configMap("owned"), ".metadata.ownerReferences"), "")
}

func TestAScaleDownThatDropsTheRetentionPolicyTakesNoPVC(t *testing.T) {
	w := bareWorld(t)
	w.apply(manifest("db", statefulSet("db", "replicas: 2, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}")))
	w.create("controller", pvc("data-db-1"))
	w.apply(manifest("db", statefulSet("db", "replicas: 1")))
	w.equal("the policy", w.live(statefulSet("db", "replicas: 1"), ".spec.persistentVolumeClaimRetentionPolicy.whenScaled"), "Retain")
}

func TestAnObjectThatHoldsItsReplacementsQuotaGoesFirst(t *testing.T) {
	w := newWorld(t)
	named := func(name string) string { return manifest("s", service(name, "ports: [{port: 80}]")) }
	quota := doc("v1", "ResourceQuota", "q", "spec: {hard: {services: 1}}")
	counted := func(hard string) {
		w.eventually("the quota is counted", func() bool { return w.live(quota, ".status.used.services}/{.status.hard.services") == "1/"+hard })
	}
	w.apply(named("old"))
	w.create("admin", quota)
	counted("1")
	w.contains(summary(w.plan(named("new"))), "the server refuses it beside Service NS/old, which is deleted first")
	w.apply(named("new"))
	w.equal("recorded", w.recorded(), of("s: Service new"))

	w.edit(quota, "spec: {hard: {services: 0}}")
	counted("0")
	w.options.RetryTimeout = time.Second
	w.fails(of(named("newer")), "exceeded quota")
	w.noDeletes()
}
