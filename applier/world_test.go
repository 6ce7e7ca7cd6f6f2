package applier_test

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/inventory"
	"github.com/alchemy/alchemy/schema"
)

// world is one stack, with a namespace of its own for its objects and its state,
// applied through a proxy. In all the text given to it, NS stands for that namespace.
type world struct {
	*testing.T
	cluster       *testcluster.Cluster
	proxy         *testcluster.Proxy
	name, ns, dir string
	// top is the stack's other top-level fields.
	top     string
	options applier.Options
	secrets map[string]string

	mu     sync.Mutex
	events []applier.Event
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return worldOn(t, testcluster.Shared(t))
}

func worldOn(t *testing.T, cluster *testcluster.Cluster) *world {
	return worldIn(t, cluster, "shop", cluster.Namespace(t))
}

func worldIn(t *testing.T, cluster *testcluster.Cluster, name, ns string) *world {
	w := &world{T: t, cluster: cluster, proxy: cluster.Proxy(t), name: name, ns: ns, dir: t.TempDir(), secrets: map[string]string{}}
	w.top = "state: {namespace: NS}"
	w.options = applier.Options{
		Kubeconfig: w.proxy.Kubeconfig,
		Secret:     func(_ context.Context, name string) (string, error) { return w.secrets[name], nil },
		Events: func(e applier.Event) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.events = append(w.events, e)
		},
	}
	return w
}

// neighbour is another stack with its state in the same namespace.
func (w *world) neighbour(name string) *world { return worldIn(w.T, w.cluster, name, w.ns) }

func (w *world) expand(text string) string { return strings.ReplaceAll(text, "NS", w.ns) }

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatalf("%v\nevents:\n%s", err, w.said())
	}
}

func (w *world) file(name, content string) {
	name = filepath.Join(w.dir, name)
	w.must(os.MkdirAll(filepath.Dir(name), 0o700))
	w.must(os.WriteFile(name, []byte(w.expand(content)), 0o600))
}

// chart writes ./chart, with these documents as its one template.
func (w *world) chart(documents ...string) {
	w.file("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	w.file("chart/templates/all.yaml", joinDocuments(documents))
}

// set writes the file that the resource theSet reads.
func (w *world) set(documents ...string) { w.file("set.yaml", joinDocuments(documents)) }

func joinDocuments(documents []string) string {
	return "---\n" + strings.Join(documents, "\n---\n") + "\n"
}

const (
	theChart = "app: {kind: HelmChart, chart: ./chart}"
	theSet   = "set: {kind: ManifestSet, path: set.yaml}"
)

// stack compiles the resources, each a line of YAML.
func (w *world) stack(resources ...string) *schema.Plan {
	w.Helper()
	body := " {}"
	if len(resources) > 0 {
		body = "\n  " + strings.Join(resources, "\n  ")
	}
	w.file("alchemy.yaml", fmt.Sprintf("name: %s\nnamespace: NS\n%s\nresources:%s\n", w.name, w.top, body))
	plan, err := compiler.Compile(w.Context(), w.dir, compiler.Options{})
	w.must(err)
	return plan
}

// applier starts the record of requests and events afresh.
func (w *world) applier() *applier.Applier {
	w.proxy.Reset()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events = nil
	return applier.New(w.options)
}

func (w *world) plan(resources ...string) *applier.Changes {
	w.Helper()
	changes, err := w.applier().Plan(w.Context(), w.stack(resources...))
	w.must(err)
	w.equal("writes of a plan", w.allWrites(), []string(nil))
	return changes
}

func (w *world) try(resources ...string) (*applier.Result, error) {
	w.Helper()
	return w.applier().Apply(w.Context(), w.stack(resources...))
}

func (w *world) apply(resources ...string) *applier.Result {
	w.Helper()
	result, err := w.try(resources...)
	w.must(err)
	return result
}

// fails applies, and wants an error with all of the words.
func (w *world) fails(resources []string, words ...string) *applier.Result {
	w.Helper()
	result, err := w.try(resources...)
	w.refused(err, words...)
	return result
}

func (w *world) refused(err error, words ...string) {
	w.Helper()
	if err == nil {
		w.Fatalf("no error; want one with %q", words)
	}
	w.contains(err.Error(), words...)
}

func (w *world) tryDestroy() error {
	_, err := w.applier().Destroy(w.Context(), w.stack())
	return err
}

func (w *world) destroy() { w.Helper(); w.must(w.tryDestroy()) }

func (w *world) reader(kubeconfig string) inventory.Options {
	log := func(text string) { w.Log(text) }
	return inventory.Options{Kubeconfig: kubeconfig, Progress: log, Warn: log}
}

func (w *world) state() *state.State {
	w.Helper()
	found, err := inventory.Open(w.Context(), w.stack().Stack, w.reader(w.cluster.Kubeconfig))
	w.must(err)
	return found.State
}

// recorded lists the state's objects as "id: Kind name".
func (w *world) recorded() []string {
	w.Helper()
	var all []string
	for id, resource := range w.state().Resources {
		for _, entry := range resource.Objects {
			all = append(all, id+": "+entry.Kind+" "+entry.Name)
		}
	}
	slices.Sort(all)
	return all
}

func (w *world) said() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var text strings.Builder
	for _, e := range w.events {
		fmt.Fprintln(&text, e.Type, e.Resource, e.Message)
	}
	return text.String()
}

