package sandbox

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

const (
	shop    = "/api/v1/namespaces/shop"
	pvc     = shop + "/persistentvolumeclaims/data"
	job     = "/apis/batch/v1/namespaces/shop/jobs/migrate"
	widget  = "/apis/example.com/v1/namespaces/shop/widgets/one"
	podSpec = `{restartPolicy: Never, containers: [{name: main, image: busybox}]}`
)

var shopContents = map[string]string{
	shop + "/services/web": `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}`,
	shop + "/pods/web":     `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: ` + podSpec + `}`,
	pvc:                    `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`,
	job:                    `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: ` + podSpec + `}}}`,
	widget:                 `{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}}`,
}

const widgetDefinition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`

func TestDeletionsFinishWithoutControllers(t *testing.T) {
	withoutControllers(t)
	_, client := connect(t, true)
	api := client.Discovery().RESTClient()
	apply := func(path, body string) error {
		return api.Patch(types.ApplyPatchType).AbsPath(path).Param("fieldManager", "test").Body([]byte("---\n" + body)).Do(t.Context()).Error()
	}
	exists := func(path string) bool {
		err := api.Get().AbsPath(path).Do(t.Context()).Error()
		if !apierrors.IsNotFound(err) {
			must(t, err)
		}
		return err == nil
	}
	deleteShop := func(by kubernetes.Interface, options metav1.DeleteOptions) {
		must(t, by.CoreV1().Namespaces().Delete(t.Context(), "shop", options))
	}
	fill := func() {
		must(t, apply(shop, `{apiVersion: v1, kind: Namespace, metadata: {name: shop}}`))
		for path, body := range shopContents {
			if exists(path) {
				t.Fatalf("%s outlived its namespace", path)
			}
			// The server's caches lag behind a new CRD, and behind a Namespace that was just made again.
			eventually(t, "applying "+path, func() bool { return apply(path, body) == nil })
		}
	}
	must(t, apply("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.example.com", widgetDefinition))
	fill()

	deleteShop(client, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
	for _, path := range []string{pvc, job} {
		if !exists(path) {
			t.Fatalf("a dry run deleted %s", path)
		}
		must(t, api.Delete().AbsPath(path).Param("propagationPolicy", "Foreground").Do(t.Context()).Error())
		if exists(path) {
			t.Errorf("%s waits for a controller", path)
		}
	}

	deleteShop(client, metav1.DeleteOptions{})
	if exists(shop) {
		t.Fatal("the namespace is still there")
	}
	fill()

	must(t, apply(widget, `{apiVersion: example.com/v1, kind: Widget, metadata: {name: one, finalizers: [example.com/hold]}}`))
	deleteShop(client, metav1.DeleteOptions{})
	namespace, err := client.CoreV1().Namespaces().Get(t.Context(), "shop", metav1.GetOptions{})
	must(t, err)
	if namespace.Status.Phase != corev1.NamespaceTerminating || !exists(widget) {
		t.Fatal("the user's own finalizer was not respected")
	}
	must(t, apply(widget, shopContents[widget]))
	connect(t, false)
	if exists(shop) {
		t.Error("the next connection did not finish the deletion")
	}
}
