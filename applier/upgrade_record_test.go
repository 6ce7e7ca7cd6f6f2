//go:build record

package applier_test

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/internal/rollout/rollouttest"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/revision"
)

var (
	releasedProgram = flag.String("release", "", "the absolute path of a released alchemy program")
	releaseFolder   = flag.String("into", "", "the folder of fixtures to record, such as testdata/upgrade/format1")
)

// TestRecordARelease deploys each stack in a folder of fixtures with a released program, and stores what it left.
// For a new release, copy the newest folder, and run:
//
//	go test ./applier -tags record -run TestRecordARelease -release PROGRAM -into testdata/upgrade/NAME
func TestRecordARelease(t *testing.T) {
	fixtures, _ := filepath.Glob(filepath.Join(*releaseFolder, "*.txtar"))
	if len(fixtures) == 0 || *releasedProgram == "" {
		t.Fatal("give -release and -into")
	}
	cluster := testcluster.Shared(t)
	go playKubelet(t.Context(), cluster)
	for _, fixture := range fixtures {
		w := worldOn(t, cluster)
		archive, stage := w.unpack(fixture)
		runs := [][]string{nil}
		if param := directive(archive, "first revision"); param != "" {
			runs = [][]string{{"--set", param}, nil}
		}
		for _, flags := range runs {
			apply := exec.Command(*releasedProgram, append(of("apply", "--yes", "--stage", stage, "--kubeconfig", cluster.Kubeconfig), flags...)...)
			apply.Dir, apply.Env = w.dir, append(os.Environ(), "PASSWORD="+fixturePassword)
			if printed, err := apply.CombinedOutput(); err != nil {
				t.Fatalf("%s: %v\n%s", fixture, err, printed)
			}
		}
		time.Sleep(3 * time.Second) // for the controllers to write their fields

		text, err := yaml.Marshal(w.leftByRelease(stage))
		w.must(err)
		archive.Files = slices.DeleteFunc(archive.Files, func(f txtar.File) bool { return f.Name == clusterFile })
		archive.Files = append(archive.Files, txtar.File{Name: clusterFile, Data: text})
		w.must(os.WriteFile(fixture, txtar.Format(archive), 0o644))
	}
}

// playKubelet ends the pods of Jobs, and makes all others ready.
func playKubelet(ctx context.Context, cluster *testcluster.Cluster) {
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		pods, _ := cluster.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Pending"})
		for _, pod := range pods.Items {
			if rollouttest.Healthy(&pod); pod.Labels["job-name"] != "" {
				rollouttest.Exited(0)(&pod)
			}
			_, _ = cluster.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, &pod, metav1.UpdateOptions{}) // tried again on the next round
		}
	}
}

// leftByRelease reads what goes in clusterFile, in an order in which it can be created.
func (w *world) leftByRelease(stage string) []*unstructured.Unstructured {
	read := func(apiVersion string, id objectID) *unstructured.Unstructured {
		o := &unstructured.Unstructured{}
		o.SetAPIVersion(apiVersion)
		o.SetKind(id.kind)
		o.SetNamespace(id.namespace)
		o, err := admin{cluster: w.cluster}.apiOf(o).Get(w.Context(), id.name, metav1.GetOptions{})
		w.must(err)
		return o
	}
	stack, err := compiler.Compile(w.Context(), w.dir, compiler.Options{Stage: stage})
	w.must(err)
	stateSecret := read("v1", objectID{"Secret", stack.State.Namespace, state.Name(stack.Name, stage)})
	var record state.State
	w.must(json.Unmarshal([]byte(w.unzip(stateSecret.Object["data"].(map[string]any)["state"].(string))), &record))

	objects := []*unstructured.Unstructured{read("v1", objectID{"Namespace", "", "kube-system"})}
	if stack.State.Namespace != "default" {
		objects = append(objects, read("v1", objectID{"Namespace", "", stack.State.Namespace}))
	}
	for _, namespaced := range []bool{false, true} {
		for _, resource := range record.IDs() {
			for _, entry := range record.Resources[resource].Objects {
				id := objectID{entry.Kind, entry.Namespace, entry.Name}
				if (id.namespace != "") == namespaced && !slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool { return idOf(o) == id }) {
					objects = append(objects, read(entry.GroupKind().WithVersion(entry.Version).GroupVersion().String(), id))
				}
			}
		}
	}
	secrets, err := admin{cluster: w.cluster}.api("Secret", stack.State.Namespace).List(w.Context(), metav1.ListOptions{})
	w.must(err)
	for _, o := range secrets.Items {
		if revision.IsPartOf(&o, stack.Name, stage) {
			objects = append(objects, &o)
		}
	}
	return append(objects, stateSecret)
}
