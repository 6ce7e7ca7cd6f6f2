package check

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// rules is a CRD version's CEL rules, compiled when an object first needs them.
type rules struct {
	schema    *structural.Structural
	validator func() *cel.Validator
}

func newRules(s *structural.Structural) rules {
	return rules{s, sync.OnceValue(func() *cel.Validator { return cel.NewValidator(s, true, celconfig.PerCallLimit) })}
}

// check validates the object as the server validates a creation, so a rule that needs the old object is skipped.
func (r rules) check(root node) {
	if mayBeLate(root) {
		s := r.schema.DeepCopy()
		dropRulesOverLate(root, s)
		r = newRules(s)
	}
	if r.validator() == nil {
		return
	}
	errs, _ := r.validator().Validate(context.Background(), nil, r.schema, root.value, nil, celconfig.RuntimeCELCostBudget)
	for _, err := range errs {
		at, _ := root.follow("." + err.Field)
		root.report.problems = append(root.report.problems, Problem{Path: at.path, Message: cmp.Or(err.Detail, err.Type.String())})
	}
}

// mayBeLate goes by the look of a value too, since a chart's objects have no late values.
func mayBeLate(n node) bool {
	text, _ := n.value.(string)
	return n.isLate() || strings.Contains(text, "${") || slices.ContainsFunc(n.children(), mayBeLate)
}

// dropRulesOverLate removes the rules that could see a late value.
func dropRulesOverLate(n node, s *structural.Structural) {
	if s == nil || !mayBeLate(n) {
		return
	}
	s.XValidations, s.ValueValidation = nil, nil
	for _, child := range n.children() {
		name := child.name()
		if field, isKnown := s.Properties[name]; isKnown {
			dropRulesOverLate(child, &field)
			s.Properties[name] = field
		} else if s.AdditionalProperties != nil {
			dropRulesOverLate(child, s.AdditionalProperties.Structural)
		} else {
			dropRulesOverLate(child, s.Items)
		}
	}
}
