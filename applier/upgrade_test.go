package applier_test

import (
	"bytes"
	"cmp"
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
	"time"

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
	"github.com/alchemy/alchemy/schema"
)

// A release's fixture holds a stack's files, and in clusterFile what that release left in the cluster:
// the kube-system Namespace, whose UID is the cluster's id, then the objects, the revisions' Secrets, and last the state.
// Its comment may have a line "stage: NAME", and a line "first revision: PARAM=VALUE" for an apply before the last one.
// A fixture is never edited. TestRecordARelease makes one.
const (
	clusterFile     = "cluster.yaml"
	fixturePassword = "fixture-password"
)

// A stack that a release deployed shows no change under today's code, a forced apply rolls no pod, and it can be rolled back.
func TestUpgradingAlchemyChangesNothing(t *testing.T) {
	t.Parallel()
	folders, err := filepath.Glob("testdata/upgrade/*")
	if err != nil || len(folders) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, folder := range folders {
		// Each release needs its own cluster, as their stacks may have the same names.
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
				w.showsNoChange(plan)

				if param := directive(archive, "first revision"); param != "" {
					w.ignoresAChartsReadme(stage)
					w.rollsBackToRecordedRevisions(plan, objects, param)
				} else {
					w.rollsBackToItsFirstRevision(plan, objects)
				}

				w.options.AllowDataLoss = true // the retained entry goes with its Namespace
				_, err = w.applier().Destroy(t.Context(), plan)
				w.must(err)
				for _, o := range objects {
					after, err := admin{cluster: cluster}.apiOf(o).Get(t.Context(), o.GetName(), metav1.GetOptions{})
					stays := err == nil && after.GetDeletionTimestamp() == nil
					w.equal(idOf(o).String()+" stays after a destroy", stays, o.GetKind() == "PersistentVolumeClaim" || strings.HasSuffix(o.GetName(), "-state"))
				}
			})
		}
	}
}

func (w *world) showsNoChange(plan *schema.Plan) {
	w.Helper()
	changes, err := w.applier().Plan(w.Context(), plan)
	w.must(err)
	if !changes.Empty() {
		w.Errorf("the plan has changes:\n%s", summary(changes))
	}
	_, err = w.applier().Apply(w.Context(), plan)
	w.must(err)
	w.equal("writes", w.allWrites(), []string{})
	report, err := w.applier().Drift(w.Context(), plan, applier.DriftOptions{})
	w.must(err)
	w.equal("drift", report.Objects, []string{})
	w.equal("unapplied", report.Unapplied, []string{})
}

// ignoresAChartsReadme needs a release that stored its charts. It leaves the state as that release wrote it.
func (w *world) ignoresAChartsReadme(stage string) {
	charts, _ := filepath.Glob(filepath.Join(w.dir, "*", "Chart.yaml"))
	for _, chart := range charts {
		w.file(filepath.Base(filepath.Dir(chart))+"/README.md", "edited")
	}
	plan, err := compiler.Compile(w.Context(), w.dir, compiler.Options{Stage: stage})
	w.must(err)
	changes, err := w.applier().Plan(w.Context(), plan)
	if w.must(err); !changes.Empty() {
		w.Errorf("an edit to a README is a change:\n%s", summary(changes))
	}
}

// rollsBackToItsFirstRevision is for a release that kept no history. A forced apply records the first revision.
func (w *world) rollsBackToItsFirstRevision(plan *schema.Plan, objects []*unstructured.Unstructured) {
	w.options.Force = true
	_, err := w.applier().Apply(w.Context(), plan)
	w.must(err)
	w.options.Force = false
	w.equal("--force writes", len(w.writes()) > 0, true)
	revisions, err := w.applier().History(w.Context(), plan.Stack)
	w.must(err)
	if len(revisions) != 1 || revisions[0].Status != "deployed" || revisions[0].Error != "" {
		w.Errorf("the first apply that writes recorded %+v", revisions)
	}
	w.unchanged(objects)

	w.file("added.yaml", fmt.Sprintf("{name: %s, state: {namespace: %s}, resources: {%s}}",
		plan.Name, plan.State.Namespace, manifest("added", configMap("added, namespace: NS"))))
	added, err := compiler.Compile(w.Context(), filepath.Join(w.dir, "added.yaml"), compiler.Options{Stage: plan.Stage})
	w.must(err)
	added.Stack, added.Resources = plan.Stack, slices.Concat(added.Resources, plan.Resources)
	_, err = w.applier().Apply(w.Context(), added)
	w.must(err)
	w.present(configMap("added"))
	_, err = w.applier().Rollback(w.Context(), plan.Stack, applier.RollbackOptions{})
	w.must(err)
	w.equal("writes of the rollback", w.writes(), of("DELETE configmaps/added"))
	w.showsNoChange(plan)
}

