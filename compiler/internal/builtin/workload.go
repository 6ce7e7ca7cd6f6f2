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

func checkWorkload(r *resource) {
	checkImage(r)
	if keys := r.spec.GivenKeys("identity"); len(keys) > 0 && !r.spec.Get("cluster").IsBroken() && r.spec.Get("cluster", "eks") == nil {
		r.report.Add(keys[0], "needs an EKS cluster", "set cluster.eks, or remove identity in the stages that are elsewhere")
	}
}

// onlyWith reports the fields that mean nothing without another.
func (r *resource) onlyWith(met bool, needed string, names ...string) {
	for _, key := range r.spec.GivenKeys(names...) {
		if !met {
			r.report.Add(key, "has no effect without "+needed, "")
		}
	}
}

// newWorkload adds the objects that the pods need. The environment has the variables in preset, unless env sets them.
func newWorkload(ctx context.Context, r *resource, labels fields, preset map[string]string) *workload {
	w := &workload{resource: r, name: r.spec.Get("name"), namespace: r.spec.Get("namespace"), labels: labels, annotations: fields{}, secrets: fields{}}
	r.plan.Identity = fmt.Sprintf("%s in %s", r.plan.Kind, w.namespace.Text)
	r.plan.SkipUnreachable = true
	image := w.image(ctx)
	r.outputs = map[string]*tree.Node{"name": w.name, "namespace": w.namespace, "serviceAccountName": w.name, "image": image}
	w.container = r.copyFields(fields{"name": w.name, "image": image}, "command", "args", "resources")
	w.pod = fields{"serviceAccountName": w.name, "containers": []any{w.container}}
	var pullSecrets []any
	for _, name := range r.spec.Get("imagePullSecrets").Elements() {
		pullSecrets = append(pullSecrets, fields{"name": name})
	}
	setFilled(w.pod, "imagePullSecrets", pullSecrets)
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
	setFilled(metadata, "labels", labels)
	setFilled(metadata, "annotations", w.annotations)
	template := fields{"spec": w.pod}
	setFilled(template, "metadata", metadata)
	return template
}

// nameSelector is the label that a workload's objects have by default.
func (r *resource) nameSelector() *tree.Node {
	return tree.NewMap(r.id.At, []tree.Field{{Key: r.text(nameLabel), Value: r.spec.Get("name")}})
}
