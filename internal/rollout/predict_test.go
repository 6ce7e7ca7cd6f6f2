package rollout_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/alchemy/alchemy/internal/rollout/predict"
)

func (s scene) predict(edits ...edit) predict.Rollout {
	var sets []map[string]any
	list := must(s.cluster.Dynamic.Resource(appsv1.SchemeGroupVersion.WithResource("replicasets")).Namespace(s.Namespace).List(s.t.Context(), metav1.ListOptions{}))
	for _, set := range list.Items {
		sets = append(sets, set.Object)
	}
	live := must(runtime.DefaultUnstructuredConverter.ToUnstructured(s.live()))
	return must(predict.Update(live, s.send(web(edits...), metav1.DryRunAll).Object, sets))
}

func brief(p predict.Rollout) string {
	text := p.Effect
	if p.Revision != 0 {
		text += fmt.Sprint(" to ", p.Revision)
	}
	if p.MaxPods != nil {
		text += fmt.Sprintf(" %d/%d", *p.MaxPods, *p.MinAvailable)
	}
	if p.Paused {
		text += " paused"
	}
	if p.Downtime != "" {
		text += " downtime"
	}
	return text
}

func rolling(surge, unavailable intstr.IntOrString) edit {
	return func(d *appsv1.Deployment) {
		d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: &surge, MaxUnavailable: &unavailable}
	}
}

func paused(d *appsv1.Deployment) { d.Spec.Paused = true }

func TestPredict(t *testing.T) {
	s := newScene(t)
	s.release(image("shop/web:0"))
	s.release()
	s.release(image("shop/web:9"), func(d *appsv1.Deployment) { d.Name = "other" })
	next, zero, one := image("shop/web:2"), intstr.FromInt32(0), intstr.FromInt32(1)
	for name, c := range map[string]struct {
		edits []edit
		want  string
	}{
		"nothing":                 {nil, "none"},
		"more replicas":           {[]edit{replicas(5)}, "scale"},
		"no replicas":             {[]edit{replicas(0)}, "scale downtime"},
		"the strategy":            {[]edit{rolling(one, zero)}, "none"},
		"its own label":           {[]edit{func(d *appsv1.Deployment) { d.Labels = map[string]string{"team": "a"} }}, "none"},
		"a default spelt out":     {[]edit{container(func(c *corev1.Container) { c.ImagePullPolicy = corev1.PullIfNotPresent })}, "none"},
		"a pod label":             {[]edit{func(d *appsv1.Deployment) { d.Spec.Template.Labels["team"] = "a" }}, "rollout 3/2"},
		"the image of 1":          {[]edit{next, replicas(1)}, "rollout 2/1"},
		"the image of 4":          {[]edit{next, replicas(4)}, "rollout 5/3"},
		"the image of 10":         {[]edit{next, replicas(10)}, "rollout 13/8"},
		"the image of 0":          {[]edit{next, replicas(0)}, "scale downtime"},
		"both round to zero":      {[]edit{next, rolling(zero, intstr.FromString("10%"))}, "rollout 2/1"},
		"all may be unavailable":  {[]edit{next, rolling(zero, intstr.FromInt32(7))}, "rollout 2/0 downtime"},
		"an old template":         {[]edit{image("shop/web:0")}, "rollback to 1 3/2"},
		"a neighbour's template":  {[]edit{image("shop/web:9")}, "rollout 3/2"},
		"the image, while paused": {[]edit{next, paused}, "rollout 3/2 paused"},
	} {
		if got := s.predict(c.edits...); brief(got) != c.want {
			t.Errorf("%s: got %s (%s), want %s", name, brief(got), got.Summary, c.want)
		}
	}
	wantText(t, s.predict(replicas(5)).Summary, "adds 3 pods", "not touched")
	wantText(t, s.predict(replicas(1)).Summary, "removes 1 pod ")
}

func TestPredictRecreate(t *testing.T) {
	s := newScene(t)
	recreate := func(d *appsv1.Deployment) { d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }
	s.apply(recreate)
	if got := brief(s.predict(recreate, image("shop/web:2"))); got != "rollout 2/0 downtime" {
		t.Error(got)
	}
}

func TestPredictIgnoresSpelling(t *testing.T) {
	s := newScene(t)
	cpu := func(amount string) edit {
		return container(func(c *corev1.Container) { c.Resources.Limits = corev1.ResourceList{"cpu": resource.MustParse(amount)} })
	}
	s.apply(cpu("1"))
	if got := brief(s.predict(cpu("1000m"))); got != "none" {
		t.Error(got)
	}
}

func TestResumingRollsOutWhatWasHeldBack(t *testing.T) {
	s := newScene(t)
	s.release()
	s.apply(paused, image("shop/web:2"))
	for want, edits := range map[string][]edit{
		"rollout 3/2": {image("shop/web:2")},
		"none":        nil,
		"none paused": {paused, image("shop/web:2")},
	} {
		if got := brief(s.predict(edits...)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPredictRefusesWhatIsNoDeployment(t *testing.T) {
	_, err := predict.Update(map[string]any{"spec": map[string]any{"replicas": "three"}}, nil, nil)
	wantError(t, err, "Deployment")
}