func (w *world) contains(text string, words ...string) {
	w.Helper()
	for _, word := range words {
		if !strings.Contains(text, w.expand(word)) {
			w.Errorf("%q is missing from:\n%s", w.expand(word), text)
		}
	}
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	// Generated text may have NS in it by chance.
	if text := fmt.Sprint(want); fmt.Sprint(got) != text && fmt.Sprint(got) != w.expand(text) {
		w.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func describe(r testcluster.Request) string {
	return r.Method + " " + path.Base(path.Dir(r.Path)) + "/" + path.Base(r.Path)
}

// allWrites lists the writes that the server received, as "METHOD plural/name".
func (w *world) allWrites() (writes []string) {
	for _, r := range w.proxy.Requests() {
		if r.IsWrite() {
			writes = append(writes, describe(r))
		}
	}
	return writes
}

func isBookkeeping(write string) bool {
	return strings.Contains(write, "/alchemy.") || strings.HasSuffix(write, "/secrets") || strings.HasSuffix(write, "/leases")
}

// writes leaves out those of the state and the Lease.
func (w *world) writes() []string { return slices.DeleteFunc(w.allWrites(), isBookkeeping) }

// inOrder wants the writes to have been received, in this order.
func (w *world) inOrder(writes ...string) {
	w.Helper()
	got, last := w.writes(), -1
	for _, write := range writes {
		at := slices.Index(got, w.expand(write))
		if at <= last {
			w.Fatalf("%s is missing or too early in\n%s", write, strings.Join(got, "\n"))
		}
		last = at
	}
}

func (w *world) noDeletes() {
	w.Helper()
	w.equal("deletes", slices.DeleteFunc(w.writes(), func(write string) bool { return !strings.HasPrefix(write, "DELETE") }), []string{})
}

// failOn answers the writes that match with a status.
func (w *world) failOn(write string, status int) {
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.IsWrite() && describe(r) == write {
			return testcluster.Fault{Status: status, Message: "not today"}
		}
		return testcluster.Fault{}
	})
}

// api is the administrator's direct way to the objects of a YAML document's kind.
func (w *world) api(document string) (dynamic.ResourceInterface, *unstructured.Unstructured) {
	w.Helper()
	o := &unstructured.Unstructured{}
	w.must(yaml.Unmarshal([]byte(w.expand(document)), o))
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return w.resource(resource, o.GetKind(), o.GetNamespace()), o
}

func (w *world) resource(resource kubeschema.GroupVersionResource, kind, namespace string) dynamic.ResourceInterface {
	global := []string{"Namespace", "PersistentVolume", "StorageClass", "ClusterRole", "CustomResourceDefinition", "APIService", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"}
	if slices.Contains(global, kind) {
		return w.cluster.Dynamic.Resource(resource)
	}
	if namespace == "" {
		namespace = w.ns
	}
	return w.cluster.Dynamic.Resource(resource).Namespace(namespace)
}

// create makes an object out of band, as the given manager.
func (w *world) create(manager, document string) {
	w.Helper()
	api, o := w.api(document)
	_, err := api.Create(w.Context(), o, metav1.CreateOptions{FieldManager: manager})
	w.must(err)
}

// edit merges a YAML patch into the object that the document names.
func (w *world) edit(document, patch string, subresource ...string) {
	w.Helper()
	api, o := w.api(document)
	body, err := yaml.YAMLToJSON([]byte(patch))
	w.must(err)
	_, err = api.Patch(context.WithoutCancel(w.Context()), o.GetName(), types.MergePatchType, body, metav1.PatchOptions{FieldManager: "someone"}, subresource...)
	w.must(err)
}

func (w *world) remove(document string) {
	w.Helper()
	api, o := w.api(document)
	w.must(api.Delete(w.Context(), o.GetName(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

// live reads a JSONPath of the object that the document names, and gives "gone" if there is no such object.
func (w *world) live(document, field string) string {
	w.Helper()
	api, o := w.api(document)
	found, err := api.Get(w.Context(), o.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "gone"
	}
	w.must(err)
	query := jsonpath.New("").AllowMissingKeys(true)
	w.must(query.Parse("{" + field + "}"))
	var text strings.Builder
	w.must(query.Execute(&text, found.Object))
	return text.String()
}

func (w *world) uid(document string) string {
	w.Helper()
	uid := w.live(document, ".metadata.uid")
	if uid == "gone" {
		w.Fatalf("%s does not exist", document)
	}
	return uid
}

func (w *world) exists(document string) bool {
	w.Helper()
	return w.live(document, ".metadata.deletionTimestamp") == ""
}

func (w *world) present(documents ...string) {
	w.Helper()
	for _, document := range documents {
		w.equal("existence of "+document, w.exists(document), true)
	}
}

func (w *world) absent(documents ...string) {
	w.Helper()
	for _, document := range documents {
		w.equal("existence of "+document, w.exists(document), false)
	}
}

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("never happened: %s\n%s", what, w.said())
		}
	}
}

// meanwhile applies in the background, and returns the way to wait for the end.
func (w *world) meanwhile(ctx context.Context, resources ...string) func() error {
	a, plan, ended := w.applier(), w.stack(resources...), make(chan error, 1)
	go func() { _, err := a.Apply(ctx, plan); ended <- err }()
	return func() error { return <-ended }
}

// summary spells changes out, one resource or object a line.
func summary(changes *applier.Changes) string {
	var text strings.Builder
	fmt.Fprintln(&text, changes.Refusals)
	for _, r := range changes.Resources {
		fmt.Fprintln(&text, r.Action, r.ID, "pending:", r.Pending, r.Notes, r.Warnings, r.Error)
		for _, o := range r.Objects {
			fmt.Fprintln(&text, " ", o.Action, o.Kind, o.Name, "unverified:", o.Unverified, o.Note, o.Cascade)
			for _, f := range o.Fields {
				fmt.Fprintf(&text, "    %s: %s -> %s\n", f.Path, f.Before, f.After)
			}
		}
	}
	return text.String()
}
