package applier

import (
	"context"
	"time"

	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
)

// advise adds the warnings that change nothing about the run. A look that fails only costs its warning.
func (r *run) advise(ctx context.Context, steps []*step) {
	all(steps, func(s *step) { r.adviseStep(ctx, s) })
	all(filter(r.departures(), (*departure).deletes), func(d *departure) {
		if d.Is(object.Job) && object.Field[int64](d.live.Object, "status", "active") > 0 {
			d.warning = d.String() + " is still running, and deleting it stops it"
		}
		if d.Is(object.ConfigMap, object.Secret) {
			if pod := r.userOf(ctx, d); pod != "" {
				d.warning = d.String() + " is used by running pods, such as " + pod
			}
		}
	})
}

func (r *run) adviseStep(ctx context.Context, s *step) {
	r.adviseTakeover(s)
	r.adviseRegenerated(ctx, s)
	if s.Wait != nil && s.site.Access.Sandbox {
		s.note("its wait is passed over: the sandbox has no node, so no pod runs")
	}
	for _, i := range s.items {
		for _, warning := range i.warnings {
			s.warn("%s", warning)
		}
		if i.autoscaled && i.sendsReplicas() {
			s.warn("%s has an autoscaler, and the replicas that are sent overwrite its count", i.Key)
		}
	}
}

// references says, for each kind, which field of which part of a pod's spec names such an object.
var references = map[string]map[string]string{
	object.ConfigMap.Kind: {"configMap": "name", "configMapRef": "name", "configMapKeyRef": "name"},
	object.Secret.Kind:    {"secret": "secretName", "secretRef": "name", "secretKeyRef": "name"},
}

func (r *run) userOf(ctx context.Context, d *departure) string {
	pods, _ := r.lists.of(ctx, d.site, kube.Pods.In(d.Namespace), "")
	for _, pod := range pods {
		if phase := object.Field[string](pod.Object, "status", "phase"); phase == "Succeeded" || phase == "Failed" {
			continue
		}
		uses := false
		eachMap(pod.Object["spec"], func(fields map[string]any) {
			for part, field := range references[d.Kind] {
				uses = uses || object.Field[string](fields, part, field) == d.Name || object.Field[string](fields, part, "name") == d.Name
			}
		})
		if uses {
			return pod.GetName()
		}
	}
	return ""
}

// adviseRegenerated warns where a chart would overwrite a Secret with a value that it makes anew on each render.
func (r *run) adviseRegenerated(ctx context.Context, s *step) {
	overwritten := filter(s.items, func(i *item) bool { return i.index < 0 && i.Is(object.Secret) && len(i.differences) > 0 })
	if len(overwritten) == 0 {
		return
	}
	volatile, _ := r.volatile(ctx, s)
	for _, i := range overwritten {
		for _, d := range filter(i.differences, func(d fields.Difference) bool { return d.Before != nil && volatile[i][d.Path] }) {
			s.warn("%s: the chart makes %s anew on each render, so this overwrites the live value; set it in the chart's values", i.Key, d.Path)
		}
	}
}

// volatile makes the step's objects a second time, and returns the fields of
// each that come out otherwise: a chart's random values, and unknown late ones.
func (r *run) volatile(ctx context.Context, s *step) (map[*item]map[string]bool, error) {
	var newAPIs []string
	if s.render != nil {
		newAPIs = s.render.newAPIs
	}
	again, err := r.itemsOf(ctx, s, otherPlaceholder, time.Time{}, newAPIs)
	twins := map[object.Key]*item{}
	for _, twin := range again {
		twins[twin.Key] = twin
	}
	volatile := map[*item]map[string]bool{}
	for _, i := range s.items {
		twin := twins[i.Key]
		if twin == nil {
			twin = twins[object.Key{Group: i.Group, Kind: i.Kind, Name: i.Name}]
		}
		if volatile[i] = map[string]bool{}; twin == nil {
			continue
		}
		first := fields.Leaves(i.Body)
		for path, second := range fields.Leaves(twin.Body) {
			if first[path] != second {
				volatile[i][path] = true
			}
		}
	}
	return volatile, err
}
