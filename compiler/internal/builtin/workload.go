package builtin

import (
	"context"
	"fmt"

	"github.com/alchemy/alchemy/compiler/internal/tree"
)

const nameLabel = "app.kubernetes.io/name"

// workload is what a Deployment and a Job have in common: a ServiceAccount, and a pod with one container.
type workload struct {
	*resource
	name, namespace *tree.Node
	labels          fields
	// container, pod and annotations are drafts of the pod template's parts.
	container, pod, annotations fields
	// secrets is the draft of its Secret's values.
	secrets fields
}

// newWorkload adds the objects that the pods need. The environment has the variables in preset, unless env sets them.
func newWorkload(ctx context.Context, r *resource, labels fields, preset map[string]string) *workload {
	w := &workload{resource: r, name: r.spec.Get("name"), namespace: r.spec.Get("namespace"), labels: labels, annotations: fields{}, secrets: fields{}}
	r.plan.Identity = fmt.Sprintf("%s in %s", r.plan.Kind, w.namespace.Text)
	r.plan.SkipUnreachable = true
	image := w.image(ctx)
	early := Early(r.id, r.spec)
	r.outputs, r.lacking = early.Outputs, early.Lacking
	r.outputs["image"] = image
	w.container = r.copyFields(fields{"name": w.name, "image": image}, "command", "args", "resources")
	w.pod = fields{"serviceAccountName": w.name, "containers": []any{w.container}}
	var pullSecrets []any
	for _, name := range r.spec.Get("imagePullSecrets").Elements() {
		pullSecrets = append(pullSecrets, fields{"name": name})
	}
	setUnlessEmpty(w.pod, "imagePullSecrets", pullSecrets)
	r.add(w.object("v1", "ServiceAccount", w.name, fields{}))
	w.mountFiles()
	w.setEnv(preset)
	w.addSecret()
	w.setIdentity()
	return w
}

// object completes the draft of one of the workload's objects.
func (w *workload) object(apiVersion, kind string, name *tree.Node, draft fields) fields {
	draft["apiVersion"], draft["kind"] = apiVersion, kind
	draft["metadata"] = fields{"name": name, "namespace": w.namespace, "labels": w.labels}
	return draft
}

// template is the draft of the generated pod template.
func (w *workload) template(labels fields) fields {
	metadata := fields{}
	setUnlessEmpty(metadata, "labels", labels)
	setUnlessEmpty(metadata, "annotations", w.annotations)
	template := fields{"spec": w.pod}
	setUnlessEmpty(template, "metadata", metadata)
	return template
}

// nameSelector is the label that a workload's objects have by default.
func (r *resource) nameSelector() *tree.Node {
	return tree.NewMap(r.id.At, []tree.Field{{Key: r.text(nameLabel), Value: r.spec.Get("name")}})
}
