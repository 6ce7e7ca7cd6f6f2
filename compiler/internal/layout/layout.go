// Package layout lists all the objects of a plan, with its charts rendered offline, and puts it in apply order.
package layout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/k8s/kubeversion"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/sops"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/source/limit"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// TooManyObjects is the message for a stack that has more than the limit.
var TooManyObjects = fmt.Sprintf("the stack makes more objects than the limit of %d", userfile.MaxObjects)

// parallel is how many charts are rendered at once.
const parallel = 8

// Options says what charts are rendered for.
type Options struct {
	KubeVersion string
	// APIs is what charts are told that the cluster serves. Nil is as in `helm template`.
	APIs []string
	// APIVersions are served too, as are the kinds of the stack's own CRDs.
	APIVersions []string
	// Repeatable fixes generated values and the clock. AllHooks includes the test, rollback and delete hooks.
	Repeatable, AllHooks bool
	// CRDs may be nil.
	CRDs *chart.CRDCache
	// Warn may be nil.
	Warn func(string)
}

// Object is one object of one resource.
type Object struct {
	schema.Object
	Resource *schema.Resource
	// Index is its place in the resource's Objects, or Rendered.
	Index int
	Key   object.Key
	phase phase
	// hookOrder is a hook's place among its chart's hooks.
	hookOrder int
	// inCRDsFolder means that it comes from a chart's crds folder.
	inCRDsFolder bool
}

// phase is when, within its resource, an object is applied.
type phase int

const (
	// beforeHooks is for the Namespaces and CRDs, which even a pre hook needs.
	beforeHooks phase = iota - 2
	preHook
	noHook
	postHook
)

// Rendered is the Index of a chart's object.
const Rendered = -1

// Layout is all the objects of a plan, as far as that is known offline.
type Layout struct {
	object.Relations
	// Objects is by resource.
	Objects     map[string][]*Object
	Diagnostics []tree.Diagnostic
	charts      map[string]*rendering
}

// New renders the plan's charts, and relates all its objects.
func New(ctx context.Context, plan *schema.Plan, o Options) (Layout, error) {
	if _, err := kubeversion.Parse(o.KubeVersion); err != nil {
		return Layout{}, err
	}
	ctx = limit.GivingUp(ctx)
	charts := renderAll(ctx, plan, o)
	lists, diags := make([][]*Object, len(plan.Resources)), make([][]tree.Diagnostic, len(plan.Resources))
	for i := range plan.Resources {
		r := &plan.Resources[i]
		for index, own := range r.Objects {
			lists[i] = append(lists[i], &Object{Object: own, Resource: r, Index: index})
		}
		if rendered := charts[r.ID]; rendered != nil {
			var objects []*Object
			objects, diags[i] = rendered.objects(o.Warn)
			lists[i] = append(lists[i], objects...)
		}
	}
	if err := ctx.Err(); err != nil {
		return Layout{}, err
	}
	l := Layout{Objects: map[string][]*Object{}, Diagnostics: slices.Concat(diags...), charts: charts}
	all := slices.Concat(lists...)
	if len(all) > userfile.MaxObjects {
		return l, tree.Diagnostics{all[userfile.MaxObjects].Diagnostic(TooManyObjects)}
	}
	settleNamespaces(all)
	for _, m := range all {
		if m.Resource.AllowCiphertext {
			continue
		}
		if err := sops.RefuseCiphertext(m.Body); err != nil {
			l.Diagnostics = append(l.Diagnostics, m.Diagnostic(err.Error()))
		} else if warning := sops.Warning(m.Body); warning != "" && o.Warn != nil {
			o.Warn(m.Resource.ID + ": " + warning)
		}
	}
	for i, r := range plan.Resources {
		l.Objects[r.ID] = lists[i]
	}
	l.relate(plan, all)
	return l, nil
}

// settleNamespaces gives or takes the namespace of each object whose kind is built in or defined by the stack.
func settleNamespaces(all []*Object) {
	defined := map[kubeschema.GroupKind]bool{}
	for _, m := range all {
		if d := object.Defined(m.Body); d != nil {
			defined[d.GroupKind()] = d.Namespaced
		}
	}
	for _, m := range all {
		m.Key = object.KeyOf(m.Body)
		namespaced, known := defined[m.Key.GroupKind()]
		if !known {
			namespaced, known = object.BuiltinScope(m.Key.GroupKind())
		}
		if known && namespaced != (m.Key.Namespace != "") {
			// The plan's own bodies are never changed.
			m.Body = maps.Clone(m.Body)
			m.Body["metadata"] = maps.Clone(object.Field[map[string]any](m.Body, "metadata"))
			object.Place(m.Body, namespaced, m.Resource.Namespace)
			m.Key = object.KeyOf(m.Body)
		} else if !known {
			m.Key.Namespace = cmp.Or(m.Key.Namespace, m.Resource.Namespace)
		}
	}
}

func (l *Layout) relate(plan *schema.Plan, all []*Object) {
	written := make(map[string][]string, len(plan.Resources))
	for _, r := range plan.Resources {
		written[r.ID] = r.DependsOn
	}
	makes := make([]object.Declared, len(all))
	for i, m := range all {
		makes[i] = object.Declared{Resource: m.Resource.ID, Cluster: m.cluster(), Key: m.Key, Defines: object.Defined(m.Body), Source: m.position(), Body: m.Body}
		makes[i].Optional = m.inCRDsFolder && m.Key.Is(object.CRD)
		// A chart may render one object as several hooks.
		if m.phase != noHook {
			makes[i].Body = nil
		}
	}
	l.Relations = object.Relate(written, makes)
	for _, d := range l.Duplicates {
		l.Diagnostics = append(l.Diagnostics, tree.Diagnostic{
			At: d.Second.Source, Path: tree.Path{"resources", d.Second.Resource},
			Message: fmt.Sprintf("%s is also made by %s (%s), with different content", d.First.Key, d.First.Resource, d.First.Source),
			Fix:     "rename one of them, or make them equal to share the object",
		})
	}
}

// cluster is equal for connections that are known, offline, to be the same.
func (m *Object) cluster() string {
	c := m.Resource.Cluster
	c.Registry, c.ID = "", ""
	return fmt.Sprintf("%q", c)
}

// position is the object's place in a user's file. A template has none, since the chart may be remote.
func (m *Object) position() schema.Position {
	if m.Index == Rendered {
		return m.Resource.Source
	}
	return m.Source
}

// Diagnostic is an error at the object's place.
func (m *Object) Diagnostic(message string) tree.Diagnostic {
	return tree.Diagnostic{At: m.position(), Path: tree.Path{"resources", m.Resource.ID}, Message: message}
}

// All lists every resource's objects, in the order of the plan.
func (l *Layout) All(plan *schema.Plan) []*Object {
	var all []*Object
	for _, r := range plan.Resources {
		all = append(all, l.Objects[r.ID]...)
	}
	return all
}
