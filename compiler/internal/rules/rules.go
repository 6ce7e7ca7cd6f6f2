// Package rules reads the lists of rules, such as health, that go on a resource, or on the stack or a stage for all resources.
package rules

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/alchemy/alchemy/compiler/internal/digest"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/schema"
)

// Fields names every list of rules.
var Fields = []string{healthList.field, ignoreList.field}

// Set is the rules that are written in one place.
type Set struct {
	health []rule[schema.HealthRule]
	ignore []rule[schema.IgnoreRule]
}

// Read reports the errors in the rules of a resource, or of the stack's top level with its stage applied.
func Read(owner *tree.Node, report *tree.Report) Set {
	return Set{health: healthList.read(owner, report), ignore: ignoreList.read(owner, report)}
}

// AddTo gives an expanded resource its own rules and then the stack's, less those that can target none of its objects.
func (own Set) AddTo(r *schema.Resource, stack Set, report *tree.Report) {
	r.Health = healthList.inherit(r, own.health, stack.health, report)
	r.Ignore = ignoreList.inherit(r, own.ignore, stack.ignore, report)
}

// InUse reports whether a resource has any rule. Older releases cannot read such a plan.
func InUse(r schema.Resource) bool { return len(r.Health)+len(r.Ignore) > 0 }

// list is one sort of rule. Each rule has an optional target, as a patch has.
type list[R any] struct {
	field string
	// parse reads the rest of a rule whose fields have the right types.
	parse func(n *tree.Node, target schema.PatchTarget, report *tree.Report) R
}

type rule[R any] struct {
	value  R
	target schema.PatchTarget
	node   *tree.Node
}

func (l list[R]) read(owner *tree.Node, report *tree.Report) (rules []rule[R]) {
	for _, n := range owner.Get(l.field).Elements() {
		if n.IsBroken() {
			continue
		}
		target := Target(n.Get("target"))
		if _, err := manifest.Matcher(target); err != nil {
			report.Add(n.Get("target"), err.Error(), "")
		}
		rules = append(rules, rule[R]{l.parse(n, target, report), target, n})
	}
	return rules
}

// inherit also adds the rules to the resource's fingerprint, if there are any.
func (l list[R]) inherit(r *schema.Resource, own, stack []rule[R], report *tree.Report) (kept []R) {
	for i, rule := range slices.Concat(own, stack) {
		switch {
		case mayTarget(rule.target, r):
			kept = append(kept, rule.value)
		// A rule on a resource of a user's kind goes to all of its parts, and is meant for only some.
		case i < len(own) && r.PartOf == nil:
			report.Warn(rule.node, "the rule targets none of the resource's objects")
		}
	}
	if len(kept) > 0 {
		r.Fingerprint = digest.Of([]any{r.Fingerprint, l.field, kept})
	}
	return kept
}

// mayTarget is always true of a chart and of an Existing, whose objects are not in the plan.
func mayTarget(target schema.PatchTarget, r *schema.Resource) bool {
	return r.Chart != nil || r.Existing != nil || slices.ContainsFunc(r.Objects, func(o schema.Object) bool {
		body := unstructured.Unstructured{Object: o.Body}
		return manifest.MayMatch(target, object.KeyOf(o.Body), body.GroupVersionKind().Version)
	})
}

// Target reads the target of a rule or a patch. It is zero for nil.
func Target(n *tree.Node) schema.PatchTarget {
	return schema.PatchTarget{
		Group:              n.Get("group").String(),
		Version:            n.Get("version").String(),
		Kind:               n.Get("kind").String(),
		Name:               n.Get("name").String(),
		Namespace:          n.Get("namespace").String(),
		LabelSelector:      n.Get("labelSelector").String(),
		AnnotationSelector: n.Get("annotationSelector").String(),
	}
}
