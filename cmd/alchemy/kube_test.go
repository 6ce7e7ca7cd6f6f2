package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// kubeCommand stands in for kubectl, in the script's namespace. `! kube get` expects no such object.
//
//	kube get|delete RESOURCE[.GROUP] NAME
//	kube patch RESOURCE[.GROUP] NAME JSON
//	kube create RESOURCE[.GROUP] FILE
//	kube await RESOURCE[.GROUP] NAME TEXT
//	kube unzip secrets NAME, where NAME may be a pattern
func kubeCommand(cluster *testcluster.Cluster) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, absent bool, args []string) {
		const manager = "someone-else"
		ctx, verb, name := context.Background(), args[0], args[2]
		client := cluster.Dynamic.Resource(schema.ParseGroupResource(args[1]).WithVersion("v1")).Namespace(ts.Getenv("NS"))
		switch verb {
		case "get":
			object, err := client.Get(ctx, name, metav1.GetOptions{})
			if absent {
				if !apierrors.IsNotFound(err) {
					ts.Fatalf("%s is there, or cannot be read: %v", name, err)
				}
				return
			}
			ts.Check(err)
			text, err := yaml.Marshal(object)
			ts.Check(err)
			_, _ = ts.Stdout().Write(text)
		case "await":
			ts.Check(wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
				object, err := client.Get(ctx, name, metav1.GetOptions{})
				return err == nil && strings.Contains(fmt.Sprint(object.Object["spec"]), args[3]), nil
			}))
		case "delete":
			ts.Check(client.Delete(ctx, name, metav1.DeleteOptions{}))
		case "patch":
			_, err := client.Patch(ctx, name, types.MergePatchType, []byte(args[3]), metav1.PatchOptions{FieldManager: manager})
			ts.Check(err)
		case "create":
			var object unstructured.Unstructured
			ts.Check(yaml.Unmarshal([]byte(ts.ReadFile(name)), &object))
			_, err := client.Create(ctx, &object, metav1.CreateOptions{FieldManager: manager})
			ts.Check(err)
		case "unzip":
			secrets, err := cluster.Client.CoreV1().Secrets(ts.Getenv("NS")).List(ctx, metav1.ListOptions{})
			ts.Check(err)
			matching := slices.DeleteFunc(secrets.Items, func(s corev1.Secret) bool { matches, _ := path.Match(name, s.Name); return !matches })
			if len(matching) == 0 {
				ts.Fatalf("there is no Secret %s", name)
			}
			for _, secret := range matching {
				for _, data := range secret.Data {
					var value io.Reader = bytes.NewReader(data)
					if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
						value = unzipped
					}
					_, err := io.Copy(ts.Stdout(), value)
					ts.Check(err)
				}
			}
		default:
			ts.Fatalf("kube cannot %s", verb)
		}
	}
}