// rollsBackToRecordedRevisions goes back to both of the release's revisions, without the secret and then with it.
// They differ only where the objects have the param's value, which is "second" in the second.
func (w *world) rollsBackToRecordedRevisions(plan *schema.Plan, second []*unstructured.Unstructured, param string) {
	revisions, err := w.applier().History(w.Context(), plan.Stack)
	w.must(err)
	if len(revisions) != 2 || slices.ContainsFunc(revisions, func(r applier.Revision) bool { return r.Status != "deployed" || r.Error != "" }) {
		w.Errorf("the history is %+v", revisions)
	}
	_, value, _ := strings.Cut(param, "=")
	var first []*unstructured.Unstructured
	w.must(yaml.Unmarshal([]byte(strings.ReplaceAll(asJSON(second), "second", value)), &first))
	w.equal("the revisions differ", reflect.DeepEqual(first, second), false)

	for _, w.secrets["PASSWORD"] = range of("", fixturePassword) {
		for n, want := range [][]*unstructured.Unstructured{first, second} {
			_, err = w.applier().Rollback(w.Context(), plan.Stack, applier.RollbackOptions{To: n + 1})
			w.must(err)
			w.unchanged(want)
		}
	}
	w.showsNoChange(plan)
}

// unpack writes a fixture's files to the world's folder.
func (w *world) unpack(fixture string) (archive *txtar.Archive, stage string) {
	archive, err := txtar.ParseFile(fixture)
	w.must(err)
	w.must(txtar.Write(archive, w.dir))
	return archive, cmp.Or(directive(archive, "stage"), "default")
}

// directive is the value of a line "name: VALUE" in a fixture's comment, or "".
func directive(archive *txtar.Archive, name string) string {
	if found := regexp.MustCompile(`(?m)^` + name + `: (\S+)`).FindSubmatch(archive.Comment); found != nil {
		return string(found[1])
	}
	return ""
}

func (a admin) apiOf(o *unstructured.Unstructured) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return a.cluster.Dynamic.Resource(resource).Namespace(o.GetNamespace())
}

// restore puts a fixture's objects and state in the cluster, and returns the objects.
// The server gives out new UIDs, so those are all that changes in the state and its revisions.
func (w *world) restore(archive *txtar.Archive) (restored []*unstructured.Unstructured) {
	var objects []*unstructured.Unstructured
	at := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == clusterFile })
	w.must(yaml.Unmarshal(archive.Files[at].Data, &objects))
	uids := []string{string(objects[0].GetUID()), w.uid(namespace(objects[0].GetName()))}
	for _, o := range objects[1:] {
		if !strings.HasPrefix(o.GetName(), "alchemy.") {
			live := w.restoreObject(o)
			restored, uids = append(restored, live), append(uids, string(o.GetUID()), string(live.GetUID()))
			continue
		}
		data := o.Object["data"].(map[string]any)
		for key, encoded := range data {
			var compressed bytes.Buffer
			zip := gzip.NewWriter(&compressed)
			_, err := strings.NewReplacer(uids...).WriteString(zip, w.unzip(encoded.(string)))
			w.must(errors.Join(err, zip.Close()))
			data[key] = base64.StdEncoding.EncodeToString(compressed.Bytes())
		}
		// The Secret must look like the one that the release wrote, and not like a backup of it.
		managers := o.GetManagedFields()
		for n := range managers {
			managers[n].Time = &metav1.Time{Time: time.Now().Add(time.Hour)}
		}
		o.SetManagedFields(managers)
		w.restoreObject(o)
	}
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

// unchanged wants the same objects, with the same content. A pod rolls only if that changes.
func (w *world) unchanged(objects []*unstructured.Unstructured) {
	w.Helper()
	for _, want := range objects {
		live, err := admin{cluster: w.cluster}.apiOf(want).Get(w.Context(), want.GetName(), metav1.GetOptions{})
		w.must(err)
		live.SetResourceVersion(want.GetResourceVersion())
		live.SetManagedFields(want.GetManagedFields())
		live.SetGeneration(want.GetGeneration())
		if !reflect.DeepEqual(want.Object, live.Object) {
			w.Errorf("%s differs:\n%s", idOf(want), diff.Diff(want.Object, live.Object))
		}
	}
}
