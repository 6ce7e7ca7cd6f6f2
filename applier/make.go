package applier

import (
	"context"
	"fmt"
	"slices"
	"time"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/schema"
)

// make gives the step its items: its own objects and its chart's.
func (r *run) make(ctx context.Context, s *step, since time.Time) (err error) {
	s.pending, s.tentative, s.refused, s.unserved = false, s.fingerprint == "", nil, nil
	s.items, err = r.itemsOf(ctx, s, placeholder, since, nil)
	return err
}

// itemsOf fills the resource's holes, with standIn for what is unknown, and renders its chart with newAPIs besides the cluster's.
func (r *run) itemsOf(ctx context.Context, s *step, standIn string, since time.Time, newAPIs []string) ([]*item, error) {
	var items []*item
	for index, o := range s.Objects {
		body, known, err := r.fill(o.Body, o.Holes, standIn)
		if err != nil {
			return nil, err
		}
		o.Body = body
		i := r.newItem(s, o, index)
		i.unknown = !known
		items = append(items, i)
	}
	if s.Chart == nil {
		return items, nil
	}
	rendered, err := r.renderChart(ctx, s, standIn, since, newAPIs)
	return append(items, rendered...), err
}

func (r *run) newItem(s *step, o schema.Object, index int) *item {
	i := &item{Object: o, step: s, index: index, defines: object.Defined(o.Body)}
	i.place = place{s.site.label, object.KeyOf(o.Body)}
	i.version = (&kube.Object{Object: o.Body}).GroupVersionKind().Version
	if i.Is(object.Secret) {
		r.masker.AddSecret(i.Body)
	}
	for _, repeated := range normalize(i.Key, i.Body) {
		s.warn("%s repeats %s; the last one is applied", i.Key, repeated)
	}
	return i
}

// servedKind is a kind on one cluster.
type servedKind struct {
	cluster string
	kubeschema.GroupKind
}

// place settles which of the steps' objects are namespaced, and where they are served.
func (r *run) place(ctx context.Context, steps []*step, since time.Time) error {
	defined := map[servedKind]*object.Definition{}
	for _, s := range r.visible(steps) {
		for _, i := range filter(s.items, func(i *item) bool { return i.defines != nil }) {
			defined[servedKind{i.cluster, i.defines.GroupKind()}] = i.defines
		}
	}
	return each(steps, func(s *step) error {
		apis, err := s.site.Client.APIsSince(ctx, since)
		if err != nil {
			return s.fault(err)
		}
		for _, i := range s.items {
			if err := i.settle(apis, defined[servedKind{i.cluster, i.GroupKind()}]); err != nil {
				s.items, s.pending, s.unserved = nil, true, &refusal{item: i, err: err}
				return nil
			}
			i.digest = r.keyed(i.Body)
		}
		s.items, s.dormant = r.pickHooks(s)
		return nil
	})
}

// visible is the steps whose items may be read. Once steps execute, each may be reworking its own.
func (r *run) visible(own []*step) []*step {
	if r.ledger != nil {
		return own
	}
	return r.steps
}

// settle gives the item its namespace and its address. definition is the stack's own CRD for it, if any.
func (i *item) settle(apis *kube.APIs, definition *object.Definition) error {
	resource, served := apis.Resource(i.kind())
	namespaced := resource.Namespaced
	switch other, found := apis.Served(i.kind()); {
	case served:
	case definition != nil && slices.Contains(definition.Versions, i.version):
		namespaced = definition.Namespaced
		// The object may exist at a version that is served already.
		resource = other
	case found:
		return fmt.Errorf("the cluster does not serve %s as %s, but as %s", i.Kind, i.kind().GroupVersion(), other.GroupVersion())
	default:
		return fmt.Errorf("the cluster does not serve %s (%s); if another resource installs it, name that one in dependsOn", i.Kind, i.kind().GroupVersion())
	}
	object.Place(i.Body, namespaced, i.step.Namespace)
	i.Key = object.KeyOf(i.Body)
	i.ref = resource.In(i.Namespace).Named(i.Name)
	return nil
}

// judgeUnserved decides what a step's unknown kind means. Only where nothing can come to serve it is it the user's mistake.
func (r *run) judgeUnserved(ctx context.Context, s *step) error {
	apis, err := s.site.Client.APIs(ctx)
	switch i := s.unserved.item; {
	case err != nil:
		return err
	case r.followsChange(s):
		s.tentative = true
		s.note("%s is not served yet", i.Kind)
	case apis.Down(i.Group):
		s.tentative, s.refused = false, i.fault(fmt.Errorf("the API %s is down", i.Group))
	case r.purpose != drifting:
		return i.fault(s.unserved.err)
	}
	return nil
}
