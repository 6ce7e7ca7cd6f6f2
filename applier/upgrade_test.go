package applier_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/diff"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// A release's fixture holds a stack's files, and in clusterFile what that release left in the cluster:
// the kube-system Namespace, whose UID is the cluster's id, then the objects, and last the state.
// A fixture is never edited. TestRecordARelease makes one.
const (
	clusterFile     = "cluster.yaml"
	fixturePassword = "fixture-password"
)

// A stack that a release deployed shows no change under today's code, and a forced apply rolls no pod.
func TestUpgradingAlchemyChangesNothing(t *testing.T) {
	t.Parallel()
	folders, err := filepath.Glob("testdata/upgrade/*")
	if err != nil || len(folders) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, folder := range folders {
		// Each release needs its own cluster, as their stacks have the same names.
		cluster := testcluster.Start(t, testcluster.Options{NoControllers: true})
		fixtures, _ := filepath.Glob(filepath.Join(folder, "*.txtar"))
		for _, fixture := range fixtures {
			t.Run(filepath.Base(folder)+"/"+filepath.Base(fixture), func(t *testing.T) {
				t.Parallel()
				w := worldOn(t, cluster)
				w.secrets["PASSWORD"] = fixturePassword
				archive, stage := w.unpack(fixture)
				plan, err := compiler.Compile(t.Context(), w.dir, compiler.Options{Stage: stage})
				w.must(err)
				objects := w.restore(archive)

				changes, err := w.applier().Plan(t.Context(), plan)
				w.must(err)
				if !changes.Empty() {
					t.Errorf("the plan has changes:\n%s", summary(changes))
				}
				_, err = w.applier().Apply(t.Context(), plan)
				w.must(err)
				w.equal("writes", w.allWrites(), []string{})
				report, err := w.applier().Drift(t.Context(), plan, applier.DriftOptions{})
				w.must(err)
				w.equal("drift", report.Objects, []string{})
				w.equal("unapplied", report.Unapplied, []string{})

				w.options.Force = true
				_, err = w.applier().Apply(t.Context(), plan)
				w.must(err)
				w.equal("--force writes", len(w.writes()) > 0, true)
				revisions, err := w.applier().History(t.Context(), plan.Stack)
				w.must(err)
				if len(revisions) != 1 || revisions[0].Status != "deployed" || revisions[0].Error != "" {
					t.Errorf("the first apply that writes recorded %+v", revisions)
				}
				for _, before := range objects {
					w.unchanged(before)
				}

				w.options.AllowDataLoss = true // the retained entry goes with its Namespace
				_, err = w.applier().Destroy(t.Context(), plan)
				w.must(err)
				for _, o := range objects {
					after, err := admin{cluster: cluster}.apiOf(o).Get(t.Context(), o.GetName(), metav1.GetOptions{})
					stays := err == nil && after.GetDeletionTimestamp() == nil
					w.equal(idOf(o).String()+" stays after a destroy", stays, o.GetKind() == "PersistentVolumeClaim" || o.GetName() == "vault-state")
				}
			})
		}
	}
}

// unpack writes a fixture's files to the world's folder. Its comment may have a line "stage: NAME".
func (w *world) unpack(fixture string) (archive *txtar.Archive, stage string) {
	archive, err := txtar.ParseFile(fixture)
	w.must(err)
	w.must(txtar.Write(archive, w.dir))
	if found := regexp.MustCompile(`(?m)^stage: (\S+)`).FindSubmatch(archive.Comment); found != nil {
		return archive, string(found[1])
	}
	return archive, "default"
}

func (a admin) apiOf(o *unstructured.Unstructured) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return a.cluster.Dynamic.Resource(resource).Namespace(o.GetNamespace())
}

