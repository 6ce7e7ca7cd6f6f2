// Controller is a toy database operator. It gives each Database an endpoint, and a Secret with a password.
// To rotate the password, delete the Secret.
package main

import (
	"context"
	"crypto/rand"
	"log"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
)

var (
	databases = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "databases"}
	secrets   = schema.GroupVersionResource{Version: "v1", Resource: "secrets"}
)

func main() {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		log.Fatal(err)
	}
	run(context.Background(), dynamic.NewForConfigOrDie(config))
}

func run(ctx context.Context, client dynamic.Interface) {
	for ; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
		// Until the stack has installed the CRD, there is nothing to list.
		if err := reconcile(ctx, client); err != nil && !apierrors.IsNotFound(err) && ctx.Err() == nil {
			log.Print(err)
		}
	}
}

func reconcile(ctx context.Context, client dynamic.Interface) error {
	all, err := client.Resource(databases).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, db := range all.Items {
		login := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": map[string]any{"password": rand.Text()}}}
		login.SetName(db.GetName() + "-app")
		login.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(&db, db.GroupVersionKind())})
		if _, err := client.Resource(secrets).Namespace(db.GetNamespace()).Create(ctx, login, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		db.Object["status"] = map[string]any{"phase": "Healthy", "endpoint": db.GetName() + "-rw." + db.GetNamespace(), "observedGeneration": db.GetGeneration()}
		if _, err := client.Resource(databases).Namespace(db.GetNamespace()).UpdateStatus(ctx, &db, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	return nil
}
