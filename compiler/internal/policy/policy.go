// Package policy checks a stage's objects against the rules of users' CUE packages.
package policy

import (
	"context"
	"encoding/json"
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

// Set is the rules of a stack's packages.
type Set struct {
	packages []usercue.Address
	// rules says where each is, by name.
	rules map[string]schema.Position
	// Files are those of the packages and of all that they import.
	Files       []string
	Diagnostics []tree.Diagnostic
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
		a := ask(ctx, question{Package: address})
		set.Files, set.Diagnostics = append(set.Files, a.Files...), append(set.Diagnostics, a.Diagnostics...)
		for name, at := range a.Rules {
			if other, isTaken := set.rules[name]; isTaken && other != at {
				set.Diagnostics = append(set.Diagnostics, tree.Diagnostic{At: at, Path: tree.Path{"rules", name}, Message: "is also defined at " + other.String(), Fix: "rename one of them"})
			}
			set.rules[name] = at
		}
		if len(a.Diagnostics) == 0 {
			set.packages = append(set.packages, address)
		}
	}
	return set
}

// IsEmpty reports whether there is no rule to check.
func (s Set) IsEmpty() bool { return len(s.packages) == 0 }

// Check finds the rules that the objects break.
func (s Set) Check(ctx context.Context, objects []*layout.Made) (diags, warnings []tree.Diagnostic) {
	for _, address := range s.packages {
		for _, f := range usercue.InBatches(objects, func(batch []*layout.Made) []finding { return checkBatch(ctx, address, batch) }) {
			if f.isWarning {
				warnings = append(warnings, f.Diagnostic)
			} else {
				diags = append(diags, f.Diagnostic)
			}
		}
	}
	return diags, warnings
}

// UnknownExemptions warns of each exempt that names no rule. It waives nothing, so it stops nothing.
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

type finding struct {
	tree.Diagnostic
	isWarning bool
}

func checkBatch(ctx context.Context, address usercue.Address, batch []*layout.Made) []finding {
	q := question{Package: address}
	for _, m := range batch {
		// A body always encodes.
		body, _ := json.Marshal(m.Body)
		s := subject{Kind: m.Key.Kind, Body: body, Exempt: m.Resource.Exempt, IsRenderedLate: m.Index == layout.Rendered && len(m.Resource.Chart.LateValues) > 0}
		for _, lateValue := range m.LateValues {
			s.LateValues = append(s.LateValues, lateValue.Pointer)
		}
		q.Subjects = append(q.Subjects, s)
	}
	a := ask(ctx, q)
	var findings []finding
	for _, f := range a.Diagnostics {
		findings = append(findings, finding{Diagnostic: f})
	}
	for _, b := range a.Breaches {
		m := batch[b.Subject]
		message := fmt.Sprintf("%s %s breaks the rule %s", m.Key.Kind, m.Key.Name, b.Rule)
		if b.Message != "" {
			message += ": " + b.Message
		}
		f := tree.Diagnostic{At: m.Resource.Source, Path: tree.Path{"resources", m.Resource.ID}, Message: message + "\n" + strings.Join(b.Reasons, "\n")}
		f.Fix = fmt.Sprintf("%s; `exempt: [%s]` on the resource waives it", usercue.RuleAt(a.Rules[b.Rule]), b.Rule)
		findings = append(findings, finding{f, b.IsWarning})
	}
	return findings
}
