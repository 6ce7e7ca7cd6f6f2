package rollout_test

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/watch"
)

// editTemplate patches web's pod template as someone else.
func editTemplate(manager, patch string) func(scene, rollout.Target) {
	return func(s scene, _ rollout.Target) {
		body := must(yaml.YAMLToJSON([]byte("spec: {template: " + patch + "}")))
		must(s.Client.AppsV1().Deployments(s.Namespace).Patch(s.t.Context(), "web", types.StrategicMergePatchType, body, metav1.PatchOptions{FieldManager: manager}))
	}
}

func editContainer(manager, fields string) func(scene, rollout.Target) {
	return editTemplate(manager, "{spec: {containers: [{name: web, "+fields+"}]}}")
}

func TestAWaitIsForTheTemplateThatWasSent(t *testing.T) {
	t.Parallel()
	type step = func(scene, rollout.Target)
	undo := func(s scene, target rollout.Target) {
		must(s.workload(target).Undo(s.t.Context(), 0))
		must(s.Roll("web"))
	}
	restart := func(s scene, target rollout.Target) { check(s.workload(target).Restart(s.t.Context())) }
	scale := func(s scene, _ rollout.Target) {
		must(s.Client.AppsV1().Deployments(s.Namespace).Patch(s.t.Context(), "web", types.MergePatchType, []byte(`{"spec": {"replicas": 1}}`), metav1.PatchOptions{}))
	}
	addSidecar := editTemplate("mesh", "{spec: {containers: [{name: proxy, image: proxy}]}}")
	env := func(name string) edit {
		return container(func(c *corev1.Container) { c.Env = []corev1.EnvVar{{Name: name, Value: "1"}} })
	}
	for name, c := range map[string]struct {
		steps []step
		// want is in the error. With none, the wait passes.
		want string
	}{
		"an undo":               {[]step{undo}, "`alchemy rollout undo`, or another stack, changed spec.template.spec.containers[web]."},
		"another image":         {[]step{editContainer("kubectl-set", "image: other")}, "kubectl-set changed spec.template.spec.containers[web].image"},
		"a removed field":       {[]step{editContainer("kubectl-edit", "env: null")}, "someone removed 2 fields"},
		"a field put back":      {[]step{editContainer("kubectl", "env: [{name: OLD, value: '1'}]")}, "kubectl put back what the release removed"},
		"an edit and a sidecar": {[]step{editContainer("kubectl-set", "image: other"), addSidecar}, "\n  kubectl-set changed spec.template.spec.containers[web].image\n  change the stack"},
		"a restart":             {steps: []step{restart}},
		"kubectl's restart":     {steps: []step{editTemplate("kubectl-rollout", "{metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}")}},
		"scaling":               {steps: []step{scale}},
		"a sidecar and restart": {steps: []step{addSidecar, restart}},
		"an undo of the undo":   {steps: []step{undo, undo}},
		"an edit taken back":    {steps: []step{addSidecar, editContainer("kubectl-set", "image: other"), editContainer("kubectl-set", "image: 'shop/web:2'")}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			before := s.send(web(replicas(1), env("OLD")))
			must(s.Roll("web"))
			written := s.send(web(replicas(1), env("NEW"), image("shop/web:2")))
			must(s.Roll("web"))
			target := s.target("apps/v1", "Deployment", written)
			target.Templates = rollout.Templates{Key: []byte("key")}.After(before, written)
			for _, step := range c.steps {
				step(s, target)
			}
			must(s.Roll("web"))
			wait := s.await(s.watcher(), watch.Options{}, target)
			if c.want == "" {
				wait.passes()
				return
			}
			err := <-wait.result
			wantError(t, err, "no longer the one that was sent", c.want, "--refresh")
			if !errors.As(err, &watch.OutOfBandError{}) {
				t.Errorf("it is a %T", err)
			}
		})
	}
}
