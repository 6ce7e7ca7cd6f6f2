package rollout_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/watch"
)

func (s scene) wantNoWayBack(target rollout.Target) {
	s.t.Helper()
	row := s.row(target)
	if row.State != watch.Stuck || row.Undo != "" {
		s.t.Errorf("it is %s, and recommends %q", row.Summary(), row.Undo)
	}
	wantText(s.t, strings.Join(row.Explanation(), "\n"), "no earlier revision is known to have become ready")
}

func TestARevisionThatNeverWorkedIsNotRecommended(t *testing.T) {
	s := newScene(t)
	s.apply()
	must(s.Stall("web", unpullable))
	target := s.apply(image("shop/web:2"))
	must(s.Stall("web", unpullable))
	s.wantNoWayBack(target)
}

// upgrade applies web, and remembers its templates as the applier does.
func (s scene) upgrade(from rollout.Target, edits ...edit) rollout.Target {
	deployments := s.cluster.Dynamic.Resource(appsv1.SchemeGroupVersion.WithResource("deployments")).Namespace(s.Namespace)
	before := must(deployments.Get(s.t.Context(), "web", metav1.GetOptions{}))
	written := s.send(web(edits...))
	target := s.target("apps/v1", "Deployment", written)
	target.Templates = from.Templates.After(before, written)
	return target
}

// With no old pod left as evidence, the way back is to the template that an apply found rolled out.
func wayBackWithNoOldPod(s scene) {
	stall := func() {
		must(s.Stall("web", unpullable))
		sets := s.Client.AppsV1().ReplicaSets(s.Namespace)
		for _, set := range must(sets.List(s.t.Context(), metav1.ListOptions{})).Items {
			set.Status = appsv1.ReplicaSetStatus{}
			must(sets.UpdateStatus(s.t.Context(), &set, metav1.UpdateOptions{}))
		}
	}
	target := s.release()
	for _, broken := range []string{"shop/web:2", "shop/web:3"} {
		target = s.upgrade(target, image(broken))
		stall()
		wantText(s.t, s.row(target).Undo, "--to-revision 1")
	}
	must(s.workload(target).Undo(s.t.Context(), 1))
	for _, pod := range must(s.Stall("web", unpullable)) {
		check(s.Set(s.t.Context(), pod, unpullable))
	}
	target.Templates.Sent = nil // as for status
	s.wantNoWayBack(target)
}

func uses(configMaps ...string) edit {
	return container(func(c *corev1.Container) {
		c.EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "db"}}}}
		for _, name := range configMaps {
			c.EnvFrom = append(c.EnvFrom, corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}})
		}
	})
}

func TestConfigurationThatAnUndoLeavesIsNamed(t *testing.T) {
	s := newScene(t)
	options := metav1.ApplyOptions{FieldManager: "alchemy"}
	configure := func(value string, configMaps ...string) {
		data := map[string]string{"key": value}
		must(s.Client.CoreV1().Secrets(s.Namespace).Apply(t.Context(), applycorev1.Secret("db", s.Namespace).WithData(map[string][]byte{"key": []byte(value)}), options))
		for _, name := range configMaps {
			must(s.Client.CoreV1().ConfigMaps(s.Namespace).Apply(t.Context(), applycorev1.ConfigMap(name, s.Namespace).WithData(data), options))
		}
	}
	configure("good", "settings", "same", "pruned", "unused")
	s.release(uses("settings", "same", "pruned", "never-made"))
	target := s.apply(image("shop/web:2"), uses("settings", "same", "never-made"))
	target.Rollback = "alchemy rollback"
	must(s.Stall("web", unpullable))
	if row := s.row(target); row.Rollback != "" {
		t.Errorf("only the image changed, but it recommends %q: %+v", row.Rollback, row.StaleConfig)
	}

	time.Sleep(time.Second) // the server's times are in whole seconds
	configure("bad", "settings", "unused")
	check(s.Client.CoreV1().ConfigMaps(s.Namespace).Delete(t.Context(), "pruned", metav1.DeleteOptions{}))
	want := rollout.StaleConfig{
		Changed: []string{"ConfigMap " + s.Namespace + "/settings", "Secret " + s.Namespace + "/db"}, Gone: []string{"ConfigMap " + s.Namespace + "/pruned"},
	}
	wantText(t, strings.Join(s.row(target).Explanation(), "\n"),
		want.Summary()+", which an undo does not restore\nto go back: alchemy rollback\nor only the pods: alchemy rollout undo web --to-revision 1")
	if got := must(s.workload(target).Undo(t.Context(), 0)).StaleConfig; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
