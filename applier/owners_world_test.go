package applier_test

import (
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// twoClusters is one stack and namespace in two clusters. Both are in one kubeconfig, so a run in either can reach the other.
func twoClusters(t *testing.T) [2]*world {
	first := worldOn(t, testcluster.Bare(t))
	second := worldIn(t, testcluster.Shared(t), first.name, first.ns)
	second.create("admin", namespace("NS"))
	merged, file := clientcmdapi.NewConfig(), filepath.Join(t.TempDir(), "kubeconfig")
	for name, w := range map[string]*world{"first": first, "second": second} {
		own, err := clientcmd.LoadFromFile(w.proxy.Kubeconfig)
		w.must(err)
		context := own.Contexts[own.CurrentContext]
		merged.Clusters[name], merged.AuthInfos[name] = own.Clusters[context.Cluster], own.AuthInfos[context.AuthInfo]
		merged.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
		w.options.Kubeconfig, w.options.Context = file, name
	}
	first.must(clientcmd.WriteToFile(*merged, file))
	return [2]*world{first, second}
}

// backup reads the ConfigMaps and the Secrets of some namespaces, the states among them.
func (w *world) backup(namespaces ...string) (objects []unstructured.Unstructured) {
	for _, namespace := range namespaces {
		for _, kind := range of("Secret", "ConfigMap") {
			list, err := admin{cluster: w.cluster}.api(kind, w.expand(namespace)).List(w.Context(), metav1.ListOptions{FieldSelector: "metadata.name!=kube-root-ca.crt"})
			w.must(err)
			objects = append(objects, list.Items...)
		}
	}
	return objects
}

// restoreBackup replaces what backup would read with copies that have new UIDs. Unless stripped, it puts their field managers back, as Velero does.
func (w *world) restoreBackup(objects []unstructured.Unstructured, stripped bool, namespaces ...string) {
	a := admin{cluster: w.cluster}
	for _, o := range w.backup(namespaces...) {
		w.must(a.delete(idOf(&o)))
	}
	for _, o := range objects {
		api, managers := a.api(o.GetKind(), o.GetNamespace()), o.GetManagedFields()
		o.SetUID("")
		o.SetResourceVersion("")
		o.SetManagedFields(nil)
		_, err := api.Create(w.Context(), &o, metav1.CreateOptions{FieldManager: "velero-server"})
		if w.must(err); !stripped {
			w.must(a.patch(idOf(&o), asJSON(map[string]any{"metadata": map[string]any{"managedFields": managers}})))
		}
	}
}

// restricted has the world's runs made by a user with all permissions in its namespace, and none elsewhere. Each call gives another address.
func (w *world) restricted() {
	const rbac = "rbac.authorization.k8s.io"
	w.create("admin", doc(rbac+"/v1", "Role", w.name, "rules: [{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]"))
	w.create("admin", doc(rbac+"/v1", "RoleBinding", w.name, "roleRef: {apiGroup: "+rbac+", kind: Role, name: "+w.name+"}, subjects: [{kind: User, name: NS}]"))
	w.proxy = w.cluster.User(w.T, w.ns).Proxy(w.T)
	w.options.Kubeconfig = w.proxy.Kubeconfig
}

// whole reads the object that the document names. It is nil if there is none.
func (w *world) whole(document string) *unstructured.Unstructured {
	_, o := w.api(document)
	found, err := admin{cluster: w.cluster}.get(objectID{o.GetKind(), w.ns, o.GetName()})
	w.must(err)
	return found
}
