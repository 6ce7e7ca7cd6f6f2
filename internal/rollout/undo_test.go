package rollout_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/diff"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/undo"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/inventory"
)

var noSecrets = new(inventory.Masker).For(&state.Entry{})

func (s scene) workload(target rollout.Target) *undo.Workload {
	return undo.NewWorkload(clientFor(s.cluster.Config), target, noSecrets)
}

func (s scene) wantTemplate(want corev1.PodTemplateSpec) {
	s.t.Helper()
	if got := s.live().Spec.Template; !equality.Semantic.DeepEqual(got, want) {
		s.t.Errorf("the template differs:\n%s", diff.Diff(want, got))
	}
}

// laden has something of each shape that an undo can bring back.
func laden(d *appsv1.Deployment) {
	template := &d.Spec.Template
	template.Labels["tier"], template.Annotations = "old", map[string]string{"note": "old"}
	template.Spec.NodeSelector = map[string]string{"disk": "ssd"}
	template.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	template.Spec.Containers = append(template.Spec.Containers, corev1.Container{Name: "sidecar", Image: "shop/proxy:1"})
	main := &template.Spec.Containers[0]
	main.Args, main.Env, main.ReadinessProbe = []string{"--old"}, []corev1.EnvVar{{Name: "OLD", Value: "1"}, {Name: "KEY", Value: "plain"}}, probe(0, 0, 0)
}

var keyFromPod = container(func(c *corev1.Container) {
	c.Env = []corev1.EnvVar{{Name: "KEY", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}}}
})

func TestUndoRaisesTheOldSetAndLeavesNothingOver(t *testing.T) {
	s := newScene(t)
	s.release(laden)
	first := s.live().Spec.Template
	w := s.workload(s.release(image("shop/web:2"), keyFromPod))
	second := s.live().Spec.Template
	before := must(w.History(t.Context()))

	if revision := must(w.Undo(t.Context(), 0)); revision.Number != 1 || revision.Current {
		t.Errorf("went to %+v", revision)
	}
	s.wantTemplate(first)
	must(s.Roll("web"))
	after := must(w.History(t.Context()))
	if len(after) != 2 || after[1].Number != 3 || !after[1].Current || after[1].ReplicaSet != before[0].ReplicaSet {
		t.Errorf("the first ReplicaSet was not raised again: %+v", after)
	}

	s.apply(image("shop/web:2"), keyFromPod)
	s.wantTemplate(second)
}

func TestAnApplyAfterARestartRollsNothing(t *testing.T) {
	s := newScene(t)
	w := s.workload(s.release())
	check(w.Restart(t.Context()))
	must(s.Roll("web"))
	restarted := s.live().Spec.Template
	if len(restarted.Annotations) != 1 {
		t.Fatalf("the annotations are %v", restarted.Annotations)
	}
	s.apply(replicas(3))
	s.wantTemplate(restarted)

	// An undo that brings the first restart back must not hand it to the next apply, either.
	check(w.Restart(t.Context()))
	s.release(laden)
	must(w.Undo(t.Context(), 2))
	s.apply()
	s.wantTemplate(restarted)
}

func TestUndoOutlastsLostAnswers(t *testing.T) {
	s := newScene(t)
	s.release(laden)
	first := s.live().Spec.Template
	target := s.release()
	second := s.live().Spec.Template
	proxy := s.cluster.Proxy(t)
	var requests atomic.Int32
	proxy.Intercept(func(testcluster.Request) testcluster.Fault {
		if requests.Add(1)%2 == 0 {
			return testcluster.Fault{}
		}
		return testcluster.Fault{Status: http.StatusServiceUnavailable, After: true}
	})
	must(undo.NewWorkload(clientFor(proxy.Config), target, noSecrets).Undo(t.Context(), 0))
	s.wantTemplate(first)
	s.apply()
	s.wantTemplate(second)
}

func TestUndoRefusals(t *testing.T) {
	s := newScene(t)
	w := s.workload(s.release())
	_, err := w.Undo(t.Context(), 0)
	wantError(t, err, "has no earlier revision; it has 1")
	s.release(image("shop/web:2"))
	_, err = w.Undo(t.Context(), 7)
	wantError(t, err, "has no revision 7; it has 1, 2")

	generation := s.live().Generation
	if revision := must(w.Undo(t.Context(), 2)); !revision.Current || s.live().Generation != generation {
		t.Errorf("an undo to the current revision changed something: %+v", revision)
	}
	s.apply(image("shop/web:2"), paused)
	_, err = w.Undo(t.Context(), 1)
	wantError(t, err, "paused")
	wantError(t, w.Restart(t.Context()), "paused")
}

func TestHistorySaysWhatChanged(t *testing.T) {
	s := newScene(t)
	s.release()
	s.release(image("shop/web:2"))
	w := s.workload(s.release(image("shop/web:2"), func(d *appsv1.Deployment) { d.Spec.Template.Labels["tier"] = "web" }))
	got := ""
	for _, revision := range must(w.History(t.Context())) {
		got += fmt.Sprintln(revision.Number, revision.Current, revision.Images)
		for _, change := range revision.Changes {
			got += fmt.Sprintf("  %s %s>%s\n", change.Path, change.Before, change.After)
		}
	}
	want := `1 false [shop/web:1]
2 false [shop/web:2]
  spec.template.spec.containers[web].image "shop/web:1">"shop/web:2"
3 true [shop/web:2]
  spec.template.metadata.labels.tier >"web"
`
	if got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestUndoOfAStatefulSet(t *testing.T) {
	s := newScene(t)
	const form = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 0, selector: {matchLabels: {app: db}},
		template: {metadata: {labels: {app: db}}, spec: {%s containers: [{name: db, image: %s}]}}}}`
	sets := s.Client.AppsV1().StatefulSets(s.Namespace)
	var templates []corev1.PodTemplateSpec
	var w *undo.Workload
	for n, text := range []string{fmt.Sprintf(form, "hostname: old,", "db-1"), fmt.Sprintf(form, "nodeSelector: {disk: ssd},", "db-2")} {
		w = s.workload(s.create("statefulsets", text).Target)
		set := must(sets.Get(t.Context(), "db", metav1.GetOptions{}))
		templates = append(templates, set.Spec.Template)
		if !s.Controllers {
			data := fmt.Sprintf(`{"spec": {"template": {"$patch": "replace", %s}}`, must(json.Marshal(set.Spec.Template))[1:])
			must(s.Client.AppsV1().ControllerRevisions(s.Namespace).Create(t.Context(), &appsv1.ControllerRevision{
				ObjectMeta: metav1.ObjectMeta{
					Name: fmt.Sprint("db-", n), Labels: set.Spec.Template.Labels,
					OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))},
				},
				Revision: int64(n + 1), Data: runtime.RawExtension{Raw: []byte(data)},
			}, metav1.CreateOptions{}))
		}
		s.eventually("the revision", func() bool { return len(must(w.History(t.Context()))) == n+1 })
	}
	if went := must(w.Undo(t.Context(), 0)); went.Number != 1 || went.Images[0] != "db-1" {
		t.Errorf("went to %+v", went)
	}
	if got := must(sets.Get(t.Context(), "db", metav1.GetOptions{})).Spec.Template; !equality.Semantic.DeepEqual(got, templates[0]) {
		t.Errorf("the template differs:\n%s", diff.Diff(templates[0], got))
	}
}
