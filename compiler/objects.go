package compiler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/kubeversion"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/schema"
)

// Objects returns a plan's objects in apply order, with its charts rendered
// offline and its late values as written. A shared object is there once.
func Objects(ctx context.Context, plan *schema.Plan, o Options) ([]schema.Object, error) {
	l, err := layOut(ctx, plan, o)
	if err = cmp.Or(err, failure(ctx, l.faults)); err != nil {
		return nil, err
	}
	var objects []schema.Object
	for _, m := range l.inOrder(plan) {
		objects = append(objects, m.Object)
	}
	return objects, nil
}

// Edges maps each resource to those that it follows, whether written or inferred.
func Edges(ctx context.Context, plan *schema.Plan, o Options) (map[string][]string, error) {
	l, err := layOut(ctx, plan, o)
	if err = cmp.Or(err, failure(ctx, l.faults)); err != nil {
		return nil, err
	}
	for _, edges := range l.Edges {
		slices.Sort(edges)
	}
	return l.Edges, nil
}

// made is one object of one resource.
type made struct {
	schema.Object
	resource *schema.Resource
	// index is its place in the resource's Objects, or rendered.
	index int
	key   object.Key
	// phase is negative for a chart's pre hook, and positive for a post hook.
	phase, weight int
}

const rendered = -1

// layout is all that a plan makes, as far as that is known offline.
type layout struct {
	object.Relations
	objects map[string][]*made
	faults  []tree.Fault
}

func layOut(ctx context.Context, plan *schema.Plan, o Options) (layout, error) {
	if _, err := kubeversion.Parse(o.KubeVersion); err != nil {
		return layout{}, err
	}
	lists, faults := make([][]*made, len(plan.Resources)), make([][]tree.Fault, len(plan.Resources))
	var group errgroup.Group
	group.SetLimit(parallel)
	for i := range plan.Resources {
		r := &plan.Resources[i]
		for index, own := range r.Objects {
			lists[i] = append(lists[i], &made{Object: own, resource: r, index: index})
		}
		if r.Chart != nil && ctx.Err() == nil {
			group.Go(func() error {
				var objects []*made
				objects, faults[i] = render(r, o)
				lists[i] = append(lists[i], objects...)
				return nil
			})
		}
	}
	_ = group.Wait()
	l := layout{objects: map[string][]*made{}, faults: slices.Concat(faults...)}
	all := slices.Concat(lists...)
	if len(all) > maxObjects {
		return l, newErrors([]tree.Fault{all[maxObjects].fault(tooManyObjects)})
	}
	placeAll(all)
	for i, r := range plan.Resources {
		l.objects[r.ID] = lists[i]
	}
	l.relate(plan, all)
	return l, nil
}

// placeAll settles the namespace of each object whose kind is built in or defined by the stack.
func placeAll(all []*made) {
	defined := map[kubeschema.GroupKind]bool{}
	for _, m := range all {
		if d := object.Defined(m.Body); d != nil {
			defined[d.GroupKind()] = d.Namespaced
		}
	}
	for _, m := range all {
		m.key = object.KeyOf(m.Body)
		namespaced, known := defined[m.key.GroupKind()]
		if !known {
			namespaced, known = object.BuiltinScope(m.key.GroupKind())
		}
		if known && namespaced != (m.key.Namespace != "") {
			// The plan's own bodies are never changed.
			m.Body = maps.Clone(m.Body)
			m.Body["metadata"] = maps.Clone(object.Field[fields](m.Body, "metadata"))
			object.Place(m.Body, namespaced, m.resource.Namespace)
			m.key = object.KeyOf(m.Body)
		} else if !known {
			m.key.Namespace = cmp.Or(m.key.Namespace, m.resource.Namespace)
		}
	}
}

func (l *layout) relate(plan *schema.Plan, all []*made) {
	written := make(map[string][]string, len(plan.Resources))
	for _, r := range plan.Resources {
		written[r.ID] = r.DependsOn
	}
	makes := make([]object.Made, len(all))
	for i, m := range all {
		makes[i] = object.Made{Resource: m.resource.ID, Cluster: m.cluster(), Key: m.key, Defines: object.Defined(m.Body), Source: m.position(), Body: m.Body}
		// A chart may make one object as several hooks.
		if m.phase != 0 {
			makes[i].Body = nil
		}
	}
	l.Relations = object.Relate(written, makes)
	for _, d := range l.Duplicates {
		l.faults = append(l.faults, tree.Fault{
			At: d.Second.Source, Path: tree.Path{"resources", d.Second.Resource},
			Message: fmt.Sprintf("%s is also made by %s (%s), with different content", d.First.Key, d.First.Resource, d.First.Source),
			Fix:     "rename one of them, or make them equal to share the object",
		})
	}
}

func (l *layout) inOrder(plan *schema.Plan) []*made {
	type placed struct {
		cluster string
		key     object.Key
	}
	ids := make([]string, len(plan.Resources))
	for i, r := range plan.Resources {
		ids[i] = r.ID
	}
	var ordered []*made
	first := map[placed]*made{}
	for _, id := range object.Order(ids, l.Edges) {
		var early []*made
		for _, needed := range l.Early[id] {
			maker := l.objects[needed.Resource]
			early = append(early, maker[slices.IndexFunc(maker, func(m *made) bool { return m.key == needed.Key })])
		}
		for _, m := range append(early, slices.SortedStableFunc(slices.Values(l.objects[id]), compareMade)...) {
			at := placed{m.cluster(), m.key}
			if other := first[at]; other == nil || other.resource == m.resource && (m.phase != 0 || other.phase != 0) {
				first[at], ordered = m, append(ordered, m)
			}
		}
	}
	return ordered
}

// compareMade is the order within a resource. Even a pre hook needs the Namespaces and CRDs.
func compareMade(a, b *made) int {
	phase := func(m *made) int {
		if m.phase == 0 && m.key.Is(object.Namespace, object.CRD) {
			return -2
		}
		return m.phase
	}
	return cmp.Or(cmp.Compare(phase(a), phase(b)), cmp.Compare(a.weight, b.weight), a.key.Compare(b.key))
}

// cluster is equal for connections that are known, offline, to be the same.
func (m *made) cluster() string {
	c := m.resource.Cluster
	return c.Context + "\x00" + c.Kubeconfig + "\x00" + c.Sandbox + "\x00" + c.EKS.Name + "\x00" + c.EKS.Region + "\x00" + c.EKS.Profile
}

// position is the object's place in a user's file. A template has none, since the chart may be remote.
func (m *made) position() schema.Position {
	if m.index == rendered {
		return m.resource.Source
	}
	return m.Source
}

func (m *made) fault(message string) tree.Fault {
	return tree.Fault{At: m.position(), Path: tree.Path{"resources", m.resource.ID}, Message: message}
}
