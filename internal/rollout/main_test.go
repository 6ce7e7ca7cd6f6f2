package rollout_test

import (
	"os"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/rollouttest"
	"github.com/alchemy/alchemy/internal/rollout/watch"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Main(m)) }

// patience is never used up by a test that passes.
const patience = 2 * time.Minute

// scene is a namespace of a test's own.
type scene struct {
	rollouttest.Stage
	t       *testing.T
	cluster *testcluster.Cluster
}

func newScene(t *testing.T) scene {
	t.Parallel()
	return sceneIn(t, testcluster.Shared(t))
}

func sceneIn(t *testing.T, c *testcluster.Cluster) scene {
	s := scene{rollouttest.Stage{Client: c.Client, Namespace: c.Namespace(t), Controllers: c.Controllers}, t, c}
	// Pods are refused until the namespace has its ServiceAccount. A controller may have made it first.
	_, _ = c.Client.CoreV1().ServiceAccounts(s.Namespace).Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, metav1.CreateOptions{})
	return s
}

// must is for the steps that set a test up.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

type edit func(*appsv1.Deployment)

func image(name string) edit {
	return func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = name }
}

func replicas(n int32) edit { return func(d *appsv1.Deployment) { d.Spec.Replicas = &n } }

func container(change func(*corev1.Container)) edit {
	return func(d *appsv1.Deployment) { change(&d.Spec.Template.Spec.Containers[0]) }
}

func template(app string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: app, Image: "shop/" + app + ":1"}}},
	}
}

// web is a Deployment of two pods.
func web(edits ...edit) *appsv1.Deployment {
	d := &appsv1.Deployment{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec: appsv1.DeploymentSpec{Replicas: new(int32(2)), Template: template("web")},
	}
	for _, change := range edits {
		change(d)
	}
	d.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": d.Spec.Template.Labels["app"]}}
	return d
}

func (s scene) send(d *appsv1.Deployment, dryRun ...string) *unstructured.Unstructured {
	body := &unstructured.Unstructured{Object: must(runtime.DefaultUnstructuredConverter.ToUnstructured(d))}
	deployments := s.cluster.Dynamic.Resource(appsv1.SchemeGroupVersion.WithResource("deployments")).Namespace(s.Namespace)
	return must(deployments.Apply(s.t.Context(), d.Name, body, metav1.ApplyOptions{FieldManager: "alchemy", Force: true, DryRun: dryRun}))
}

// apply writes web as the applier does.
func (s scene) apply(edits ...edit) rollout.Target {
	written := s.send(web(edits...))
	return s.target("apps/v1", "Deployment", written)
}

func (s scene) release(edits ...edit) rollout.Target {
	target := s.apply(edits...)
	must(s.Roll(target.Name))
	return target
}

func (s scene) live() *appsv1.Deployment {
	return must(s.Client.AppsV1().Deployments(s.Namespace).Get(s.t.Context(), "web", metav1.GetOptions{}))
}

func (s scene) target(apiVersion, kind string, written metav1.Object) rollout.Target {
	return rollout.Target{
		Resource: written.GetName(), APIVersion: apiVersion, Kind: kind, Namespace: written.GetNamespace(), Name: written.GetName(),
		UID: string(written.GetUID()), Generation: written.GetGeneration(), ResourceVersion: written.GetResourceVersion(),
	}
}

func (s scene) job(name string) rollout.Target {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: batchv1.JobSpec{BackoffLimit: new(int32(0)), Template: template(name)}}
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return s.target("batch/v1", "Job", must(s.Client.BatchV1().Jobs(s.Namespace).Create(s.t.Context(), job, metav1.CreateOptions{})))
}

func clientFor(config *rest.Config) *kube.Client {
	ignore := func(string) {}
	return must(kube.New(config, kube.Options{Parallel: 1, RetryTimeout: patience, Warn: ignore, Retrying: ignore})).Ungated()
}

func (s scene) watcherWith(config *rest.Config) *watch.Watcher {
	watcher := must(watch.New(config, clientFor(config)))
	s.t.Cleanup(watcher.Close)
	return watcher
}

func (s scene) watcher() *watch.Watcher { return s.watcherWith(s.cluster.Config) }

func (s scene) row(target rollout.Target) watch.Status {
	return must(s.watcher().Snapshot(s.t.Context(), []rollout.Target{target}, patience))[0]
}

func (s scene) kubelet() *rollouttest.Kubelet {
	kubelet := must(s.StartKubelet(s.t.Context()))
	s.t.Cleanup(kubelet.Close)
	return kubelet
}

// user may use those verbs on those resources, in this namespace only.
func (s scene) user(verbs []string, resources ...string) *rest.Config {
	ctx, name := s.t.Context(), metav1.ObjectMeta{Name: s.Namespace}
	must(s.Client.RbacV1().Roles(s.Namespace).Create(ctx, &rbacv1.Role{
		ObjectMeta: name, Rules: []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: resources, Verbs: verbs}},
	}, metav1.CreateOptions{}))
	must(s.Client.RbacV1().RoleBindings(s.Namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: name.Name}},
	}, metav1.CreateOptions{}))
	user := s.cluster.User(s.t, name.Name)
	s.eventually("the role to take effect", func() bool {
		_, err := user.Client.AppsV1().Deployments(s.Namespace).Get(ctx, "web", metav1.GetOptions{})
		return !apierrors.IsForbidden(err)
	})
	return user.Config
}

func (s scene) eventually(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("gave up waiting for " + what)
		}
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	wantText(t, err.Error(), parts...)
}