// restore puts a fixture's objects and state in the cluster, and returns the objects.
// The server gives out new UIDs, so those are all that changes in the state.
func (w *world) restore(archive *txtar.Archive) (restored []*unstructured.Unstructured) {
	var objects []*unstructured.Unstructured
	at := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == clusterFile })
	w.must(yaml.Unmarshal(archive.Files[at].Data, &objects))
	system, stateSecret := objects[0], objects[len(objects)-1]
	uids := []string{string(system.GetUID()), w.uid(namespace(system.GetName()))}
	for _, o := range objects[1 : len(objects)-1] {
		live := w.restoreObject(o)
		restored, uids = append(restored, live), append(uids, string(o.GetUID()), string(live.GetUID()))
	}

	data := stateSecret.Object["data"].(map[string]any)
	var compressed bytes.Buffer
	zip := gzip.NewWriter(&compressed)
	_, err := strings.NewReplacer(uids...).WriteString(zip, w.unzip(data["state"].(string)))
	w.must(errors.Join(err, zip.Close()))
	data["state"] = base64.StdEncoding.EncodeToString(compressed.Bytes())
	w.restoreObject(stateSecret)
	return restored
}

func (w *world) unzip(encoded string) string {
	zip, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	w.must(err)
	text, err := io.ReadAll(zip)
	w.must(err)
	return string(text)
}

// restoreObject creates the object with its status and its field managers.
func (w *world) restoreObject(recorded *unstructured.Unstructured) *unstructured.Unstructured {
	api, o := admin{cluster: w.cluster}.apiOf(recorded), recorded.DeepCopy()
	o.SetUID("")
	o.SetResourceVersion("")
	// The server chooses these anew.
	switch o.GetKind() {
	case "Service":
		unstructured.RemoveNestedField(o.Object, "spec", "clusterIP")
		unstructured.RemoveNestedField(o.Object, "spec", "clusterIPs")
	case "Job":
		unstructured.RemoveNestedField(o.Object, "spec", "selector")
		for _, label := range of("controller-uid", "batch.kubernetes.io/controller-uid") {
			unstructured.RemoveNestedField(o.Object, "metadata", "labels", label)
			unstructured.RemoveNestedField(o.Object, "spec", "template", "metadata", "labels", label)
		}
	}
	live, err := api.Create(w.Context(), o, metav1.CreateOptions{})
	w.must(err)
	if o.GetKind() == "CustomResourceDefinition" {
		w.eventually("the CRD is established", func() bool {
			live, err = api.Get(w.Context(), o.GetName(), metav1.GetOptions{})
			w.must(err)
			return strings.Contains(fmt.Sprint(live.Object["status"]), "status:True type:Established")
		})
	} else if o.Object["status"] != nil {
		live.Object["status"] = o.Object["status"]
		live, err = api.UpdateStatus(w.Context(), live, metav1.UpdateOptions{})
		w.must(err)
	}
	// A create gives every field to its own manager. Only an update can set the managers.
	live.SetManagedFields(recorded.GetManagedFields())
	if len(recorded.GetManagedFields()) == 0 {
		live.SetManagedFields([]metav1.ManagedFieldsEntry{{}}) // how the server is told "none"
	}
	live, err = api.Update(w.Context(), live, metav1.UpdateOptions{})
	w.must(err)
	w.equal("managers of "+idOf(o).String(), managersOf(live), managersOf(recorded))
	return live
}

func managersOf(o *unstructured.Unstructured) (managers []string) {
	for _, entry := range o.GetManagedFields() {
		managers = append(managers, fmt.Sprint(entry.Manager, entry.Operation, entry.Subresource, entry.FieldsV1))
	}
	slices.Sort(managers)
	return managers
}

// unchanged wants the same object, with the same content. A pod rolls only if that changes.
func (w *world) unchanged(before *unstructured.Unstructured) {
	w.Helper()
	after, err := admin{cluster: w.cluster}.apiOf(before).Get(w.Context(), before.GetName(), metav1.GetOptions{})
	w.must(err)
	after.SetResourceVersion(before.GetResourceVersion())
	after.SetManagedFields(before.GetManagedFields())
	if !reflect.DeepEqual(before.Object, after.Object) {
		w.Errorf("%s has changed:\n%s", idOf(before), diff.Diff(before.Object, after.Object))
	}
}
