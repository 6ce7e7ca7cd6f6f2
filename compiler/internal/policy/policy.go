// Package policy checks objects against the rules of users' CUE packages.
package policy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/layout"
	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
	"github.com/alchemy/alchemy/internal/source/suggest"
	"github.com/alchemy/alchemy/schema"
)

// Set is the policies of a stack.
type Set struct {
	// Policies are the packages that compiled.
	Policies []schema.Policy
	// Files are those of the packages and of all that they import.
	Files       []string
	Diagnostics []tree.Diagnostic
	// rules holds each rule's position, by name.
	rules map[string]schema.Position
}

// Read compiles the packages that a stack's policies field names.
func Read(ctx context.Context, s *settings.Settings) Set {
	set := Set{rules: map[string]schema.Position{}}
	for _, entry := range s.Root.Get("policies").Elements() {
		if entry.Broken {
			continue
		}
		address, diags := usercue.Find(s.Stack.Dir, entry)
		set.Diagnostics = append(set.Diagnostics, diags...)
		if len(diags) > 0 {
			continue
		}
		a := ask(ctx, question{Load: &address, Policy: schema.Policy{Source: entry.At}})
		set.Files, set.Diagnostics = append(set.Files, a.Files...), append(set.Diagnostics, a.Diagnostics...)
		for name, at := range a.Rules {
			if other, isTaken := set.rules[name]; isTaken && other != at {
				set.Diagnostics = append(set.Diagnostics, tree.Diagnostic{At: at, Path: tree.Path{"rules", name}, Message: "is also defined at " + other.String(), Fix: "rename one of them"})
			}
			set.rules[name] = at
		}
		if len(a.Diagnostics) == 0 {
			set.Policies = append(set.Policies, schema.Policy{Source: entry.At, Packages: a.Packages})
		}
	}
	return set
}

// Check reports the rules that the objects violate, as far as the objects are known offline.
func (s Set) Check(ctx context.Context, objects []*layout.Object) (diags, warnings []tree.Diagnostic) {
	violations, diags := findViolations(ctx, s.Policies, len(objects), func(i int) (subject, error) { return offlineSubject(objects[i]) })
	for _, v := range violations {
		m := objects[v.Subject]
		lines := []string{strings.TrimSuffix(fmt.Sprintf("%s %s breaks the rule %s: %s", m.Key.Kind, m.Key.Name, v.Rule, v.Message), ": ")}
		for _, reason := range v.Reasons {
			lines = append(lines, strings.TrimPrefix(reason.Path.String()+": "+reason.Message, ": "))
		}
		d := tree.Diagnostic{At: m.Resource.Source, Path: tree.Path{"resources", m.Resource.ID}, Message: strings.Join(lines, "\n"), Fix: v.fix()}
		if v.IsWarning {
			warnings = append(warnings, d)
		} else {
			diags = append(diags, d)
		}
	}
	return diags, warnings
}

func offlineSubject(m *layout.Object) (subject, error) {
	in := schema.PolicySubject{Body: m.Body, Exempt: m.Resource.Exempt}
	// A template can put a late value anywhere, so in a chart's object it is recognised by its text.
	if m.Index == layout.Rendered && len(m.Resource.Chart.LateValues) > 0 {
		in.Placeholder = "${"
	}
	s, err := newSubject(in)
	for _, late := range m.LateValues {
		s.LateValues = append(s.LateValues, late.Pointer)
	}
	return s, err
}

// UnknownExemptions warns of each exempt that names no rule. It waives nothing, so it is not an error.
func (s Set) UnknownExemptions(plan *schema.Plan) []tree.Diagnostic {
	var warnings []tree.Diagnostic
	for _, r := range plan.Resources {
		for _, name := range r.Exempt {
			if _, isKnown := s.rules[name]; !isKnown && len(s.Diagnostics) == 0 {
				hint := suggest.Hint(name, slices.Sorted(maps.Keys(s.rules)), "rules")
				warnings = append(warnings, tree.Diagnostic{At: r.Source, Path: tree.Path{"resources", r.ID, "exempt"},
					Message: strings.TrimSuffix(fmt.Sprintf("unknown rule %q: %s", name, hint), ": ")})
			}
		}
	}
	return warnings
}
