package applier_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/cluster/eks/ekstest"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/internal/source/image"
	"github.com/alchemy/alchemy/schema"
)

var eksProd = schema.Connection{EKS: schema.EKS{Name: "prod"}}

// eksWorld is a stack whose workloads are on a fake EKS cluster with a real API server behind it.
type eksWorld struct {
	*testing.T
	aws    *ekstest.AWS
	prod   *ekstest.Cluster
	server *testcluster.Cluster
	stack  schema.Stack
	source schema.ImageSource
	// namespace is the workloads'.
	namespace string
	warnings  []string
}

// eksStart puts the state on the EKS cluster too.
func eksStart(t *testing.T, server *testcluster.Cluster) *eksWorld {
	w := &eksWorld{T: t, aws: ekstest.Start(t), server: server, namespace: server.Namespace(t)}
	w.prod = w.aws.AddCluster("prod", server.Config)
	w.stack = schema.Stack{
		Name: "shop", Stage: "live", Dir: t.TempDir(), Cluster: eksProd,
		State: schema.StateLocation{Namespace: w.namespace, Cluster: eksProd},
	}
	w.must(os.WriteFile(filepath.Join(w.stack.Dir, "api.js"), []byte("console.log(1)"), 0o600))
	w.source = schema.ImageSource{Main: "./api.js", BaseImage: "scratch", Platform: "linux/amd64"}
	var err error
	w.source.Fingerprint, err = image.Fingerprint(t.Context(), w.stack.Dir, w.source)
	w.must(err)
	return w
}

// keepStateElsewhere needs the world's server to be another than the shared one.
func (w *eksWorld) keepStateElsewhere() *eksWorld {
	home := testcluster.Shared(w.T)
	w.stack.State = schema.StateLocation{Namespace: home.Namespace(w.T), Cluster: schema.Connection{Kubeconfig: home.Kubeconfig}}
	return w
}

func (w *eksWorld) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// workload has a built image, and an identity if it is given policies.
func (w *eksWorld) workload(id, name string, policies ...string) schema.Resource {
	r := schema.Resource{
		ID: id, Kind: "Deployment", Cluster: eksProd, Namespace: w.namespace, Identity: w.namespace, SkipUnreachable: true,
		Fingerprint: fmt.Sprint(w.namespace, name, policies),
		Workload:    &schema.Workload{Name: name, Image: &w.source},
	}
	if len(policies) > 0 {
		r.Workload.Identity = &schema.Identity{}
		for _, policy := range policies {
			r.Workload.Identity.ManagedPolicyARNs = append(r.Workload.Identity.ManagedPolicyARNs, ekstest.PolicyPrefix+policy)
		}
	}
	type fields = map[string]any
	r.Objects = []schema.Object{
		{Body: fields{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": fields{"name": name}}},
		{
			Body: fields{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": fields{"name": name}, "spec": fields{
				"replicas": int64(0),
				"selector": fields{"matchLabels": fields{"app": name}},
				"template": fields{
					"metadata": fields{"labels": fields{"app": name}},
					"spec":     fields{"serviceAccountName": name, "containers": []any{fields{"name": name, "image": "built"}}},
				},
			}},
			LateValues: []schema.LateValue{{
				Pointer: "/spec/template/spec/containers/0/image", Type: schema.LateString,
				Parts: []schema.Part{{Kind: schema.PartImage, Resource: id}},
			}},
		},
	}
	return r
}

// settings is a resource on the state's cluster that needs no cloud.
func (w *eksWorld) settings() schema.Resource {
	return schema.Resource{
		ID: "settings", Kind: "Manifest", Cluster: w.stack.State.Cluster, Namespace: w.stack.State.Namespace, Fingerprint: "1",
		Objects: []schema.Object{{Body: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "settings"}}}},
	}
}

func (w *eksWorld) applier() *applier.Applier {
	w.warnings = nil
	return applier.New(applier.Options{RetryTimeout: 2 * time.Second, Events: func(e applier.Event) {
		if e.Type == applier.EventWarning {
			w.warnings = append(w.warnings, e.Message)
		}
	}})
}

func (w *eksWorld) plan(resources ...schema.Resource) *schema.Plan {
	return &schema.Plan{Version: schema.PlanVersion, Stack: w.stack, Resources: resources}
}

func (w *eksWorld) apply(resources ...schema.Resource) error {
	_, err := w.applier().Apply(w.Context(), w.plan(resources...))
	return err
}

func (w *eksWorld) destroy() error {
	_, err := w.applier().Destroy(w.Context(), &schema.Plan{Stack: w.stack})
	return err
}

// wantInAWS compares each resource as its type, its id tag and any policies.
func (w *eksWorld) wantInAWS(want ...string) {
	w.Helper()
	var got []string
	for _, r := range w.aws.Resources() {
		line := strings.Join(append([]string{r.Type, r.Tags["alchemy/id"]}, r.Policies...), " ")
		got = append(got, strings.ReplaceAll(line, ekstest.PolicyPrefix, ""))
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		w.Fatalf("AWS has %q, want %q", got, want)
	}
}

func eksIs(call string, verbs []string) bool {
	return slices.ContainsFunc(verbs, func(verb string) bool { return strings.Contains(call, ":"+verb) })
}

func (w *eksWorld) wantNoCall(verbs ...string) {
	w.Helper()
	for _, call := range w.aws.TakeCalls() {
		if eksIs(call, verbs) {
			w.Errorf("it called %s", call)
		}
	}
}

func (w *eksWorld) wantWarning(text string) {
	w.Helper()
	if !strings.Contains(strings.Join(w.warnings, "\n"), text) {
		w.Errorf("no warning has %q: %q", text, w.warnings)
	}
}

// wantImages checks that the namespace's Deployments run from exactly the repositories that hold images.
func (w *eksWorld) wantImages() {
	w.Helper()
	deployments, err := w.server.Client.AppsV1().Deployments(w.namespace).List(w.Context(), metav1.ListOptions{})
	w.must(err)
	var used, existing []string
	for _, deployment := range deployments.Items {
		reference, _, _ := strings.Cut(deployment.Spec.Template.Spec.Containers[0].Image, "@sha256:")
		_, repository, _ := strings.Cut(reference, "/")
		used = append(used, repository)
	}
	for _, r := range w.aws.Resources() {
		if r.Type == "repository" && r.HasImages {
			existing = append(existing, r.Name)
		}
	}
	if !slices.Equal(used, existing) {
		w.Fatalf("the Deployments use %q, and the repositories are %q", used, existing)
	}
}

func (w *eksWorld) hasState() bool {
	home := w.server
	if w.stack.State.Cluster != eksProd {
		home = testcluster.Shared(w.T)
	}
	secrets, err := home.Client.CoreV1().Secrets(w.stack.State.Namespace).List(w.Context(), metav1.ListOptions{})
	w.must(err)
	return len(secrets.Items) > 0
}

func (w *eksWorld) wantDestroyed() {
	w.Helper()
	w.must(w.destroy())
	w.wantInAWS()
	if w.hasState() {
		w.Fatal("the state is still there")
	}
}

var eksWrites = []string{"Create", "Delete", "Tag", "Attach", "Detach", "Update"}
